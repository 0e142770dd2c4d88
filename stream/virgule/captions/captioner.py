"""Turning one stream's updates into timed words and cues."""

import logging
from dataclasses import dataclass, field, replace

from virgule.captions.cues import Captions, Cue, TimedWord
from virgule.captions.fault_log import FaultLog
from virgule.captions.profiles import CaptionProfile
from virgule.captions.segmenter import CueBuffer, Segmenter
from virgule.captions.timeline import Timeline
from virgule.errors import quoted
from virgule.messages import Update

log = logging.getLogger(__name__)

_LONGEST_COMMIT_S = 10
"""Words that stay pending for longer than this have lost their worker."""


@dataclass(slots=True)
class CaptionerState:
    """All that a captioner has to remember across a restart."""

    timeline: Timeline = field(default_factory=Timeline)
    buffer: CueBuffer = field(default_factory=CueBuffer)
    upcoming: TimedWord | None = None
    """The first pending word, which hints at how the committed ones go on."""


class Captioner:
    """Times a stream's committed words, and gathers them into cues if some output wants cues."""

    def __init__(
        self,
        stream: str,
        profile: CaptionProfile,
        state: CaptionerState,
        *,
        makes_cues: bool = True,
        writes_times: bool = True,
    ) -> None:
        self._stream, self._profile, self._state = stream, profile, state
        self._segmenter, self._makes_cues = Segmenter(profile, state.buffer), makes_cues
        self._warns_if_untimed = writes_times
        self.fault_log = FaultLog(stream, profile)

    def push(self, update: Update, wall: float | None = None, committed_at: float = 0.0) -> Captions:
        """`wall` is the Unix time at which a live update arrived, and `committed_at` that of its writing."""
        captions = self._state.timeline.place(update, self._profile, wall, committed_at)
        self._state.upcoming = next(iter(captions.pending), None)
        if self._warns_if_untimed and update.committed and _is_untimed(update):
            self._warns_if_untimed = False
            log.warning(
                "stream %s: its words have no times, so the captions' times are estimates and may not match "
                "the audio; ask the recogniser for word times",
                quoted(self._stream),
            )
        if not self._makes_cues:
            return captions
        cues = self._segmenter.add(captions.words)
        if captions.clear_at is not None:
            cues += self._segmenter.flush(None if update.closed else captions.clear_at)
        return replace(captions, cues=self._logged(cues))

    def release(self, wall: float, max_hold_s: float) -> Captions:
        """The cues that a live stream should wait for no longer."""
        now = self._state.timeline.now(wall)
        return Captions(
            self._stream,
            cues=self._logged(self._segmenter.release(wall, max_hold_s, self._state.upcoming, now)),
        )

    def flush(self) -> Captions:
        """Cues for all the words that are still buffered."""
        return Captions(self._stream, cues=self._logged(self._segmenter.flush()))

    def first_awaited(self, wall: float) -> int | None:
        """The start of the first word that has been heard but is in no cue yet."""
        state = self._state
        if state.buffer.words:
            return state.buffer.words[0].start
        is_coming = wall - (state.timeline.wall or 0) < _LONGEST_COMMIT_S
        return state.upcoming.start if state.upcoming and is_coming else None

    def _logged(self, cues: list[Cue]) -> list[Cue]:
        for cue in cues:
            self.fault_log.note(cue)
        return cues


def _is_untimed(update: Update) -> bool:
    """An untimed word among timed ones does not count, since its neighbours show where it was said."""
    words = (*update.committed, *update.pending)
    return all(word.source.start is None and word.source.end is None for word in words)
