"""One stream on air: its captioner, its outputs, and the state that lets a restart go on from here."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.cues import Captions, TimedWord
from virgule.captions.live.ebu_tt_live import EbuTtLiveAddress
from virgule.captions.live.encoder import EncoderAddress
from virgule.captions.live.endpoints import Endpoint
from virgule.captions.live.files import FileState, GrowingFile
from virgule.captions.live.hls import HlsOptions, HlsOutput, HlsState
from virgule.captions.live.output import MAX_AGE_S, CaptionMetrics, CaptionOutput
from virgule.captions.live.posting import Outbox, Poster
from virgule.captions.live.store import StateStore
from virgule.captions.names import digest, file_stem
from virgule.captions.profiles import CaptionProfile
from virgule.captions.repeats import SeenRun, UpdateDeduplicator
from virgule.captions.writers import WRITERS
from virgule.errors import quoted
from virgule.messages import Update

log = logging.getLogger(__name__)

STATE_PREFIX = "stream-"


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptionOptions:
    """Which streams to caption, how, and where to send the captions."""

    profile: CaptionProfile
    formats: Sequence[str] = ()
    """The names of writers, and `hls`."""
    out: Path | None = None
    """The folder for files. Without one, the one format goes to standard output."""
    endpoints: Sequence[Endpoint] = ()
    links: Sequence[EncoderAddress | EbuTtLiveAddress] = ()
    patterns: Sequence[str] = ()
    """The streams to take. With no pattern, all are taken."""
    max_hold_s: float = 3
    max_age_s: float = MAX_AGE_S
    hls: HlsOptions = field(default_factory=HlsOptions)


@dataclass(slots=True)
class LiveStreamState:
    """All that is saved of one stream."""

    stream: str
    closed: bool = False
    last_word_at: float | None = None
    """The Unix time at which its last word was committed or, if it has had none, at which it began."""
    runs: dict[str, SeenRun] = field(default_factory=dict)
    captioner: CaptionerState = field(default_factory=CaptionerState)
    files: dict[str, FileState] = field(default_factory=dict)
    hls: HlsState | None = None
    outboxes: dict[str, Outbox] = field(default_factory=dict)
    unfinished_row: list[TimedWord] = field(default_factory=list)
    """Words that version 1 was holding back from the SCC file. They are written when the stream is opened."""


def state_name(stream: str) -> str:
    return STATE_PREFIX + digest(stream)


def load_state(store: StateStore, name: str) -> LiveStreamState | None:
    return store.load(name, LiveStreamState, from_version_1=_from_version_1)


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 wrote roll-up a whole row at a time, and did not record when words were committed."""
    progress = state.pop("progress")
    for outbox in state["outboxes"].values():
        for caption in outbox["captions"]:
            caption["committed_at"] = caption["said_at"]
    return state | {
        "last_word_at": progress["timeline"]["wall"],
        "unfinished_row": progress.pop("rows")["words"],
        "captioner": {"buffer": progress.pop("blocks"), **progress},
    }


class LiveStream:
    """Passes one stream's updates through its captioner to its outputs.

    It opens the stream's files, playlist and posters itself. `shared` are outputs that outlive it.
    """

    def __init__(
        self,
        state: LiveStreamState,
        options: CaptionOptions,
        store: StateStore | None,
        metrics: CaptionMetrics,
        shared: Sequence[CaptionOutput] = (),
    ) -> None:
        self._state, self._options, self._store, self._metrics = state, options, store, metrics
        self._repeats = UpdateDeduplicator(state.runs)
        self._hls, files = self._open_hls(), self._open_files()
        self.posters = self._open_posters()
        self._outputs: list[CaptionOutput] = [*shared, *self.posters, *files, *filter(None, [self._hls])]
        self._takes_words = not all(output.takes_cues for output in self._outputs)
        self._captioner = Captioner(
            state.stream,
            options.profile,
            state.captioner,
            makes_cues=any(output.takes_cues for output in self._outputs),
            writes_times=bool(options.formats),
        )
        for file in files:
            file.take(Captions(state.stream, state.unfinished_row))
        state.unfinished_row = []
        self._is_saved = False
        self._has_news = True  # a crash may have come between the last save and its publishing

    @property
    def is_over(self) -> bool:
        """Whether the stream has closed, and has no playlist that players are still following."""
        return self._state.closed and not (self._hls and self._hls.is_live(time.time()))

    def push(self, update: Update, wall: float | None, committed_at: float) -> bool:
        """Apply an update, and say whether it was new."""
        admitted, state = self._repeats.admit(update), self._state
        for new in admitted:
            if new.committed or state.closed or state.last_word_at is None:
                state.last_word_at = committed_at
            self._take(self._captioner.push(new, wall, committed_at))
            state.closed, self._is_saved = new.closed, False
            if self._hls:
                self._hls.follow(new)
            if new.closed:
                self.flush(is_input_over=self.is_over)
                self.publish()  # the next update may begin another playlist
        return bool(admitted)

    def forget_runs(self) -> None:
        """Take the updates that follow for new ones, even if their runs' names have been seen."""
        self._state.runs.clear()
        self._is_saved = False

    def tick(self, wall: float) -> None:
        """Let time pass in a live stream."""
        if self._state.closed and not (self._hls and self._hls.is_live(wall)):
            return
        self._take(self._captioner.release(wall, self._options.max_hold_s))
        if self._hls and self._hls.advance(wall, self._captioner.first_awaited(wall)):
            self._has_news, self._is_saved = True, False

    def flush(self, *, is_input_over: bool = False) -> None:
        """Make cues of all buffered words. When the input is over, also write the segments that hold them."""
        self._take(self._captioner.flush())
        if self._hls and is_input_over:
            self._hls.flush()
        self._has_news, self._is_saved = True, False
        self.warn_of_faults()

    def warn_of_faults(self) -> None:
        formats = self._options.formats
        if self.posters or any(name == "hls" or WRITERS[name].has_reading_speed for name in formats):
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

    def _take(self, captions: Captions) -> None:
        if captions.cues or (captions and self._takes_words):
            for output in self._outputs:
                output.take(captions)
            self._has_news, self._is_saved = True, False

    def _open_files(self) -> list[GrowingFile]:
        options, state = self._options, self._state
        if options.out is None:
            return []
        stem = options.out / file_stem(state.stream)
        return [
            GrowingFile(stem, name, options.profile, state.files.setdefault(name, FileState()), self._metrics)
            for name in options.formats
            if name in WRITERS
        ]

    def _open_hls(self) -> HlsOutput | None:
        options, state = self._options, self._state
        if options.out is None or "hls" not in options.formats:
            return None
        state.hls = state.hls or HlsState(options.hls.segment_s * 1000)
        stem = options.out / file_stem(state.stream)
        return HlsOutput(stem, options.hls, state.captioner.timeline, state.hls, self._metrics.monitor("hls"))

    def _open_posters(self) -> list[Poster]:
        options, state = self._options, self._state
        endpoints = {
            endpoint.key: endpoint for endpoint in options.endpoints if endpoint.stream == state.stream
        }
        for key in state.outboxes.keys() - endpoints.keys():  # one meeting's words must not reach the next
            if unsent := state.outboxes[key].captions:
                log.warning(
                    "stream %s: %d captions for an old URL are dropped", quoted(state.stream), len(unsent)
                )
                state.outboxes[key] = Outbox(seq=state.outboxes[key].seq + 1)
        return [
            Poster(
                endpoint,
                state.captioner.timeline,
                state.outboxes.setdefault(key, Outbox()),
                self._save_delivery,
                self._metrics.monitor(endpoint.name, state.stream),
                max_hold_s=options.max_hold_s,
                max_age_s=options.max_age_s,
            )
            for key, endpoint in endpoints.items()
        ]
