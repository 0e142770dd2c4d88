"""Turning one stream's updates into timed words and cues."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from virgule.captions.cues import Captions, Cue, TimedWord, timestamp
from virgule.captions.profiles import CaptionProfile
from virgule.captions.segmenter import CueBuffer, Segmenter, reading_ms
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
        return replace(captions, cues=self.fault_log.note(cues))

    def release(self, wall: float, max_hold_s: float) -> Captions:
        """The cues that a live stream should wait for no longer."""
        now = self._state.timeline.now(wall)
        cues = self._segmenter.release(wall, max_hold_s, self._state.upcoming, now)
        return Captions(self._stream, cues=self.fault_log.note(cues))

    def flush(self) -> Captions:
        """Cues for all the words that are still buffered."""
        return Captions(self._stream, cues=self.fault_log.note(self._segmenter.flush()))

    def first_awaited(self, wall: float) -> int | None:
        """The start of the first word that has been heard but is in no cue yet."""
        state = self._state
        if state.buffer.words:
            return state.buffer.words[0].start
        is_coming = wall - (state.timeline.wall or 0) < _LONGEST_COMMIT_S
        return state.upcoming.start if state.upcoming and is_coming else None


class FaultLog:
    """Counts the cues that break the profile, since fast speech would give a warning every few seconds."""

    def __init__(self, stream: str, profile: CaptionProfile) -> None:
        self._stream, self._profile = stream, profile
        self._cues = 0
        self._faults: dict[str, tuple[int, int]] = {}
        """How many cues have had each fault, and when the first of them began."""

    def note(self, cues: list[Cue]) -> list[Cue]:
        for cue in cues:
            self._cues += 1
            for fault in _faults(cue, self._profile):
                count, first_at = self._faults.get(fault, (0, cue.start))
                self._faults[fault] = count + 1, first_at
        return cues

    def warn(self) -> None:
        """Warn of each kind of fault since the last call."""
        for fault, (count, first_at) in self._faults.items():
            log.warning(
                "stream %s: %d of %d cues %s, the first at %s; every word is kept",
                *(quoted(self._stream), count, self._cues, fault, timestamp(first_at)),
            )
        self._cues, self._faults = 0, {}


def _faults(cue: Cue, profile: CaptionProfile) -> Iterator[str]:
    if cue.end - cue.start < reading_ms(cue.lines, cue.words, profile):
        limits = ((profile.max_wpm, "words a minute"), (profile.max_cps, "characters a second"))
        yield "too fast for " + " or ".join(f"{limit:g} {unit}" for limit, unit in limits if limit)
    if cue.end - cue.start < profile.min_duration_ms:
        yield f"shorter than {profile.min_duration_s:.2g} s"
    if max(map(len, cue.lines)) > profile.line_length:
        yield f"with a word too long for {profile.line_length} characters"


def _is_untimed(update: Update) -> bool:
    """An untimed word among timed ones does not count, since its neighbours show where it was said."""
    words = (*update.committed, *update.pending)
    return all(word.source.start is None and word.source.end is None for word in words)
