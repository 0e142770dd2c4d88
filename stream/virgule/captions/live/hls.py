"""WebVTT segments and their playlist, as in RFC 8216.

Segment `n` covers the timeline from `n` segment lengths on, and its media sequence number is `n`. It is
written once no further cue is expected in it, and is never written again.
"""

import logging
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from virgule.captions.cues import Cue, timestamp
from virgule.captions.live.store import replace_file
from virgule.captions.timeline import Timeline
from virgule.captions.writers.vtt import cue_block
from virgule.errors import SettingsError, quoted

log = logging.getLogger(__name__)

PLAYLIST = "index.m3u8"

_TICKS_IN_MS = 90
_TICKS_WRAP = 1 << 33
_MAP_REFRESH_MS = 6 * 3_600_000
"""Well within half a wrap, so that a player can tell which turn of the counter is meant."""
_LONGEST_SILENCE_MS = 6 * 3_600_000
"""After a longer one the playlist starts afresh, rather than fill it with empty segments."""
_CATCHING_UP = 0.75


@dataclass(frozen=True, slots=True)
class Anchor:
    """The video's timestamp at some UTC or, if none is given, at audio time 0."""

    ticks: int = 0
    utc: datetime | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        instant, _, ticks = text.rpartition("=")
        try:
            anchor = cls(int(ticks), datetime.fromisoformat(instant.upper()) if instant else None)
            if 0 <= anchor.ticks < _TICKS_WRAP and (anchor.utc is None or anchor.utc.tzinfo):
                return anchor
        except ValueError:
            pass
        forms = "90 kHz ticks, as 900000, or a time and its ticks, as 2026-03-01T18:00:00Z=900000"
        raise SettingsError(f"--hls-anchor cannot be {quoted(text)}; give {forms}")


@dataclass(frozen=True, slots=True)
class HlsOptions:
    segment_s: int = 4
    window_s: int | None = 3600
    """How much the playlist holds. None is everything."""
    delay_s: float = 6
    """How far segments keep behind the audio in a silence, in case words are on their way."""
    anchor: Anchor = Anchor()


@dataclass(frozen=True, slots=True)
class SegmentCue:
    start: int
    end: int
    lines: list[str]


@dataclass(slots=True)
class HlsState:
    segment_ms: int
    first: int = 0
    next: int = 0
    """The playlist holds the segments from `first` up to this one."""
    cues: list[SegmentCue] = field(default_factory=list)
    """Those that a segment to come will hold."""
    settled: int = 0
    """No cue can start before this any more."""
    ended: bool = False
    assumed_origin: float | None = None


class HlsOutput:
    roll_up = False

    def __init__(self, folder: Path, options: HlsOptions, timeline: Timeline, state: HlsState) -> None:
        self._folder, self._options, self._timeline, self._state = folder, options, timeline, state
        self._listed: tuple[int, bool] | None = None
        self._has_warned = False

    def take(self, cue: Cue) -> None:
        state = self._state
        start = max(cue.start, state.next * state.segment_ms, *(it.end for it in state.cues[-1:]))
        end = max(cue.end, start + round(_CATCHING_UP * (cue.end - cue.start)))
        if start > cue.start and not self._has_warned:
            self._has_warned = True
            log.warning("%s: words came after their segment, and show late; raise --hls-delay", self._folder)
        state.cues.append(SegmentCue(start, end, list(cue.lines)))
        state.settled, state.ended = max(state.settled, end), False

    def advance(self, wall: float, first_awaited: int | None) -> bool:
        """Let time pass in a live stream. Say whether there is a segment to publish."""
        state = self._state
        silent_until = self._timeline.now(wall) - round(self._options.delay_s * 1000)
        settled = silent_until if first_awaited is None else min(silent_until, first_awaited)
        state.settled, state.ended = max(state.settled, settled), False
        return state.settled // state.segment_ms > state.next

    def end(self) -> None:
        state = self._state
        last = max(state.settled, self._timeline.run_time + self._timeline.offset, 1)
        state.settled, state.ended = math.ceil(last / state.segment_ms) * state.segment_ms, True

    def publish(self) -> None:
        state = self._state
        while state.next < (due := state.settled // state.segment_ms):
            self._folder.mkdir(exist_ok=True)
            self._skip_long_silence(min([due - 1, *(it.start // state.segment_ms for it in state.cues[:1])]))
            self._write_segment()
        if state.next and self._listed != (state.next, state.ended):
            self._folder.mkdir(exist_ok=True)
            replace_file(self._folder / PLAYLIST, self._playlist().encode())
            self._listed = state.next, state.ended

    def _skip_long_silence(self, until: int) -> None:
        state, window = self._state, self._window()
        if until - state.next > (window or _LONGEST_SILENCE_MS // state.segment_ms):
            for number in range(state.first - window, state.next) if window else ():
                self._segment(number).unlink(missing_ok=True)
            state.first = state.next = until

    def _write_segment(self) -> None:
        state = self._state
        start, end = state.next * state.segment_ms, (state.next + 1) * state.segment_ms
        local = start - start % _MAP_REFRESH_MS
        head = f"WEBVTT\nX-TIMESTAMP-MAP=LOCAL:{timestamp(local)},MPEGTS:{self._ticks(local)}\n\n"
        cues = "".join(cue_block(it.start, it.end, it.lines) for it in state.cues if it.start < end)
        replace_file(self._segment(state.next), (head + cues).encode())
        state.cues = [it for it in state.cues if it.end > end]
        state.next += 1
        if window := self._window():
            state.first = max(state.first, state.next - window)
            # A player that holds an old playlist may still ask for what has just left it.
            self._segment(state.next - 2 * window - 1).unlink(missing_ok=True)

    def _playlist(self) -> str:
        state = self._state
        lines = [
            "#EXTM3U",
            "#EXT-X-VERSION:3",
            f"#EXT-X-TARGETDURATION:{state.segment_ms // 1000}",
            f"#EXT-X-MEDIA-SEQUENCE:{state.first}",
        ]
        if (origin := self._timeline.origin) is not None:
            began = datetime.fromtimestamp(origin + state.first * state.segment_ms / 1000, UTC)
            lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{began.isoformat(timespec='milliseconds')}")
        for number in range(state.first, state.next):
            lines += [f"#EXTINF:{state.segment_ms / 1000:.3f},", self._segment(number).name]
        return "\n".join([*lines, *["#EXT-X-ENDLIST"] * state.ended, ""])

    def _ticks(self, ms: int) -> int:
        anchor = self._options.anchor
        lead_ms = (self._origin(anchor.utc) - anchor.utc.timestamp()) * 1000 if anchor.utc else 0
        return (anchor.ticks + round((lead_ms + ms) * _TICKS_IN_MS)) % _TICKS_WRAP

    def _origin(self, anchored_at: datetime) -> float:
        state, timeline = self._state, self._timeline
        if timeline.origin is not None:
            return timeline.origin
        if state.assumed_origin is None:
            log.warning('%s: the stream has no "origin", so its place in the video is a guess', self._folder)
            is_live = timeline.wall is not None
            by_arrival = (timeline.wall or 0) - timeline.time / 1000
            state.assumed_origin = by_arrival if is_live else anchored_at.timestamp()
        return state.assumed_origin

    def _window(self) -> int | None:
        seconds = self._options.window_s
        return seconds and max(3, math.ceil(seconds * 1000 / self._state.segment_ms))

    def _segment(self, number: int) -> Path:
        return self._folder / f"{number}.vtt"
