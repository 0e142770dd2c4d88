"""Writing words out one after another, so that case agrees with marks and every quote is closed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import attrgetter

from virgule.core.config import StreamConfig
from virgule.core.words import Kind, PendingWord, Prediction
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
SIGHT_WORDS = MAX_PHRASE_WORDS + 4
"""How many of the following words the typesetter needs to see."""

_NO_MATCH = Match()


@dataclass(slots=True)
class SentenceState:
    """Where the text so far has left off."""

    starts_sentence: bool = True
    opens: str = ""
    """Marks that go in front of the next word."""
    unclosed: str = ""
    enclosed_words: int = 0
    sentence_words: int = 0
    words_since_comma: int | None = None
    previous: str = ""
    phrase: tuple[str, ...] = ()
    """The rest of a glossary entry that has begun."""

    def copy(self) -> "SentenceState":
        return SentenceState(*_PEN_FIELDS(self))


_PEN_FIELDS = attrgetter(*SentenceState.__slots__)


class Typesetter:
    def __init__(self, pen: SentenceState, setup: StreamConfig, language: str) -> None:
        self._pen = pen
        self._settings = setup.settings
        self._language = language
        model = setup.model_for(language)
        self._has_model = language in model.language_ids
        self._spellings = model.spellings.get(language, {})

    def write(
        self,
        word: PendingWord,
        guess: Prediction,
        ahead: Sequence[PendingWord],
        *,
        must_close: bool = False,
        silence_s: float = 0.0,
    ) -> RestoredWord:
        """Write the next word. `must_close` says that no later word is certain to come.

        `silence_s` is how long nothing has been heard, for when the word is the last.
        """
        pen = self._pen
        pen.enclosed_words += bool(pen.unclosed)
        if not self._has_model:
            return self._as_given(word)
        if word.kind is Kind.TAG:
            text = "".join(word.token) if self._settings.keep_marks else word.token.word
            return RestoredWord(word.source, text, 1.0)

        spelling = self._house_spelling(word, ahead)
        stem = self._cased(word, guess.case, spelling)
        kept = self._kept_marks(word)
        label = Label(kept) if kept else self._styled(guess.label, word, ahead, silence_s)
        opening = self._open(word)
        is_full = bool(pen.unclosed) and pen.enclosed_words + (_distance(ahead) or 1) >= MAX_ENCLOSED_WORDS
        label = self._paired(label, must_close=must_close or is_full) if not kept else label
        closing = word.token.after if kept else write_closing(stem, label.after, self._language)

        self._move_past(word, label)
        return RestoredWord(
            word.source, opening + stem + closing, guess.score, label.ends_sentence, label.join
        )

    @staticmethod
    def first_to_see(place: int, words: Sequence[PendingWord], settings: Settings) -> int:
        """The first of `words` that may be written differently when those from `place` on change."""
        if settings.glossary or settings.style == "speech":
            return max(0, place - SIGHT_WORDS)
        return next((at for at in reversed(range(place)) if words[at].kind is Kind.WORD), 0)

    def awaits_phrase(self, word: PendingWord, ahead: Sequence[PendingWord]) -> bool:
        """Whether words yet to come could make this the start of a glossary entry."""
        return not self._pen.phrase and self._look_up(word, ahead).may_grow

    def awaits_pause(self, word: PendingWord, ahead: Sequence[PendingWord]) -> bool:
        """Whether a pause that is not yet over could still end the sentence here, in the speech style."""
        goes_on = word.guess is not None and not word.guess.label.ends_sentence
        return self._settings.style == "speech" and self._has_model and goes_on and not ahead

    def is_enclosing(self) -> bool:
        return bool(self._pen.unclosed or self._pen.opens)

    def _as_given(self, word: PendingWord) -> RestoredWord:
        label = Label(word.token.after)
        self._pen.starts_sentence, self._pen.opens = label.ends_sentence, ""
        return RestoredWord(word.source, "".join(word.token), 0.0, label.ends_sentence)

    def _look_up(self, word: PendingWord, ahead: Sequence[PendingWord]) -> Match:
        if not self._settings.glossary:
            return _NO_MATCH
        return match_glossary(
            self._settings.glossary, [it.said.spoken for it in (word, *ahead)], self._language
        )

    def _house_spelling(self, word: PendingWord, ahead: Sequence[PendingWord]) -> str | None:
        phrase = self._pen.phrase
        if not phrase or not continues_phrase(word.said.spoken, phrase[0]):
            phrase = self._look_up(word, ahead).spellings
        self._pen.phrase = phrase[1:]
        return phrase[0] if phrase else None

    def _cased(self, word: PendingWord, case: Case, spelling: str | None) -> str:
        stem, starts_sentence = word.token.word, self._pen.starts_sentence
        if spelling:
            return respell(stem, spelling, starts_sentence=starts_sentence)
        if self._settings.keep_marks and stem != stem.lower():
            return respell(stem, stem, starts_sentence=starts_sentence)
        return recase(stem, case, self._language, starts_sentence=starts_sentence, spellings=self._spellings)

    def _kept_marks(self, word: PendingWord) -> str:
        return word.token.after.strip() if self._settings.keep_marks else ""

    def _styled(
        self, label: Label, word: PendingWord, ahead: Sequence[PendingWord], silence_s: float
    ) -> Label:
        style, spoken = self._settings.style, word.said.spoken
        if ABBREVIATION_DOT in label.after and not _takes_dot(spoken, self._language):
            label = replace(label, after=label.after.replace(ABBREVIATION_DOT, ""))
        is_title = word.token.word.endswith(".") and spoken in conventions(self._language).titles
        if self._pen.phrase or (is_title and _distance(ahead)):
            return Label(ABBREVIATION_DOT if ABBREVIATION_DOT in label.after else "")
        if style == "speech" and word.kind is Kind.WORD:
            return speech_label(label, _place_of(word, ahead, self._pen, silence_s), self._language)
        if style != "full":
            return label.basic()
        return label.unpaired() if self._settings.keep_marks else label

    def _open(self, word: PendingWord) -> str:
        pen = self._pen
        if self._settings.keep_marks:
            return word.token.before
        if not pen.opens:
            return ""
        if not pen.unclosed:
            pen.enclosed_words = 1
        pen.unclosed += pen.opens
        return write_opening(pen.opens, self._language)

    def _paired(self, label: Label, *, must_close: bool) -> Label:
        """Drop closers that have no opener, and close what is open when the sentence or the text ends."""
        pen = self._pen
        if not pen.unclosed and not label.after and not label.opens:
            return label
        after = ""
        for mark in label.after:
            if pen.unclosed and mark == PAIRS[pen.unclosed[-1]]:
                pen.unclosed = pen.unclosed[:-1]
            elif mark in PAIRS.values():
                continue
            after += mark
        if pen.unclosed and (must_close or label.ends_sentence):
            after, pen.unclosed = close_pairs(after, pen.unclosed, self._language), ""
        opens = "".join(mark for mark in dict.fromkeys(label.opens) if mark not in pen.unclosed)
        return replace(label, after=after, opens=opens)

    def _move_past(self, word: PendingWord, label: Label) -> None:
        pen = self._pen
        pen.starts_sentence, pen.opens = label.capitalises, label.opens
        if word.kind is not Kind.WORD:
            return
        pen.previous = word.said.spoken
        pen.sentence_words += 1
        if label.ends_sentence:
            pen.sentence_words, pen.words_since_comma = 0, None
        elif label.mark is Mark.COMMA and pen.sentence_words > 1:
            pen.words_since_comma = 0
        elif pen.words_since_comma is not None:
            pen.words_since_comma += 1


def _place_of(word: PendingWord, ahead: Sequence[PendingWord], pen: SentenceState, silence_s: float) -> Place:
    """A word's surroundings, as the rules of the speech style ask about them."""
    spoken = [other for other in ahead if other.kind is Kind.WORD]
    between = takewhile(lambda other: other.kind is not Kind.WORD, ahead)
    voiced = [word, *(other for other in between if other.kind is Kind.FILLER), *spoken[:1]]
    gap_s = longest_silence_s((it.said.start, it.said.end) for it in voiced) if ahead else silence_s
    since_comma = None if pen.words_since_comma is None else pen.words_since_comma + 1
    around = (pen.previous, word.said.spoken), [other.said.spoken for other in spoken[:2]]
    return Place(*around, gap_s, pen.sentence_words + 1, since_comma)


def _distance(ahead: Sequence[PendingWord]) -> int:
    """How far off the next spoken word is, or 0 if there is none."""
    return next((steps for steps, word in enumerate(ahead, 1) if word.kind is Kind.WORD), 0)


def _takes_dot(spoken: str, language: str) -> bool:
    """On any other word, an abbreviation's dot would read as a full stop with no capital after it."""
    return (len(spoken) == 1 and spoken.isalpha()) or is_abbreviation(spoken, language)
