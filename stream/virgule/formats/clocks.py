"""Giving each hypothesis a `time` that falls only when the recogniser's clock has really restarted.

The core takes any fall of over a second for a restart. Recognisers' times fall for other reasons too: a
final stops short of the partial before it, or two speakers overlap.
"""

from dataclasses import dataclass, replace

from virgule.core.continuity import LONGEST_OVERLAP_S, has_restarted
from virgule.messages import Hypothesis
from virgule.wire import Json

_LONGEST_LAG_S = 15.0
"""How far a final can end behind the partials."""


def steadied(hypothesis: Hypothesis, clock: Json) -> Hypothesis:
    """Give a live recogniser's hypothesis a steady time. `clock` is the stream's own, and starts empty."""
    starts, ends = _times(hypothesis)
    time = max(ends + ([] if hypothesis.time is None else [hypothesis.time]), default=None)
    if time is None:
        return hypothesis
    reached, floor = clock.get("time", 0.0), clock.get("floor", 0.0)
    # Only words are evidence, since some recognisers put a zero in messages that have none.
    if hypothesis.words and (has_restarted(time, floor) or time < reached - _LONGEST_LAG_S):
        reached = floor = 0.0
    clock["time"] = max(reached, time)
    # Nothing on this clock can end before the last final's words do, or before the open partial's begin.
    clock["floor"] = max([floor, *(ends if hypothesis.final else starts[:1])])
    return replace(hypothesis, time=clock["time"])


@dataclass(slots=True)
class TranscriptClock:
    """Gives a steady time to the hypotheses of one recording in a file of lines."""

    first_s: float | None = None
    time: float = 0.0

    def steadied(self, hypothesis: Hypothesis) -> Hypothesis:
        starts, ends = _times(hypothesis)
        if not ends:
            return hypothesis
        start, end = min(starts + ends), max(ends)
        if self.first_s is None or self._restarts(start, end, self.first_s):
            self.first_s, self.time = start, end
        self.time = max(self.time, end)
        return hypothesis if self.time == hypothesis.time else replace(hypothesis, time=self.time)

    def _restarts(self, start: float, end: float, first_s: float) -> bool:
        fall_s = self.time - end
        is_back_at_the_start = start <= first_s or (fall_s > LONGEST_OVERLAP_S and start < self.time / 2)
        return has_restarted(end, self.time) and is_back_at_the_start


def _times(hypothesis: Hypothesis) -> tuple[list[float], list[float]]:
    """Return the words' starts and their ends. A word with no end counts as ending at its start."""
    words = hypothesis.words
    ends = (word.start if word.end is None else word.end for word in words)
    return [word.start for word in words if word.start is not None], [end for end in ends if end is not None]
