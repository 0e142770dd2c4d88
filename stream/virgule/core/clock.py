"""A recogniser's clock, and the timeline that carries on when that clock restarts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # every reader of files imports this module, and needs no more of the core
    from virgule.core.words import PendingWord

RESTART_FALL_S = 1.0
"""A recogniser's time may fall this far without its clock having restarted."""

LONGEST_OVERLAP_S = 60.0
"""How far a finished transcript steps back to give the words of a speaker who talked over another."""

LONGEST_TICK_S = 1.0
_LONGEST_TIMELINE_S = 2e10  # keeps the date arithmetic within the calendar


def has_restarted(time: float | None, latest: float | None) -> bool:
    """Whether `time` is so far behind the `latest` time seen that it must be on a new clock."""
    return time is not None and latest is not None and time < latest - RESTART_FALL_S


def is_new_session(origin: datetime | None, last_origin: datetime | None) -> bool:
    """Whether `origin` announces another recogniser session. A hypothesis without one stays in the last."""
    return origin is not None and last_origin not in (None, origin)


@dataclass(slots=True)
class Clock:
    """Where a stream has got to, by the recogniser's clock and on the timeline."""

    time: float | int = 0.0
    """The time of the last hypothesis, by the recogniser's clock."""
    tick_s: float = 0.0
    """The last step forward: the best guess at when the next hypothesis will come."""
    shift: float = 0.0
    """What to add to a time on the recogniser's clock to put it on the timeline."""
    reached: float = 0.0
    """The furthest point on the timeline so far."""
    session_origin: datetime | None = None
    """The UTC of 0 on the recogniser's clock."""
    origin: datetime | None = None
    """The UTC of the timeline's 0."""
    words_from: float | None = None
    words_until: float = 0.0
    """With `words_from`, the stretch of the timeline that words have been heard for."""
    overlap_until: float | None = None
    """Words of this session that lie before this time came out in the last one."""

    def advance(self, time: float) -> None:
        if (step_s := time - self.time) > 0:
            self.tick_s = step_s if step_s < LONGEST_TICK_S else LONGEST_TICK_S
        self.time = time
        if time + self.shift > self.reached:
            self.reached = time + self.shift

    def cover(self, words: Sequence["PendingWord"]) -> None:
        """Note that these words have been committed."""
        times = [time for word in words for time in (word.spoken.start, word.spoken.end) if time is not None]
        if not times:
            return
        if self.words_from is None:
            self.words_from = min(min(times) + self.shift, self.shift)
        self.words_until = max(self.words_until, max(times) + self.shift)
        self.reached = max(self.reached, self.words_until)

    def is_new_session(self, origin: datetime | None) -> bool:
        return is_new_session(origin, self.session_origin)

    def restart(self, time: float, origin: datetime | None) -> None:
        """Place a new clock on the timeline: by its origin if known, else after all that went before."""
        self.overlap_until = None
        shift = (origin - self.origin).total_seconds() if origin and self.origin else None
        if shift is not None and self.is_new_session(origin) and time + shift >= (self.words_from or 0.0):
            self.shift = shift
            self.overlap_until = self.words_until - shift
        else:
            self.shift = round(self.reached, 3)
            self.words_from = None
            if self.is_new_session(origin):  # from before anything heard: an earlier programme is replayed
                self.origin = None
        self.time, self.tick_s = time, 0.0

    def end_overlap(self) -> None:
        """Note that the new session has got past the words that the last one gave."""
        self.overlap_until = None

    def anchor(self, origin: datetime) -> None:
        """Tie the recogniser's clock to UTC, and the timeline too if it is not yet tied."""
        self.session_origin = origin
        if self.origin is None:
            self.origin = origin - timedelta(seconds=min(self.shift, _LONGEST_TIMELINE_S))
