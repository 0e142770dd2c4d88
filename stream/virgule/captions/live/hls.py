"""WebVTT segments and their playlist, as in RFC 8216.

Segment `n` covers the timeline from `n` segment lengths on, and its media sequence number is `n`. It is
written once no further cue is expected in it, and is never written again. Players stop for good
at `EXT-X-ENDLIST`, so only a stream's own `close` writes it, and a playlist that has it never changes again.
"""

import logging
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from aiohttp import web

from virgule.captions.cues import Captions, timestamp
from virgule.captions.live.output import OutputMonitor
from virgule.captions.live.store import replace_file, unused_path
from virgule.captions.timeline import Timeline
from virgule.captions.writers.vtt import cue_block
from virgule.errors import SettingsError, quoted
from virgule.messages import Update

log = logging.getLogger(__name__)

PLAYLIST = "index.m3u8"
_SUFFIX = ".hls"

_TICKS_IN_MS = 90
_TICKS_WRAP = 1 << 33
_MAP_REFRESH_MS = 6 * 3_600_000
"""Well within half a wrap, so that a player can tell which turn of the counter is meant."""
_LONGEST_SILENCE_MS = 6 * 3_600_000
"""A longer gap is skipped and not filled with empty segments, and a closed stream gets no more of them."""
_FEWEST_SEGMENTS = 3
"""The RFC lets no segment be removed from a live playlist if fewer than this would be left."""
_CATCHING_UP = 0.75
"""A cue that is shown late is shortened to this share of its length."""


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
    """How segments are cut, kept and tied to the video."""

    segment_s: int = 4
    window_s: int | None = 3600
    """How much the playlist holds, or None for everything."""
    delay_s: float = 6
    """How far segments keep behind the audio in a silence, in case words are on their way."""
    anchor: Anchor = Anchor()
    keeps_open: bool = False
    """Not even a `close` ends the playlist."""


@dataclass(frozen=True, slots=True)
class SegmentCue:
    """A cue as the segments hold it, which is later than its words if it missed its segment."""

    start: int
    end: int
    lines: list[str]
    colours: list[str] = field(default_factory=list)
    committed_at: float = 0.0


@dataclass(slots=True)
class HlsState:
    """How far one stream's playlist has been written."""

    segment_ms: int
    folder: str = ""
    """The folder's name, if it is not the stream's own because that holds a playlist which has ended."""
    first: int = 0
    next: int = 0
    """The playlist holds the segments from `first` up to this one."""
    cues: list[SegmentCue] = field(default_factory=list)
    """The cues that a segment to come will hold."""
    settled: int = 0
    """No cue can start before this any more."""
    ended: bool = False
    assumed_origin: float | None = None


class HlsOutput:
    """Writes one stream's segments and playlist."""

    takes_cues = True

    def __init__(
        self, stem: Path, options: HlsOptions, timeline: Timeline, state: HlsState, monitor: OutputMonitor
    ) -> None:
        self._stem, self._options, self._timeline, self._state = stem, options, timeline, state
        self._monitor = monitor
        self._listed: tuple[int, bool] | None = None
        self._has_warned = False

    def is_live(self, wall: float) -> bool:
        """Whether players may be waiting for more segments, although the stream has expired or closed."""
        last_update = self._timeline.wall or 0
        return not self._state.ended and wall - last_update < _LONGEST_SILENCE_MS / 1000

    def take(self, captions: Captions) -> None:
        state = self._state
        for cue in captions.cues:
            self._resume()
            start = max(cue.start, state.next * state.segment_ms, *(last.end for last in state.cues[-1:]))
            end = max(cue.end, start + round(_CATCHING_UP * (cue.end - cue.start)))
            if start > cue.start and not self._has_warned:
                self._has_warned = True
                log.warning(
                    "%s: words came after their segment, and show late; raise --hls-delay", self._folder
                )
            state.cues.append(SegmentCue(start, end, [*cue.lines], [*cue.colours], cue.words[0].committed_at))
            state.settled = max(state.settled, end)

    def follow(self, update: Update) -> None:
        """End the playlist if the update is the stream's `close`, or begin another if one has ended."""
        if not update.closed:
            self._resume()
        elif update.cause == "close" and not self._options.keeps_open:
            self.flush()
            self._state.ended = True

    def advance(self, wall: float, first_awaited: int | None) -> bool:
        """Let time pass in a live stream, and say whether there is a segment to publish."""
        state = self._state
        if state.ended:
            return False
        silent_until = self._timeline.now(wall) - round(self._options.delay_s * 1000)
        settled = silent_until if first_awaited is None else min(silent_until, first_awaited)
        state.settled = max(state.settled, settled)
        return state.settled // state.segment_ms > state.next

    def flush(self) -> None:
        """Make every segment due that the audio so far reaches into."""
        state = self._state
        if not state.ended:
            last = max(state.settled, self._timeline.run_time + self._timeline.offset, 1)
            state.settled = math.ceil(last / state.segment_ms) * state.segment_ms

    def publish(self) -> None:
        state = self._state
        while state.next < (due := state.settled // state.segment_ms):
            self._folder.mkdir(exist_ok=True)
            self._skip_long_silence(
                min([due - 1, *(cue.start // state.segment_ms for cue in state.cues[:1])])
            )
            self._write_segment()
        if state.next > state.first and self._listed != (state.next, state.ended):
            self._folder.mkdir(exist_ok=True)
            replace_file(self._folder / PLAYLIST, self._playlist().encode())
            self._listed = state.next, state.ended

    @property
    def _folder(self) -> Path:
        return self._stem.with_name(self._state.folder or self._stem.name + _SUFFIX)

    def _resume(self) -> None:
        """If the playlist has ended, begin another beside it, from where the stream's new run begins."""
        state, ended = self._state, self._folder
        if state.ended:
            state.folder, state.ended, self._listed = unused_path(self._stem, _SUFFIX).name, False, None
            state.first = state.next = max(0, self._timeline.offset) // state.segment_ms
            state.settled = state.next * state.segment_ms
            log.warning(
                "%s has ended, so the stream goes on in %s; --hls-keep-open would have kept one playlist",
                *(ended / PLAYLIST, state.folder),
            )

    def _skip_long_silence(self, until: int) -> None:
        state, window = self._state, self._window()
        if until - state.next > (window or _LONGEST_SILENCE_MS // state.segment_ms):
            for number in range(state.first - window, state.next) if window else ():
                self._segment(number).unlink(missing_ok=True)
            state.first = state.next = until - (_FEWEST_SEGMENTS - 1) * (state.next > state.first)

    def _write_segment(self) -> None:
        state = self._state
        start, end = state.next * state.segment_ms, (state.next + 1) * state.segment_ms
        local = start - start % _MAP_REFRESH_MS
        head = f"WEBVTT\nX-TIMESTAMP-MAP=LOCAL:{timestamp(local)},MPEGTS:{self._ticks(local)}\n\n"
        cues = [cue for cue in state.cues if cue.start < end]
        blocks = "".join(cue_block(cue.start, cue.end, cue.lines, cue.colours) for cue in cues)
        replace_file(self._segment(state.next), (head + blocks).encode())
        for cue in cues:
            if cue.start >= start:
                self._monitor.note_sent(cue.committed_at)
        state.cues = [cue for cue in state.cues if cue.end > end]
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
        return seconds and max(_FEWEST_SEGMENTS, math.ceil(seconds * 1000 / self._state.segment_ms))

    def _segment(self, number: int) -> Path:
        return self._folder / f"{number}.vtt"


def hls_route(out: Path) -> web.RouteDef:
    """Serves the playlists and segments in that folder, and nothing else in it, to players on any site."""

    async def answer(request: web.Request) -> web.FileResponse:
        name = request.match_info["name"]
        content_type = "application/vnd.apple.mpegurl" if name == PLAYLIST else "text/vtt; charset=utf-8"
        headers = {
            "Content-Type": content_type,
            "Cache-Control": "no-cache",
            "Access-Control-Allow-Origin": "*",
        }
        return web.FileResponse(out / request.match_info["folder"] / name, headers=headers)

    return web.get(r"/{folder:[A-Za-z0-9][A-Za-z0-9._~+-]*\.hls}/{name:index\.m3u8|[0-9]+\.vtt}", answer)
