"""A word between its arrival and its commit, and how a hypothesis's tokens become such words."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from virgule.display import NumberPart, number_part
from virgule.features.timing import SpokenWord
from virgule.messages import Word
from virgule.script import Hint
from virgule.text.casing import Case
from virgule.text.labels import BASIC_LABELS, Label, Mark, Opener
from virgule.text.languages import conventions
from virgule.text.words import TURN_SIGN, Token, is_piece, is_sign, is_tag, leads_on, split_token, spoken_form

LONGEST_SOUND_NOTE_WORDS = 4

_OPENING_MARKS = "(„«“‘¿¡"
_MAX_MARKS = 12
_LONGEST_TAG_WORDS = 6
_LINE_BREAKS = str.maketrans(dict.fromkeys("\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029", " ") | {"\ufeff": ""})


class WordKind(Enum):
    """Whether the model reads a word, and if not, how the word is written."""

    WORD = "word"
    FILLER = "filler"
    """An `uh` in the speech style: hidden from the model, and given a case but no marks."""
    TAG = "tag"
    """A `[music]`, an `(applause)` or a `♪`: hidden from the model, and written as it came."""


class Lexeme(Struct, frozen=True, gc=False):
    """All that follows from a word's spelling. It is worked out once, and all streams share it."""

    token: Token
    text: str
    """The spoken form."""
    kind: WordKind
    is_read: bool
    """Its kind is `WORD`."""
    may_be_note: bool
    """It is a tag, or its bracket may open one, and so it can change the words around it."""
    may_be_piece: bool
    """It may be the rest of the word before it."""
    is_plain: bool
    """No rule touches it but those for case and for the basic marks."""
    is_numeral: bool
    is_lower: bool
    has_case: bool
    leads_on: bool
    """The recogniser's own sentence goes on after it."""


class Prediction(Struct, frozen=True, gc=False):
    """The marks and the case chosen for a word."""

    label: Label = BASIC_LABELS[Mark.NONE]
    case: Case = Case.LOWER
    score: float = 0.0
    confident: bool = False
    """Whether the choice is certain enough to commit before the word is due."""
    opener: Opener = Opener.NONE
    speaker_doubt: int = 0
    """How much the diariser is doubted after this word. `sentence_ends` keeps the count."""
    end_chance: float = 0.0
    """The probability that a sentence ends here."""
    lookahead: int | None = None
    """How many later words the encoder had read when it chose so, or `None` if the choice is not its own."""


NO_PREDICTION = Prediction()


class Cue(Struct, gc=False):
    """What a script makes of a word, in place of its own prediction and preview. See `scripting`."""

    hint: Hint
    prediction: Prediction
    preview: Prediction
    is_scripted: bool
    """It is the script's word, and takes the script's marks."""


class PendingWord(Struct, eq=False, gc=False):
    """A word that the recogniser has reported and that is not yet committed."""

    source: Word
    lexeme: Lexeme
    spoken: SpokenWord
    final: bool = False
    changed_s: float = 0.0
    """The stream's time when the word last changed."""
    changed_words: int = 0
    """How many words the stream had received then."""
    prediction: Prediction | None = None
    """The latest choice, if the model has seen the word."""
    preview: Prediction = NO_PREDICTION
    """What is shown while the word is pending, which is more cautious."""
    cue: Cue | None = None

    @property
    def choice(self) -> Prediction:
        """What the word would be committed with."""
        return self.cue.prediction if self.cue else self.prediction or NO_PREDICTION

    @property
    def token(self) -> Token:
        return self.lexeme.token

    @property
    def kind(self) -> WordKind:
        return self.lexeme.kind


@lru_cache(maxsize=1 << 15)
def lexeme_of(written: str, language: str, hide_fillers: bool = False) -> Lexeme:
    # A line break inside a word would break a caption, so any but a no-break space becomes a plain one.
    written = " ".join(filter(None, written.translate(_LINE_BREAKS).split(" ")))
    token = Token("", written, "") if is_sign(written) else split_token(written, language)
    text, kind = spoken_form(token.word), WordKind.WORD
    if is_tag(token.word) or is_sign(token.word):
        kind = WordKind.TAG
    elif hide_fillers and text in conventions(language).fillers:
        kind = WordKind.FILLER
    return describe(token, text, kind, language)


def describe(token: Token, text: str, kind: WordKind, language: str) -> Lexeme:
    known, is_read = conventions(language), kind is WordKind.WORD
    may_be_piece = is_read and bool(token.word) and is_piece("a", token, language)
    has_rule = text in known.titles or text in known.before_numbers or text in known.proclitics
    return Lexeme(
        token,
        text,
        kind,
        is_read,
        may_be_note=kind is WordKind.TAG or token.before == "(",
        may_be_piece=may_be_piece,
        is_plain=is_read and token.word[-1:].isalnum() and not (token.before or may_be_piece or has_rule),
        is_numeral=number_part(text, language) is NumberPart.NUMERAL,
        is_lower=token.word.islower(),
        has_case=text != text.upper(),
        leads_on=leads_on(token),
    )


_TEXT = attrgetter("text")


def texts_of(words: Sequence[SpokenWord]) -> list[str]:
    return [*map(_TEXT, words)]


def midpoint(word: SpokenWord) -> float | None:
    """The time that stands for a word when two hypotheses are compared."""
    if word.start is None or word.end is None:
        return word.end if word.start is None else word.start
    return (word.start + word.end) / 2


def delay_between(old: SpokenWord, new: SpokenWord) -> float | None:
    """How much later the second word is than the first, if both have times."""
    before, after = midpoint(old), midpoint(new)
    return None if before is None or after is None else after - before


def parse_words(
    words: Sequence[Word], language: str, hide_fillers: bool = False
) -> tuple[str, list[PendingWord]]:
    """Take a hypothesis's words apart. A token of marks alone is no word: it joins its neighbour's marks.

    Closing marks that come before any word belong to the last hypothesis, and are returned first.
    """
    parsed: list[PendingWord] = []
    leading = opening = ""
    for word in words:
        lexeme = lexeme_of(word.word, language, hide_fillers)
        token = lexeme.token
        if token.word:
            if opening:
                token, opening = token._replace(before=opening + token.before), ""
                lexeme = describe(token, lexeme.text, lexeme.kind, language)
            parsed.append(
                PendingWord(word, lexeme, SpokenWord(lexeme.text, word.start, word.end, word.speaker))
            )
        elif token.after and token.after[0] in _OPENING_MARKS:
            opening = (opening + token.after + _space(token.after, language))[:_MAX_MARKS]
        elif parsed:
            attach_marks(parsed[-1], token.after, language)
        else:
            leading = (leading + token.after)[:_MAX_MARKS]
    return leading, parsed


def attach_marks(word: PendingWord, marks: str, language: str) -> None:
    """Give `word` the marks that followed it as a token of their own."""
    if marks and len(word.token.after) < _MAX_MARKS:
        after = word.token.after + _space(marks, language) + marks[:_MAX_MARKS]
        word.lexeme = describe(word.token._replace(after=after), word.lexeme.text, word.kind, language)


def mark_tags(words: Sequence[PendingWord], left: int, language: str) -> None:
    """Make tags of all the words of a note, such as `[crowd cheers loudly]` or `(applause)`.

    The first `left` words may belong to a note that a committed word opened.
    """
    for at, word in enumerate(words):
        token = word.token
        if left or (token.before == "(" and _is_sound_note(words[at : at + LONGEST_SOUND_NOTE_WORDS])):
            if token.before == "(" or token.after.endswith(")"):
                token = Token("", "".join(token), "")
            word.lexeme = describe(token, word.lexeme.text, WordKind.TAG, language)
        if word.kind is WordKind.TAG:
            left = tag_words_left(word, left)


def number_turns(words: Sequence[PendingWord], turns: int) -> None:
    """Let the model hear each `>>` as a change of speaker. There have been `turns` of them before `words`."""
    if turns or any(word.kind is WordKind.TAG for word in words):
        for word in words:
            turns += word.token.word.startswith(TURN_SIGN)
            if word.source.speaker is None:
                word.spoken = replace(word.spoken, speaker=turns)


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


def _space(marks: str, language: str) -> str:
    return " " if marks[0] in conventions(language).spaced_marks + "—–-" else ""
