"""One stream on air: its captioner, its outputs, and the state that lets a restart go on from here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.cues import Cue
from virgule.captions.live.endpoints import Endpoint
from virgule.captions.live.files import FileState, GrowingFile
from virgule.captions.live.hls import HlsOptions, HlsOutput, HlsState
from virgule.captions.live.output import CaptionOutput
from virgule.captions.live.posting import Outbox, Poster
from virgule.captions.live.store import StateStore
from virgule.captions.names import digest, file_stem
from virgule.captions.profiles import CaptionProfile
from virgule.captions.repeats import RepeatFilter, SeenRun
from virgule.captions.writers import WRITERS
from virgule.errors import quoted
from virgule.messages import Update

log = logging.getLogger(__name__)

STATE_PREFIX = "stream-"


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptionOptions:
    """What to make of the streams."""

    profile: CaptionProfile
    formats: Sequence[str] = ()
    """Writers' names, and `hls`."""
    out: Path | None = None
    """Without it, the one format goes to standard output."""
    endpoints: Sequence[Endpoint] = ()
    patterns: Sequence[str] = ()
    """The streams to take. None is all."""
    max_hold_s: float = 3
    hls: HlsOptions = field(default_factory=HlsOptions)


@dataclass(slots=True)
class LiveStreamState:
    stream: str
    closed: bool = False
    runs: dict[str, SeenRun] = field(default_factory=dict)
    progress: CaptionerState = field(default_factory=CaptionerState)
    files: dict[str, FileState] = field(default_factory=dict)
    hls: HlsState | None = None
    outboxes: dict[str, Outbox] = field(default_factory=dict)


def state_name(stream: str) -> str:
    return STATE_PREFIX + digest(stream)


class LiveStream:
    def __init__(
        self,
        state: LiveStreamState,
        options: CaptionOptions,
        store: StateStore | None,
        extra: Sequence[CaptionOutput] = (),
    ) -> None:
        self._state, self._options, self._store = state, options, store
        self._repeats = RepeatFilter(state.runs)
        self._hls = self._open_hls()
        self.posters = self._open_posters()
        self._outputs: list[CaptionOutput] = [
            *self._open_files(),
            *filter(None, [self._hls]),
            *self.posters,
            *extra,
        ]
        kinds = {output.roll_up for output in self._outputs}
        self._captioner = Captioner(
            state.stream, options.profile, state.progress, blocks=False in kinds, rows=True in kinds
        )
        self._is_saved = True
        self._has_news = True  # a crash may have come between the last save and its publishing

    @property
    def is_over(self) -> bool:
        return self._state.closed

    def push(self, update: Update, wall: float | None) -> bool:
        """False for a repeat."""
        admitted = self._repeats.admit(update)
        for new in admitted:
            self._take(self._captioner.push(new, wall))
            self._state.closed = self._is_saved = False
            if new.closed:
                self.end()
        return bool(admitted)

    def forget_runs(self) -> None:
        """Take the updates that follow for new ones, even if their runs' names have been seen."""
        self._state.runs.clear()
        self._is_saved = False

    def tick(self, wall: float) -> None:
        """Let time pass in a live stream."""
        if self._state.closed:
            return
        self._take(self._captioner.release(wall, self._options.max_hold_s))
        if self._hls and self._hls.advance(wall, self._captioner.first_awaited(wall)):
            self._has_news, self._is_saved = True, False

    def flush(self) -> None:
        self._take(self._captioner.flush())
        self.report()

    def end(self) -> None:
        self.flush()
        if self._hls:
            self._hls.end()
        self._state.closed, self._has_news, self._is_saved = True, True, False

    def report(self) -> None:
        if self.posters or list(self._options.formats) != ["paragraphs"]:
            self._captioner.fault_log.warn()

    def publish(self) -> None:
        if self._has_news:
            self.save()
            for output in self._outputs:
                output.publish()
            self._has_news = self._is_saved = False

    def save(self) -> None:
        if self._store and not self._is_saved:
            self._store.save(state_name(self._state.stream), self._state)
        self._is_saved = True

    def _save_delivery(self) -> None:
        self._is_saved = False
        self.save()

    def _take(self, cues: list[Cue]) -> None:
        for cue in cues:
            for output in self._outputs:
                if output.roll_up == cue.roll_up:
                    output.take(cue)
            self._has_news, self._is_saved = True, False

    def _open_files(self) -> list[GrowingFile]:
        options, state = self._options, self._state
        if options.out is None:
            return []
        stem, formats = file_stem(state.stream), [it for it in options.formats if it in WRITERS]
        return [
            GrowingFile(options.out, stem, it, options.profile, state.files.setdefault(it, FileState()))
            for it in formats
        ]

    def _open_hls(self) -> HlsOutput | None:
        options, state = self._options, self._state
        if options.out is None or "hls" not in options.formats:
            return None
        state.hls = state.hls or HlsState(options.hls.segment_s * 1000)
        return HlsOutput(
            options.out / f"{file_stem(state.stream)}.hls", options.hls, state.progress.timeline, state.hls
        )

    def _open_posters(self) -> list[Poster]:
        state = self._state
        endpoints = {it.key: it for it in self._options.endpoints if it.stream == state.stream}
        for key in state.outboxes.keys() - endpoints.keys():  # one meeting's words must not reach the next
            if unsent := state.outboxes[key].captions:
                log.warning(
                    "stream %s: %d captions for an old URL are dropped", quoted(state.stream), len(unsent)
                )
                state.outboxes[key] = Outbox(seq=state.outboxes[key].seq + 1)
        return [
            Poster(it, state.progress.timeline, state.outboxes.setdefault(key, Outbox()), self._save_delivery)
            for key, it in endpoints.items()
        ]
