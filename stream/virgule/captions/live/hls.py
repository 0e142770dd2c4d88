"""WebVTT segments and their playlist, as in RFC 8216.

Segment `n` covers the timeline from `n` segment lengths on, and its media sequence number is `n`. It is
written once no further cue is expected in it, and is never written again. Players stop for good
at `EXT-X-ENDLIST`, so only a stream's own `close` writes it, and a playlist that has it never changes again.

A live playlist must gain a segment every half to one and a half segment lengths (section 6.2.1). So segments
follow the audio at a steady distance, whether or not anyone speaks, and those bounds overrule that clock.
"""

import logging
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Self

from aiohttp import web

from virgule.captions.cues import Captions, timestamp
from virgule.captions.files import unused_path
from virgule.captions.live.files import NOT_AS_LEFT
from virgule.captions.live.output import CaptionOutput, OutputMonitor
from virgule.captions.timeline import Timeline
from virgule.captions.writers.vtt import cue_block
from virgule.errors import SettingsError, quoted
from virgule.messages import Update
from virgule.storage import Extent, ForeignFileError, append, checksum, replacing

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
_SOONEST, _LATEST = 0.55, 1.3
"""The time between two versions of a live playlist, in segment lengths. It leaves room for a late tick."""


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
    """How far segments keep behind the audio, in case words are on their way."""
    anchors: Sequence[Anchor] = (Anchor(),)
    """Each after the first is a discontinuity in the video."""
    discontinuity: int = 0
    """The video's discontinuity sequence number at the first anchor."""
    keeps_open: bool = False
    """Not even a `close` ends the playlist."""

    def __post_init__(self) -> None:
        times = [anchor.utc for anchor in self.anchors if anchor.utc]
        if len(self.anchors) > 1 and (len(times) < len(self.anchors) or times != sorted(times)):
            raise SettingsError("to repeat --hls-anchor, give each its UTC, and the earliest first")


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
    """The folder's name, if it is not the stream's own."""
    first: int = 0
    next: int = 0
    """The playlist holds the segments from `first` up to this one."""
    cues: list[SegmentCue] = field(default_factory=list)
    """The cues that a segment to come will hold."""
    settled: int = 0
    """No cue can start before this any more."""
    ended: bool = False
    assumed_origin: float | None = None
    discontinuities: list[int] = field(default_factory=list)
    """The first segment after each."""
    listed: tuple[int, bool] | None = None
    """What `next` and `ended` were when the playlist was last written."""
    listed_at: float | None = None
    """When a live playlist last gained a segment."""
    playlist_sum: str = ""
    segment_sums: list[str] = field(default_factory=list)
    """Checksums of the last segments, up to `next`, by which to know them when they are to be deleted."""


@dataclass
class HlsOutput(CaptionOutput):
    """Writes one stream's segments and playlist. If one is not as it was left, they go on in a new folder."""

    takes_cues = True

    _stem: Path
    _options: HlsOptions
    _timeline: Timeline
    _state: HlsState
    _save: Callable[[], None]
    _monitor: OutputMonitor
    _has_warned: bool = False

    def __post_init__(self) -> None:
        state = self._state
        if not (state.folder or state.next or state.settled) and _is_used(self._folder):
            self._move("is there already")

    def is_live(self, wall: float) -> bool:
        """Whether players may be waiting for more segments, although the stream has expired or closed."""
        last_update = self._timeline.wall or 0
        return not self._state.ended and wall - last_update < _LONGEST_SILENCE_MS / 1000

    def take(self, captions: Captions) -> bool:
        state = self._state
        for cue in captions.cues:
            self._resume()
            start = max(cue.start, state.next * state.segment_ms, *(last.end for last in state.cues[-1:]))
            end = max(cue.end, start + round(_CATCHING_UP * (cue.end - cue.start)))
            if start > cue.start and not self._has_warned:
                self._has_warned = True
                log.warning("%s: words missed their segment, and show late; raise --hls-delay", self._folder)
            state.cues.append(SegmentCue(start, end, [*cue.lines], [*cue.colours], cue.words[0].committed_at))
        if captions.update:
            self._follow(captions.update)
        return bool(captions.cues)

    def _follow(self, update: Update) -> None:
        """End the playlist if the update is the stream's `close`, or begin another if one has ended."""
        if not update.closed:
            self._resume()
        elif update.cause == "close" and not self._options.keeps_open:
            self.flush(at_least=1)
            self._state.ended = True

    def is_overdue(self, wall: float) -> bool:
        """Whether players have waited as long as they may for the next segment."""
        return _LATEST <= self._waited(wall) < math.inf

    def advance(self, wall: float | None, first_awaited: int | None) -> bool:
        """Let time pass, and say whether there is a segment to publish. A backlog has no `wall` to go by."""
        state = self._state
        if wall is None:
            state.settled = max([state.settled, *(cue.end for cue in state.cues[-1:])])
        elif not state.ended and self._waited(wall) >= _SOONEST:
            silent_until = self._timeline.now(wall) - round(self._options.delay_s * 1000)
            settled = silent_until if first_awaited is None else min(silent_until, first_awaited)
            owed = (state.next + 1) * state.segment_ms if self.is_overdue(wall) else 0
            state.settled = max(state.settled, settled, owed)
        if is_due := state.settled // state.segment_ms > state.next:
            state.listed_at = wall
        return is_due

    def _waited(self, wall: float) -> float:
        """How long ago the live playlist last grew, in segment lengths. It is infinite if it never did."""
        state = self._state
        return math.inf if state.listed_at is None else abs(wall - state.listed_at) * 1000 / state.segment_ms

    def flush(self, at_least: int = 0) -> None:
        """Make every segment due that the audio or a cue reaches into."""
        state = self._state
        if not state.ended:
            heard = self._timeline.run_time + self._timeline.offset
            last = max(state.settled, heard, at_least, *(cue.end for cue in state.cues[-1:]))
            state.settled = math.ceil(last / state.segment_ms) * state.segment_ms

    def publish(self) -> None:
        state = self._state
        due, unwritten = state.settled // state.segment_ms, (state.next, state.cues)
        if due <= state.first or state.listed == (max(due, state.next), state.ended):
            return
        try:
            self._write(due)
        except NOT_AS_LEFT:
            state.next, state.cues = unwritten
            self._move("was changed by another")
            self._save()
            self._write(due)
        self._save()  # or a restart with other options might not know the playlist for its own

    @property
    def _folder(self) -> Path:
        return self._stem.with_name(self._state.folder or self._stem.name + _SUFFIX)

    def _move(self, reason: str, advice: str = "") -> None:
        """Leave the folder as it is, and begin a playlist beside it with the next segment."""
        state, left = self._state, self._folder
        state.folder, state.first, state.segment_sums = unused_path(self._stem, _SUFFIX).name, state.next, []
        log.warning("%s %s, so the stream goes on in %s%s", left, reason, state.folder, advice)

    def _resume(self) -> None:
        """If the playlist has ended, begin another, from where the stream's new run begins."""
        state = self._state
        if state.ended:
            state.next = max(0, self._timeline.offset) // state.segment_ms
            state.settled, state.ended, state.listed_at = state.next * state.segment_ms, False, None
            self._move("has ended", "; --hls-keep-open would have kept one playlist")

    def _write(self, due: int) -> None:
        state, playlist = self._state, self._folder / PLAYLIST
        if not self._folder.is_dir():
            self._folder.mkdir()
            state.first = state.next
        while state.next < due:
            self._skip_long_silence(due)
            self._write_segment()

        def check(draft: Path) -> None:
            """After a crash, the playlist may be the new one already."""
            known = state.playlist_sum, _sum(draft)
            if playlist.exists() and playlist.stat().st_size and _sum(playlist) not in known:
                raise ForeignFileError
            state.playlist_sum = known[1]

        if state.next > state.first:
            with replacing(playlist, check=check) as file:
                file.write(self._playlist().encode())
        state.listed = state.next, state.ended

    def _skip_long_silence(self, due: int) -> None:
        state = self._state
        until = min([due - 1, *(cue.start // state.segment_ms for cue in state.cues[:1])])
        if until - state.next > (self._window() or _LONGEST_SILENCE_MS // state.segment_ms):
            self._delete_segments(keeping=0)
            state.first = state.next = until - (_FEWEST_SEGMENTS - 1) * (state.next > state.first)

    def _write_segment(self) -> None:
        state, anchors = self._state, self._options.anchors
        start, end = state.next * state.segment_ms, (state.next + 1) * state.segment_ms
        passed = sum(self._lead_ms(anchor) + (start + end) / 2 >= 0 for anchor in anchors[1:])
        state.discontinuities += [state.next] * (passed - len(state.discontinuities))
        local = start - start % _MAP_REFRESH_MS
        ticks = anchors[passed].ticks + round((self._lead_ms(anchors[passed]) + local) * _TICKS_IN_MS)
        head = f"WEBVTT\nX-TIMESTAMP-MAP=LOCAL:{timestamp(local)},MPEGTS:{ticks % _TICKS_WRAP}\n\n"
        cues = list(takewhile(lambda cue: cue.start < end, state.cues))
        blocks = "".join(cue_block(cue.start, cue.end, cue.lines, cue.colours) for cue in cues)
        append(path := self._segment(state.next), Extent(), head + blocks)
        self._monitor.note_sent(*(cue.committed_at for cue in cues if cue.start >= start))
        state.cues = state.cues[sum(cue.end <= end for cue in cues) :]
        state.next += 1
        if window := self._window():
            state.first = max(state.first, state.next - window)
            state.segment_sums.append(_sum(path))
            self._delete_segments(keeping=2 * window + 1)  # a player may hold an old playlist (section 6.2.2)

    def _delete_segments(self, keeping: int) -> None:
        sums = self._state.segment_sums
        while len(sums) > keeping:
            path = self._segment(self._state.next - len(sums))
            if _sum(path) == sums.pop(0):
                path.unlink()

    def _playlist(self) -> str:
        state = self._state
        lines = [
            "#EXTM3U",
            "#EXT-X-VERSION:3",
            f"#EXT-X-TARGETDURATION:{state.segment_ms // 1000}",
            f"#EXT-X-MEDIA-SEQUENCE:{state.first}",
        ]
        if self._options.discontinuity or state.discontinuities:
            before = sum(number < state.first for number in state.discontinuities)
            lines.append(f"#EXT-X-DISCONTINUITY-SEQUENCE:{self._options.discontinuity + before}")
        if (origin := self._timeline.origin) is not None:
            began = datetime.fromtimestamp(origin + state.first * state.segment_ms / 1000, UTC)
            lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{began.isoformat(timespec='milliseconds')}")
        length = f"#EXTINF:{state.segment_ms / 1000:.3f},"
        for number in range(state.first, state.next):
            lines += ["#EXT-X-DISCONTINUITY"] * state.discontinuities.count(number)
            lines += [length, f"{number}.vtt"]
        return "\n".join([*lines, *["#EXT-X-ENDLIST"] * state.ended, ""])

    def _lead_ms(self, anchor: Anchor) -> float:
        """How long after the anchor the stream's time 0 is."""
        state, timeline = self._state, self._timeline
        if anchor.utc is None:
            return 0
        if timeline.origin is None and state.assumed_origin is None:
            log.warning('%s: the stream has no "origin", so its place in the video is a guess', self._folder)
            first = self._options.anchors[0].utc or anchor.utc
            state.assumed_origin = (
                timeline.wall - timeline.time / 1000 if timeline.wall else first.timestamp()
            )
        origin = (state.assumed_origin or 0) if timeline.origin is None else timeline.origin
        return (origin - anchor.utc.timestamp()) * 1000

    def _window(self) -> int | None:
        seconds = self._options.window_s
        return seconds and max(_FEWEST_SEGMENTS, math.ceil(seconds * 1000 / self._state.segment_ms))

    def _segment(self, number: int) -> Path:
        return self._folder / f"{number}.vtt"


def _is_used(folder: Path) -> bool:
    """A folder that was made ready for the playlist, and has none yet, will do."""
    return os.path.lexists(folder / PLAYLIST if folder.is_dir() else folder)


def _sum(path: Path) -> str:
    return checksum(path)[:8] if path.is_file() else "none"


def hls_route(out: Path) -> web.RouteDef:
    """Serves the playlists and segments in that folder, and nothing else in it."""

    async def answer(request: web.Request) -> web.FileResponse:
        name = request.match_info["name"]
        content_type = "application/vnd.apple.mpegurl" if name == PLAYLIST else "text/vtt; charset=utf-8"
        headers = {"Content-Type": content_type, "Cache-Control": "no-cache"}
        return web.FileResponse(out / request.match_info["folder"] / name, headers=headers)

    return web.get(r"/{folder:[A-Za-z0-9][A-Za-z0-9._~+-]*\.hls}/{name:index\.m3u8|[0-9]+\.vtt}", answer)
