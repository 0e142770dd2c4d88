"""Joining a recording's finals into long ones, for the offline preset.

That preset looks at hundreds of words at a time, so a step for each word would only cost time. Long finals
of one fixed length also make the text independent of where the file's format cuts the speech.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from virgule.archive.reading import Heard
from virgule.core.continuity import RESTART_FALL_S
from virgule.messages import Hypothesis, Word
from virgule.text.words import split_token, spoken_form

_WORDS = 2000


@dataclass(slots=True)
class Gatherer:
    """For one recording. It joins nothing across a break, a restart, or a change of language or origin."""

    _latest: Heard | None = None
    _words: list[Word] = field(default_factory=list)
    _time: float | None = None
    _last_final: Hypothesis | None = None
    _has_partials: bool = False
    """Then a final may restate words that are committed, which only the core can tell."""

    def add(self, heard: Heard) -> Iterator[Heard]:
        hypothesis = self._unless_repeated(heard.hypothesis)
        heard, time = heard._replace(hypothesis=hypothesis), _time_of(hypothesis)
        self._has_partials |= bool(hypothesis.words) and not hypothesis.final
        falls = time is not None and time < (self._time or 0.0) - RESTART_FALL_S
        if self._has_partials or falls:
            yield from self.flush()
            self._time = time
            yield heard
            return

        if self._latest and not _same_setting(self._latest.hypothesis, hypothesis):
            yield from self.flush()
        self._latest = heard
        self._time = self._time if time is None else max(time, self._time or 0.0)
        self._words += hypothesis.words
        while len(self._words) > _WORDS:
            yield self._take(heard, _WORDS)
        if hypothesis.break_ or hypothesis.close:
            yield from self.flush()

    def flush(self) -> Iterator[Heard]:
        if self._latest:
            yield self._take(self._latest, len(self._words))
        self._latest = None

    def _take(self, latest: Heard, count: int) -> Heard:
        words, self._words = self._words[:count], self._words[count:]
        hypothesis = replace(latest.hypothesis, words=words, final=True, time=self._time)
        if self._words:
            hypothesis = replace(hypothesis, break_=False, close=False)
        return latest._replace(hypothesis=hypothesis)

    def _unless_repeated(self, hypothesis: Hypothesis) -> Hypothesis:
        """The core's rule for a final sent twice, which it cannot apply once the two are joined."""
        if not hypothesis.final or not hypothesis.words:
            return hypothesis
        last, self._last_final = self._last_final, hypothesis
        if (
            last
            and hypothesis.origin in (None, last.origin)
            and _is_same_speech(last.words, hypothesis.words)
        ):
            return replace(hypothesis, words=(), final=False, time=None)
        return hypothesis


def _same_setting(earlier: Hypothesis, later: Hypothesis) -> bool:
    return (earlier.language, earlier.origin) == (later.language, later.origin)


def _time_of(hypothesis: Hypothesis) -> float | None:
    times = (time for word in reversed(hypothesis.words) for time in (word.end, word.start))
    return next((time for time in (hypothesis.time, *times) if time is not None), None)


def _is_same_speech(earlier: Sequence[Word], later: Sequence[Word]) -> bool:
    if earlier[0].start != later[0].start or all(it.start is None and it.end is None for it in later):
        return False
    return _said(earlier) == _said(later)


def _said(words: Sequence[Word]) -> list[tuple[str, float | None, float | None]]:
    stems = (split_token(word.word, "").word for word in words)
    return [(spoken_form(stem), it.start, it.end) for stem, it in zip(stems, words, strict=True) if stem]
