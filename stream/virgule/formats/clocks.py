"""Giving a stream's hypotheses a `time` that falls only when the recogniser's clock has really restarted.

The core takes any fall of over a second for a restart. Words' times fall for other reasons too: a final
stops short of the partial before it, or two speakers overlap. The clocks differ in what they call a restart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from virgule.core.clock import LONGEST_OVERLAP_S, has_restarted
from virgule.messages import Hypothesis, Word

_LONGEST_LAG_S = 15.0
"""How far a final can end behind the partials."""


@dataclass(slots=True)
class Clock:
    """The clock of words that are known to be one recording's, and so never restarts."""

    time: float = 0.0
    floor: float | None = None
    """The time by which a restart is known, once there has been a word."""

    def time_of(self, words: Sequence[Word], time: float | None = None, final: bool = True) -> float | None:
        """Move on to the end of these words, or to the recogniser's own `time` if that is later."""
        start, end = _span(words)
        if (latest := time if end is None else max(end, time or 0.0)) is None:
            return None
        # Only words are evidence, since some recognisers put a zero in messages that have none.
        if words and self.floor is not None and self._has_restarted(start, latest, self.floor):
            self.time, self.floor = 0.0, None
        self.time = max(self.time, latest)
        self.floor = self._next_floor(start, end if final else None)
        return self.time

    def steadied(self, hypothesis: Hypothesis) -> Hypothesis:
        time = self.time_of(hypothesis.words, hypothesis.time, hypothesis.final)
        return hypothesis if time == hypothesis.time else replace(hypothesis, time=time)

    def _has_restarted(self, start: float | None, end: float, floor: float) -> bool:
        return False

    def _next_floor(self, start: float | None, final_end: float | None) -> float | None:
        return start if self.floor is None else self.floor


class FileClock(Clock):
    """A file steps back for a speaker who talked over another. A restart goes back to about its beginning."""

    def _has_restarted(self, start: float | None, end: float, floor: float) -> bool:
        is_far_back = self.time - end > LONGEST_OVERLAP_S and (start or 0.0) < self.time / 2
        return has_restarted(end, self.time) and (is_far_back or (start or 0.0) <= floor)


class LiveClock(Clock):
    """Nothing live can end before the last final's words do, or before the open partial's begin."""

    def _has_restarted(self, start: float | None, end: float, floor: float) -> bool:
        return has_restarted(end, floor) or end < self.time - _LONGEST_LAG_S

    def _next_floor(self, start: float | None, final_end: float | None) -> float | None:
        return max(self.floor or 0.0, final_end or start or 0.0)


def _span(words: Sequence[Word]) -> tuple[float | None, float | None]:
    """Return the words' first start and last end. A word with only one of its times has no length."""
    first = last = None
    for word in words:
        start = word.end if word.start is None else word.start
        if start is not None:
            end = start if word.end is None else word.end
            first = start if first is None or start < first else first
            last = end if last is None or end > last else last
    return first, last
