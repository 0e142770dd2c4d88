"""A word between its arrival and its commit, and how a hypothesis's tokens become such words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from operator import attrgetter, is_
from typing import NamedTuple

from virgule.messages import Hypothesis, Word
from virgule.text.casing import Case
from virgule.text.labels import Label, Opener
from virgule.text.languages import conventions
from virgule.text.words import TURN_SIGN, Token, is_sign, is_tag, split_token, spoken_form

LONGEST_SOUND_NOTE_WORDS = 4

_OPENING_MARKS = "(„«“‘¿¡"
_MAX_MARKS = 12
_KIND = attrgetter("kind")
_LONGEST_TAG_WORDS = 6
_LINE_BREAKS = str.maketrans(dict.fromkeys("\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029", " ") | {"\ufeff": ""})


class WordKind(Enum):
    """Whether the model reads a word, and if not, how the word is written."""

    WORD = "word"
    FILLER = "filler"
    """An `uh` in the speech style: hidden from the model, and given a case but no marks."""
    TAG = "tag"
    """A `[music]`, an `(applause)` or a `♪`: hidden from the model, and written as it came."""


class SpokenWord(NamedTuple):
    """All that the model reads of a word: its spelling with no case or marks, its times and its speaker."""

    text: str
    start: float | None
    end: float | None
    speaker: object


class Prediction(NamedTuple):
    """The marks and the case chosen for a word."""

    label: Label = Label()
    case: Case = Case.LOWER
    score: float = 0.0
    confident: bool = False
    """Whether the choice is certain enough to commit before the word is due."""
    opener: Opener = Opener.NONE
    speaker_doubt: int = 0
    """How much the diariser is doubted after this word. `sentence_ends` keeps the count."""

    def with_confidence(self, confident: bool) -> "Prediction":
        label, case, score, _, opener, speaker_doubt = self
        return Prediction(label, case, score, confident, opener, speaker_doubt)


NO_PREDICTION = Prediction()


@dataclass(slots=True)
class PendingWord:
    """A word that the recogniser has reported and that is not yet committed."""

    source: Word
    token: Token
    spoken: SpokenWord
    kind: WordKind
    final: bool = False
    changed_s: float = 0.0
    """The stream's time when the word last changed."""
    changed_words: int = 0
    """How many words the stream had received then."""
    prediction: Prediction | None = None
    """The model's latest choice, if it has seen the word."""
    preview: Prediction = NO_PREDICTION
    """What is shown while the word is pending, which is more cautious."""


class ParsedWords(NamedTuple):
    """A hypothesis's words, with each one's marks set apart."""

    leading_marks: str
    """Closing marks that came before any word, and so belong to the previous hypothesis's last."""
    words: list[PendingWord]


NO_WORDS = ParsedWords("", [])


def read_by_model(words: Sequence[PendingWord]) -> list[PendingWord]:
    """The words that are neither hidden fillers nor tags."""
    read = WordKind.WORD
    return [word for word in words if word.kind is read]


def are_timed(words: Sequence[PendingWord]) -> bool:
    """Whether the recogniser gave any of the words a time, so that the model can hear their pauses."""
    return any(word.spoken.start is not None for word in words)


def midpoint(word: SpokenWord) -> float | None:
    """The time that stands for a word when two hypotheses are compared."""
    if word.start is None or word.end is None:
        return word.end if word.start is None else word.start
    return (word.start + word.end) / 2


def delay_between(old: SpokenWord, new: SpokenWord) -> float | None:
    """How much later the second word is than the first, if both have times."""
    before, after = midpoint(old), midpoint(new)
    return None if before is None or after is None else after - before


def parse_words(words: Sequence[Word], language: str, *, hide_fillers: bool = False) -> ParsedWords:
    """Take a hypothesis's words apart. A token of marks alone is no word: it joins its neighbour's marks."""
    parsed: list[PendingWord] = []
    leading = opening = ""
    for word in words:
        token, text, kind = _analyse(word.word, language, hide_fillers)
        if token.word:
            if opening:
                token, opening = token._replace(before=opening + token.before), ""
            parsed.append(
                PendingWord(word, token, SpokenWord(text, word.start, word.end, word.speaker), kind)
            )
        elif token.after and token.after[0] in _OPENING_MARKS:
            opening = (opening + token.after + _space(token.after, language))[:_MAX_MARKS]
        elif parsed:
            attach_marks(parsed[-1], token.after, language)
        else:
            leading = (leading + token.after)[:_MAX_MARKS]
    return ParsedWords(leading, parsed)


class Parser:
    """Parses a stream's hypotheses. It is only a cache: a new one gives the same words.

    Each partial restates the last, often with nothing new, so the last one's words are kept.
    """

    def __init__(self) -> None:
        self._options = ("", False)
        self._sources: Sequence[Word] = ()
        self._words: list[PendingWord] = []

    @property
    def partial_words(self) -> int:
        return len(self._sources)

    def is_last_partial(self, words: Sequence[Word], language: str, hide_fillers: bool) -> bool:
        """Whether these are the very objects that the last partial had."""
        is_alike = len(words) == len(self._sources) and self._options == (language, hide_fillers)
        return is_alike and all(map(is_, words, self._sources))

    def parse(self, hypothesis: Hypothesis, language: str, hide_fillers: bool, committed: int) -> ParsedWords:
        """Parse a hypothesis. The last partial's first `committed` words are reused if they are unchanged."""
        sources, options = hypothesis.words, (language, hide_fillers)
        if not sources and not hypothesis.final:
            return NO_WORDS
        is_unchanged = self._options == options and sources[:committed] == self._sources[:committed]
        known = self._words[:committed] if is_unchanged else []
        self.forget()
        parsed = parse_words(sources[len(known) :], language, hide_fillers=hide_fillers)
        if len(known) + len(parsed.words) < len(sources) or WordKind.TAG in map(_KIND, parsed.words):
            # Loose marks and tags change the words around them, so nothing is reused.
            return parse_words(sources, language, hide_fillers=hide_fillers) if known else parsed
        parsed.words[:0] = known
        if not hypothesis.final:
            self._options, self._sources, self._words = options, sources[:], parsed.words
        return parsed

    def forget(self) -> None:
        self._sources, self._words = (), []


def mark_tags(words: Sequence[PendingWord], left: int) -> None:
    """Make tags of all the words of a note, such as `[crowd cheers loudly]` or `(applause)`.

    The first `left` words may belong to a note that a committed word opened.
    """
    tag = WordKind.TAG
    for at, word in enumerate(words):
        if left or (word.token.before == "(" and _is_sound_note(words[at : at + LONGEST_SOUND_NOTE_WORDS])):
            word.kind = tag
            if word.token.before == "(" or word.token.after.endswith(")"):
                word.token = Token("", "".join(word.token), "")
        if word.kind is tag:
            left = tag_words_left(word, left)


def number_turns(words: Sequence[PendingWord], turns: int) -> None:
    """Let the model hear each `>>` as a change of speaker. There have been `turns` of them before `words`."""
    if not turns and WordKind.TAG not in map(_KIND, words):
        return
    for word in words:
        turns += word.token.word.startswith(TURN_SIGN)
        if word.source.speaker is None:
            word.spoken = word.spoken._replace(speaker=turns)


def tag_words_left(word: PendingWord, left: int) -> int:
    """How many more words may belong to a tag, once `word` is past."""
    stem = word.token.word
    if "]" in stem or stem.endswith(")"):
        return 0
    return _LONGEST_TAG_WORDS if stem.startswith(("[", "(")) else max(0, left - 1)


def _is_sound_note(words: Sequence[PendingWord]) -> bool:
    """Whether a round bracket opens a note. An aside in written text is longer, or has figures or marks."""
    for word in words:
        if not word.token.word[0].isalpha() or word.token.after not in ("", ")", ".)", "!)"):
            return False
        if word.token.after:
            return True
    return False


def attach_marks(word: PendingWord, marks: str, language: str) -> None:
    """Give `word` the marks that followed it as a token of their own."""
    if marks and len(word.token.after) < _MAX_MARKS:
        after = word.token.after + _space(marks, language) + marks[:_MAX_MARKS]
        word.token = word.token._replace(after=after)


def _space(marks: str, language: str) -> str:
    return " " if marks[0] in conventions(language).spaced_marks + "—–-" else ""


@lru_cache(maxsize=1 << 14)
def _analyse(written: str, language: str, hide_fillers: bool) -> tuple[Token, str, WordKind]:
    # A line break inside a word would break a caption, so any but a no-break space becomes a plain one.
    written = " ".join(filter(None, written.translate(_LINE_BREAKS).split(" ")))
    token = Token("", written, "") if is_sign(written) else split_token(written, language)
    text = spoken_form(token.word)
    if is_tag(token.word) or is_sign(token.word):
        return token, text, WordKind.TAG
    is_hidden = hide_fillers and text in conventions(language).fillers
    return token, text, WordKind.FILLER if is_hidden else WordKind.WORD
