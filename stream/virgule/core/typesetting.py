"""Writing words out one after another, so that case agrees with marks and every quote is closed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, count, takewhile
from operator import ne
from typing import NamedTuple

from virgule.core.config import StreamConfig
from virgule.core.words import NO_PREDICTION, PendingWord, Prediction, WordKind
from virgule.messages import RestoredWord
from virgule.settings import Settings
from virgule.text.casing import Case, recase, respell
from virgule.text.glossary import MAX_PHRASE_WORDS, Match, continues_phrase, match_glossary
from virgule.text.labels import ABBREVIATION_DOT, PAIRS, Label, Mark
from virgule.text.languages import conventions
from virgule.text.speech import Place, longest_silence_s, speech_label
from virgule.text.typography import close_pairs, write_closing, write_opening
from virgule.text.words import is_abbreviation

MAX_ENCLOSED_WORDS = 60
"""A quote or bracket is closed within this many words."""

_LOOKAHEAD_WORDS = MAX_PHRASE_WORDS + 4
"""How many of the following words can change how a word is written."""

_NO_MATCH = Match()


class SentenceState(NamedTuple):
    """Where the text so far has left off: all that the next word's writing depends on."""

    starts_sentence: bool = True
    opens: str = ""
    """Marks that go in front of the next word."""
    unclosed: str = ""
    """Opening marks that are written and not yet closed, outermost first."""
    enclosed_words: int = 0
    """How many words have been written since the first of those."""
    sentence_words: int = 0
    words_since_comma: int | None = None
    previous: str = ""
    """The last word's spoken form."""
    phrase: tuple[str, ...] = ()
    """The rest of a glossary entry that has begun."""


class Typeset(NamedTuple):
    """A word as it is written, and the state of the sentence after it."""

    word: RestoredWord
    sentence: SentenceState


class Typesetter:
    """Writes the words that follow on from `sentence`. It changes no word and nothing of the stream's."""

    def __init__(self, sentence: SentenceState, config: StreamConfig, language: str) -> None:
        model = config.model_for(language)
        self._sentence = sentence
        self._settings = config.settings
        self._language = language
        self._has_model = language in model.language_ids
        self._spellings = model.spellings.get(language, {})

    def write_ready(
        self,
        pending: Sequence[PendingWord],
        ready: int,
        due: int,
        is_settled: Callable[[PendingWord], bool],
        silence_s: float,
    ) -> list[Typeset]:
        """Write the first `ready` words. Past the `due` ones, stop at a word that needs more after it."""
        typeset = []
        for at, word in enumerate(pending[:ready]):
            ahead = _following(pending, at)
            is_enclosed = bool(self._sentence.unclosed or self._sentence.opens)
            # A quote stays open only if a settled word follows, which could carry its closer.
            can_stay_open = is_enclosed and (steps := _distance(ahead)) > 0 and is_settled(ahead[steps - 1])
            may_wait = at >= due and word.kind is WordKind.WORD
            if may_wait and ((is_enclosed and not can_stay_open) or self._awaits_more(word, ahead)):
                break
            prediction = word.prediction or NO_PREDICTION
            typeset.append(
                self.write(word, prediction, ahead, must_close=not can_stay_open, silence_s=silence_s)
            )
        return typeset

    def write_all(self, words: Sequence[PendingWord], *, must_end: bool) -> list[Typeset]:
        """Write words after which none is certain to come, and so leave no quote open."""
        typeset = []
        for at, word in enumerate(words):
            ahead, prediction = _following(words, at), word.prediction or NO_PREDICTION
            if (
                must_end
                and word.kind is WordKind.FILLER
                and all(other.kind is WordKind.TAG for other in ahead)
            ):
                prediction = Prediction(Label("."))
            typeset.append(self.write(word, prediction, ahead, must_close=not _distance(ahead)))
        return typeset

    def write(
        self,
        word: PendingWord,
        prediction: Prediction,
        ahead: Sequence[PendingWord],
        *,
        must_close: bool = False,
        silence_s: float = 0.0,
    ) -> Typeset:
        """Write the next word. `must_close` says that no later word is certain to come.

        `silence_s` is how long nothing has been heard, for when the word is the last.
        """
        sentence, keep_marks = self._sentence, self._settings.keep_marks
        unclosed, enclosed_words = sentence.unclosed, sentence.enclosed_words + bool(sentence.unclosed)
        if not self._has_model:
            ends = Label(word.token.after).ends_sentence
            self._sentence = sentence._replace(starts_sentence=ends, opens="", enclosed_words=enclosed_words)
            return Typeset(RestoredWord(word.source, "".join(word.token), 0.0, ends), self._sentence)
        if word.kind is WordKind.TAG:
            self._sentence = sentence._replace(enclosed_words=enclosed_words)
            text = "".join(word.token) if keep_marks else word.token.word
            return Typeset(RestoredWord(word.source, text, 1.0), self._sentence)

        phrase = self._glossary_phrase(word, ahead)
        stem = self._cased(word, prediction.case, phrase[0] if phrase else None)
        opening = word.token.before if keep_marks else ""
        if sentence.opens and not keep_marks:
            opening, enclosed_words = (
                write_opening(sentence.opens, self._language),
                enclosed_words if unclosed else 1,
            )
            unclosed += sentence.opens
        if keep_marks and (kept := word.token.after.strip()):
            label, closing = Label(kept), word.token.after
        else:
            label = self._styled(prediction.label, word, ahead, silence_s, in_phrase=len(phrase) > 1)
            is_full = bool(unclosed) and enclosed_words + (_distance(ahead) or 1) >= MAX_ENCLOSED_WORDS
            label, unclosed = _paired(label, unclosed, self._language, must_close=must_close or is_full)
            closing = write_closing(stem, label.after, self._language)

        self._sentence = SentenceState(
            label.capitalises,
            label.opens,
            unclosed,
            enclosed_words,
            *_counts(sentence, word, label),
            phrase[1:],
        )
        text = opening + stem + closing
        restored = RestoredWord(word.source, text, prediction.score, label.ends_sentence, label.join)
        return Typeset(restored, self._sentence)

    def _awaits_more(self, word: PendingWord, ahead: Sequence[PendingWord]) -> bool:
        """Whether what is yet to come could start a glossary entry here or, as a pause, end the sentence."""
        if not self._sentence.phrase and self._look_up(word, ahead).may_grow:
            return True
        goes_on = word.prediction is not None and not word.prediction.label.ends_sentence
        return self._settings.style == "speech" and self._has_model and goes_on and not ahead

    def _look_up(self, word: PendingWord, ahead: Sequence[PendingWord]) -> Match:
        if not self._settings.glossary:
            return _NO_MATCH
        spoken = [other.spoken.text for other in (word, *ahead)]
        return match_glossary(self._settings.glossary, spoken, self._language)

    def _glossary_phrase(self, word: PendingWord, ahead: Sequence[PendingWord]) -> tuple[str, ...]:
        """The glossary's spellings for this word and the rest of its entry, if it is in one."""
        phrase = self._sentence.phrase
        if phrase and continues_phrase(word.spoken.text, phrase[0]):
            return phrase
        return self._look_up(word, ahead).spellings

    def _cased(self, word: PendingWord, case: Case, spelling: str | None) -> str:
        stem, starts_sentence = word.token.word, self._sentence.starts_sentence
        if spelling:
            return respell(stem, spelling, starts_sentence=starts_sentence)
        if self._settings.keep_marks and stem != stem.lower():
            return respell(stem, stem, starts_sentence=starts_sentence)
        return recase(stem, case, self._language, starts_sentence=starts_sentence, spellings=self._spellings)

    def _styled(
        self,
        label: Label,
        word: PendingWord,
        ahead: Sequence[PendingWord],
        silence_s: float,
        *,
        in_phrase: bool,
    ) -> Label:
        """The model's label, less what the word, the glossary or the style does not allow."""
        style, spoken = self._settings.style, word.spoken.text
        if ABBREVIATION_DOT in label.after and not _takes_dot(spoken, self._language):
            label = replace(label, after=label.after.replace(ABBREVIATION_DOT, ""))
        is_title = word.token.word.endswith(".") and spoken in conventions(self._language).titles
        if in_phrase or (is_title and _distance(ahead)):
            return Label(ABBREVIATION_DOT if ABBREVIATION_DOT in label.after else "")
        if style == "speech" and word.kind is WordKind.WORD:
            return speech_label(label, _place_of(word, ahead, self._sentence, silence_s), self._language)
        if style != "full":
            return label.basic()
        house_style = self._settings.house_style
        may_enclose = not self._settings.keep_marks and (house_style is None or house_style.quotes)
        return label if may_enclose else label.unpaired()


class Preview:
    """Writes the pending words as they are shown. It is only a cache: a new one gives the same words.

    Most hypotheses change only the last few words, so the rest are kept from the last time.
    """

    def __init__(self) -> None:
        self._basis: tuple[StreamConfig, str, SentenceState] | None = None
        self._inputs: list[object] = []
        self._typeset: list[Typeset] = []

    def write(
        self, pending: Sequence[PendingWord], sentence: SentenceState, config: StreamConfig, language: str
    ) -> list[RestoredWord]:
        # A source is told by its identity, since equal ones may be written differently, as 1 and 1.0 are.
        inputs: list[object] = [(id(word.source), word.token, word.kind, word.preview) for word in pending]
        if self._basis != (config, language, sentence):
            self._basis, kept = (config, language, sentence), 0
        elif inputs == self._inputs:
            kept = len(pending)
        else:
            kept = _first_affected(_common_length(inputs, self._inputs), pending, config.settings)

        self._inputs = inputs
        del self._typeset[kept:]
        if kept < len(pending):
            typesetter = Typesetter(self._typeset[-1].sentence if kept else sentence, config, language)
            for at, word in enumerate(pending[kept:], kept):
                self._typeset.append(typesetter.write(word, word.preview, _following(pending, at)))
        return [word for word, _ in self._typeset]


def _common_length(new: Sequence[object], old: Sequence[object]) -> int:
    """How many items the two start with in common."""
    return next(compress(count(), map(ne, new, old)), min(len(new), len(old)))


def _first_affected(changed: int, words: Sequence[PendingWord], settings: Settings) -> int:
    """The first of `words` that may be written differently when those from `changed` on have changed."""
    if settings.glossary or settings.style == "speech":
        return max(0, changed - _LOOKAHEAD_WORDS)
    return next((at for at in reversed(range(changed)) if words[at].kind is WordKind.WORD), 0)


def _paired(label: Label, unclosed: str, language: str, *, must_close: bool) -> tuple[Label, str]:
    """Drop closers that have no opener, and close what is open when the sentence or the text ends.

    Return the label, and the opening marks that are still unclosed after it.
    """
    if not unclosed and not label.after and not label.opens:
        return label, unclosed
    after = ""
    for mark in label.after:
        if unclosed and mark == PAIRS[unclosed[-1]]:
            unclosed = unclosed[:-1]
        elif mark in PAIRS.values():
            continue
        after += mark
    if unclosed and (must_close or label.ends_sentence):
        after, unclosed = close_pairs(after, unclosed, language), ""
    opens = "".join(mark for mark in dict.fromkeys(label.opens) if mark not in unclosed)
    return replace(label, after=after, opens=opens), unclosed


def _counts(sentence: SentenceState, word: PendingWord, label: Label) -> tuple[int, int | None, str]:
    """The sentence's `sentence_words`, `words_since_comma` and `previous` once `word` is written."""
    words, since_comma = sentence.sentence_words, sentence.words_since_comma
    if word.kind is not WordKind.WORD:
        return words, since_comma, sentence.previous
    if label.ends_sentence:
        return 0, None, word.spoken.text
    if words and label.mark is Mark.COMMA:
        return words + 1, 0, word.spoken.text
    return words + 1, None if since_comma is None else since_comma + 1, word.spoken.text


def _place_of(
    word: PendingWord, ahead: Sequence[PendingWord], sentence: SentenceState, silence_s: float
) -> Place:
    """A word's surroundings, as the rules of the speech style ask about them."""
    spoken = [other for other in ahead if other.kind is WordKind.WORD]
    between = takewhile(lambda other: other.kind is not WordKind.WORD, ahead)
    voiced = [word, *(other for other in between if other.kind is WordKind.FILLER), *spoken[:1]]
    spans = ((other.spoken.start, other.spoken.end) for other in voiced)
    gap_s = longest_silence_s(spans) if ahead else silence_s
    since_comma = None if sentence.words_since_comma is None else sentence.words_since_comma + 1
    around = (sentence.previous, word.spoken.text), [other.spoken.text for other in spoken[:2]]
    return Place(*around, gap_s, sentence.sentence_words + 1, since_comma)


def _following(words: Sequence[PendingWord], at: int) -> Sequence[PendingWord]:
    return words[at + 1 : at + 1 + _LOOKAHEAD_WORDS]


def _distance(ahead: Sequence[PendingWord]) -> int:
    """How far off the next spoken word is, or 0 if there is none."""
    return next((steps for steps, word in enumerate(ahead, 1) if word.kind is WordKind.WORD), 0)


def _takes_dot(spoken: str, language: str) -> bool:
    """On any other word, an abbreviation's dot would read as a full stop with no capital after it."""
    return (len(spoken) == 1 and spoken.isalpha()) or is_abbreviation(spoken, language)
