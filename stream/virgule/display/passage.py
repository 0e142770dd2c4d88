"""The words that the rules read: a few that are committed, and then those that are pending.

A rule never asks whether more words may come. It reads what it needs, and the passage notes whether any of
that could still change. If so, the rule's answer is provisional, and its words wait.
"""

from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

from msgspec import Struct

from virgule.display.numerals import numerals_of
from virgule.display.style import SPAN_WORDS
from virgule.display.vocabulary import Vocabulary, vocabulary_of
from virgule.messages import RestoredWord, Word
from virgule.text.casing import split_elision
from virgule.text.phrases import Phrases
from virgule.text.words import has_abbreviation_dot, is_tag, split_token, spoken_form

Value = TypeVar("Value")

PAUSE_S = 0.45
"""A silence this long is evidence that two numbers are apart. A breath inside one number is shorter."""
SENTENCE_PAUSE_S = 0.15
"""A sentence end with less silence than this, in what could be one number, may be the model's mistake."""
LONG_PAUSE_S = 2.0
CONTEXT_WORDS = 8
"""How far a rule may look beyond its own words."""


class Gap(IntEnum):
    """How firmly two neighbouring words are set apart."""

    NONE = 0
    PAUSE = 1
    """A pause or a hidden filler, with no mark."""
    MARK = 2
    """A comma or the like, with no pause."""
    BREAK = 3
    """A mark and a pause together, a bracket, or a long pause."""
    DOUBTFUL_END = 4
    """A sentence ends with no pause, or a word was not recognised. No span crosses it."""
    END = 5
    """A sentence ends at a pause."""
    TURN = 6
    """The speaker changes."""


class Readiness(NamedTuple):
    """How far a step has got with the pending words. Each count is of words from the front."""

    ready_words: int
    """Words whose marks are decided, and which would be committed if there were no house style."""
    settled_words: int
    due_words: int
    is_flush: bool = False
    """The ready words must all be committed, so no span may reach past them."""
    is_complete: bool = False
    """Nothing will follow the words, since the programme or the stream has ended."""
    last_may_grow: bool = False
    """The last word ends a partial, so the recogniser may have heard only its first letters."""


MarksAndStem = tuple[str, str, str]
"""A word's opening marks, stem and closing marks. Joined, they are its text."""


class WrittenWord(Struct, gc=False):
    """A word, with the marks and the stem that its text was made of."""

    word: RestoredWord
    token: MarksAndStem

    @classmethod
    def of(cls, word: RestoredWord, language: str) -> Self:
        """For a word of which only the text was kept."""
        return cls(word, split_token(word.text, language))


class Parts(NamedTuple):
    """A word as the rules read it."""

    before: str
    """Opening marks, and the elided word in `l'ottanta` if a number follows it."""
    stem: str
    after: str
    spoken: str


class Reading(NamedTuple):
    """What a rule made of the words from its starting place up to `end`."""

    end: int
    text: str | None = None
    """The written form, or `None` if the words stay as they are."""
    size: Decimal | int = 0
    """The value of its first number."""
    kinds: frozenset[str] = frozenset()
    """What rules can ask of it. rules.toml lists them."""


@lru_cache(maxsize=1 << 14)
def parts_of(token: MarksAndStem, vocabulary: Vocabulary) -> Parts:
    before, stem, after = token
    if has_abbreviation_dot(stem, after, vocabulary.language):
        stem, after = f"{stem}.", after[1:]  # that dot is spelling, even where it also ends a sentence
    elided, rest = split_elision(stem, vocabulary.language)
    is_spelled = len(rest) == 1 and elided[-2:-1].lower() in ("l", "d")  # `l'o n u`, but not `n'y a`
    if elided and (is_spelled or numerals_of(spoken_form(rest), vocabulary)):
        before, stem = before + elided, rest
    return Parts(before, stem, after, spoken_form(stem))


class Passage:
    """The visible words, by place. Hidden words are left out, and count only towards the gaps."""

    def __init__(
        self, words: Sequence[WrittenWord], places: Sequence[int], language: str, readiness: Readiness
    ) -> None:
        """Read those of `words` that are at `places`. The counts of `readiness` are of all the words."""
        self.language, self.vocabulary = language, vocabulary_of(language)
        self.parts = [parts_of(words[place].token, self.vocabulary) for place in places]
        self.is_provisional = False
        self._words, self._places, self._readiness = [own.word for own in words], places, readiness
        self._horizon = len(places)
        self._gaps: dict[int, Gap] = {}
        self.answers: dict[tuple[str, int], Any] = {}
        """What has been read since `start_reading`, by category and place."""

    @classmethod
    def of_spoken(cls, spoken: Sequence[str], language: str) -> "Passage":
        """Bare words, with no gaps between them and nothing to come."""
        words = [WrittenWord.of(RestoredWord(Word(word), word, 0.0), language) for word in spoken]
        count = len(words)
        return cls(words, range(count), language, Readiness(count, count, count, is_complete=True))

    def start_reading(self, at: int) -> None:
        """Forget earlier answers, and see no further from `at` than a span and its context can reach."""
        self.is_provisional, self.answers = False, {}
        self._horizon = min(len(self.parts), at + SPAN_WORDS + CONTEXT_WORDS)

    def spoken(self, at: int) -> str:
        """The word at a place that is known to be filled."""
        return self.parts[at].spoken

    def next(self, at: int, across: Gap = Gap.PAUSE) -> str:
        """The word at `at`, or an empty string if there is none or the gap before it exceeds `across`."""
        if at < self._horizon and self.gap(at) <= across:
            self.is_provisional |= self._places[at] >= self._readiness.settled_words
            return self.parts[at].spoken
        is_fixed = self._places[at - 1] < self._readiness.ready_words
        if at >= self._horizon:
            ends_sentence = across < Gap.END and self._words[self._places[at - 1]].sentence_end
            is_closed = ends_sentence or (across < Gap.MARK and self._has_mark(at - 1))
            is_fixed = at < len(self.parts) or self._readiness.is_complete or (is_closed and is_fixed)
        self.is_provisional |= not is_fixed
        return ""

    def phrase(self, at: int, first: str, phrases: Phrases[Value]) -> tuple[int, Value] | None:
        """Find the longest phrase that starts with `first`, the word at `at`. Return its end and value."""
        found, words = None, tuple[str, ...]([first])
        while True:
            if words in phrases.entries:
                found = at + len(words), phrases.entries[words]
            if words not in phrases.beginnings:
                return found
            words += (self.next(at + len(words), Gap.MARK),)

    def gap(self, at: int) -> Gap:
        """The gap before the word at `at`."""
        if (gap := self._gaps.get(at)) is None:
            gap = self._gaps[at] = self._measure(at)
        return gap

    def _measure(self, at: int) -> Gap:
        first, last = self._places[at - 1], self._places[at]
        left, right, hidden = self._words[first], self._words[last], self._words[first + 1 : last]
        speakers = {left.source.speaker, right.source.speaker} - {None}
        end, start = left.source.end, right.source.start
        silence_s = 0.0 if end is None or start is None else start - end
        if len(speakers) > 1:
            return Gap.TURN
        if left.sentence_end or any(word.sentence_end for word in hidden):
            return Gap.END if silence_s >= SENTENCE_PAUSE_S else Gap.DOUBTFUL_END
        if any(is_tag(word.text) or word.text.startswith("%") for word in hidden):
            return Gap.DOUBTFUL_END
        is_paused = silence_s >= PAUSE_S or bool(hidden)
        if (opening := self.parts[at].before) or self._has_mark(at - 1):
            return Gap.BREAK if is_paused or "(" in opening else Gap.MARK
        if silence_s >= LONG_PAUSE_S:
            return Gap.BREAK
        return Gap.PAUSE if is_paused else Gap.NONE

    def _has_mark(self, at: int) -> bool:
        """Whether a mark follows the word. The dot of an initial does not count, and nor does a hyphen."""
        return self.parts[at].after not in ("", ".", "-")
