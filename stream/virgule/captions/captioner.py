"""One stream's updates in, its cues out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from virgule.captions.cues import Cue, TimedWord
from virgule.captions.fault_log import FaultLog
from virgule.captions.profiles import CaptionProfile
from virgule.captions.segmenter import CueBuffer, Segmenter
from virgule.captions.timeline import Timeline
from virgule.captions.writers.cea608 import Transliterator
from virgule.captions.writers.scc import roll_up_profile
from virgule.messages import Update

_LONGEST_COMMIT_S = 10
"""Words that stay pending for longer than this have lost their worker."""


@dataclass(slots=True)
class CaptionerState:
    """All that a captioner remembers."""

    timeline: Timeline = field(default_factory=Timeline)
    blocks: CueBuffer = field(default_factory=CueBuffer)
    rows: CueBuffer = field(default_factory=CueBuffer)
    upcoming: TimedWord | None = None


class Captioner:
    """Cuts blocks, roll-up rows or both. Each cue says which it is."""

    def __init__(
        self,
        stream: str,
        profile: CaptionProfile,
        progress: CaptionerState,
        *,
        blocks: bool = True,
        rows: bool = False,
    ) -> None:
        self._profile, self._progress = profile, progress
        self._blocks = Segmenter(profile, progress.blocks) if blocks else None
        self._rows = Segmenter(roll_up_profile(profile), progress.rows, roll_up=True) if rows else None
        self._segmenters = [segmenter for segmenter in (self._blocks, self._rows) if segmenter]
        self._transliterator = Transliterator(stream)
        self.fault_log = FaultLog(stream, profile if blocks else roll_up_profile(profile))

    def push(self, update: Update, wall: float | None = None) -> list[Cue]:
        """`wall` is the Unix time at which a live update arrived."""
        timeline = self._progress.timeline
        words, self._progress.upcoming = timeline.place(update, self._profile, wall)
        cues = self._blocks.add(words) if self._blocks else []
        cues += self._rows.add(map(self._transliterator.respell, words)) if self._rows else []
        if update.cause == "break" or update.closed:
            clear_at = None if update.closed else timeline.time
            cues += [cue for segmenter in self._segmenters for cue in segmenter.flush(clear_at)]
        return self._noted(cues)

    def release(self, wall: float, max_hold_s: float) -> list[Cue]:
        """The cues that a live stream should wait for no longer."""
        upcoming, now = self._progress.upcoming, self._progress.timeline.now(wall)
        return self._noted(
            cue for it in self._segmenters for cue in it.release(wall, max_hold_s, upcoming, now)
        )

    def first_awaited(self, wall: float) -> int | None:
        """The start of the first word that has been heard but is in no block yet."""
        progress = self._progress
        if progress.blocks.words:
            return progress.blocks.words[0].start
        is_coming = wall - (progress.timeline.wall or 0) < _LONGEST_COMMIT_S
        return progress.upcoming.start if progress.upcoming and is_coming else None

    def flush(self) -> list[Cue]:
        return self._noted(cue for segmenter in self._segmenters for cue in segmenter.flush())

    def _noted(self, cues: Iterable[Cue]) -> list[Cue]:
        cues = list(cues)
        for cue in cues:
            if not (cue.roll_up and self._blocks):  # the same speech need not be reported twice
                self.fault_log.note(cue)
        return cues
