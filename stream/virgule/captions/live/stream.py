"""One stream on air: its captioner and its outputs."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from virgule.captions.captioner import Captioner
from virgule.captions.cues import Captions
from virgule.captions.files import file_stem
from virgule.captions.live.endpoints import Endpoint
from virgule.captions.live.files import FileState, GrowingFile
from virgule.captions.live.hls import HlsOptions, HlsOutput, HlsState
from virgule.captions.live.link import Device, Link
from virgule.captions.live.output import MAX_AGE_S, CaptionMetrics, CaptionOutput
from virgule.captions.live.posting import Outbox, Poster
from virgule.captions.live.store import LiveStreamState, StateStore
from virgule.captions.profiles import CaptionProfile
from virgule.captions.roll_up import RollUp, Screen
from virgule.captions.writers import WRITERS
from virgule.errors import quoted
from virgule.messages import Update
from virgule.repeats import UpdateDeduplicator

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptionOptions:
    """Which streams to caption, how, and where to send the captions."""

    profile: CaptionProfile
    formats: Sequence[str] = ()
    """The names of writers, and `hls`."""
    out: Path | None = None
    """The folder for files. Without one, the one format goes to standard output."""
    targets: Sequence[Endpoint | Device] = ()
    patterns: Sequence[str] = ()
    """The streams to take. With no pattern, all are taken."""
    max_hold_s: float = 3
    max_age_s: float = MAX_AGE_S
    hls: HlsOptions = field(default_factory=HlsOptions)


class LiveStream:
    """Passes one stream's updates through its captioner to its outputs.

    It opens the stream's files, playlist, posters and links itself. All streams have the `shared` outputs,
    which are standard output and the page.
    """

    def __init__(
        self,
        state: LiveStreamState,
        options: CaptionOptions,
        store: StateStore | None,
        metrics: CaptionMetrics,
        shared: Sequence[CaptionOutput] = (),
    ) -> None:
        self.state, self._options, self._store, self._metrics = state, options, store, metrics
        self._repeats = UpdateDeduplicator(state.runs)
        stem = options.out and options.out / file_stem(state.stream)
        self._hls = self._open_hls(stem) if stem and "hls" in options.formats else None
        files = [self._open_file(name, stem) for name in options.formats if stem and name in WRITERS]
        self.senders = self._open_senders()
        self._outputs: list[CaptionOutput] = [*self.senders, *files, *shared, *filter(None, [self._hls])]
        self._captioner = Captioner(
            state.stream,
            options.profile,
            state.captioner,
            makes_cues=any(output.takes_cues for output in self._outputs),
            writes_times=bool(options.formats),
        )
        self.is_saved = self.has_news = False
        for output in self._outputs:  # a crash may have come between the last save and its publishing
            output.publish()
        for file in files if state.unfinished_row else ():
            self.has_news |= file.take(Captions(state.stream, state.unfinished_row))
        state.unfinished_row = []

    @property
    def is_over(self) -> bool:
        """Whether the stream has closed, and has no playlist that players are still following."""
        return self.state.closed and not (self._hls and self._hls.is_live(time.time()))

    def push(self, update: Update, wall: float | None, committed_at: float) -> bool:
        """Apply an update, and say whether it was new."""
        admitted, state = self._repeats.admit(update), self.state
        for new in admitted:
            if new.committed or state.closed or state.last_word_at is None:
                state.last_word_at = committed_at
            self._take(self._captioner.push(new, wall, committed_at))
            state.closed, self.is_saved = new.closed, False
            if new.closed:
                self.flush(is_input_over=self.is_over)
                self.publish()  # the next update may begin another playlist
        return bool(admitted)

    def forget_runs(self) -> None:
        """Take the updates that follow for new ones, even if their runs' names have been seen."""
        self.state.runs.clear()
        self.is_saved = False

    def tick(self, wall: float | None) -> None:
        """Let time pass. `wall` is None while a backlog or a recording is being read."""
        hls, captioner = self._hls, self._captioner
        if self.state.closed and not (hls and hls.is_live(wall or time.time())):
            return
        if wall is not None:
            max_hold_s = 0 if hls and hls.is_overdue(wall) else self._options.max_hold_s
            if (released := captioner.release(wall, max_hold_s)).cues:
                self._take(released)
        if hls and hls.advance(wall, captioner.first_awaited(wall or 0)):
            self.has_news = True

    def flush(self, *, is_input_over: bool = False) -> None:
        """Make cues of all buffered words. When the input is over, also write the segments that hold them."""
        self._take(self._captioner.flush())
        if self._hls and is_input_over:
            self._hls.flush()
        self.has_news = True
        self.warn_of_faults()

    def warn_of_faults(self) -> None:
        has_speed = (name == "hls" or WRITERS[name].has_reading_speed for name in self._options.formats)
        if any(has_speed) or any(sender.takes_cues for sender in self.senders):
            self._captioner.fault_log.warn()

    def publish(self) -> None:
        if self.has_news:
            self.save()
            for output in self._outputs:
                output.publish()
            self.has_news = self.is_saved = False  # the outputs change the state as they publish

    def save(self) -> None:
        if self._store:
            self._store.save(self.state)
        self.is_saved = True

    def _take(self, captions: Captions) -> None:
        for output in self._outputs:
            self.has_news |= output.take(captions)

    def _open_file(self, format: str, stem: Path) -> GrowingFile:
        own = self.state.files.setdefault(format, FileState(WRITERS[format]()))
        return GrowingFile(stem, self._options.profile, own, self.save, self._metrics.monitor(format))

    def _open_hls(self, stem: Path) -> HlsOutput:
        options, state, monitor = self._options.hls, self.state, self._metrics.monitor("hls")
        state.hls = state.hls or HlsState(options.segment_s * 1000)
        return HlsOutput(stem, options, state.captioner.timeline, state.hls, self.save, monitor)

    def _open_senders(self) -> list[Poster | Link]:
        options, state = self._options, self.state
        targets = {target.key: target for target in options.targets if target.stream == state.stream}
        for key in state.outboxes.keys() - targets.keys():  # one meeting's words must not reach the next
            if unsent := len(state.outboxes[key].captions):
                log.warning("stream %s: %d captions for an old URL are dropped", quoted(state.stream), unsent)
                state.outboxes[key] = Outbox(seq=state.outboxes[key].seq + 1)
        state.screens = {key: screen for key, screen in state.screens.items() if key in targets}
        return [self._open_sender(target) for target in targets.values()]

    def _open_sender(self, target: Endpoint | Device) -> Poster | Link:
        options, state = self._options, self.state
        if isinstance(target, Device):
            screen = state.screens.setdefault(target.key, Screen())
            monitor = self._metrics.monitor(target.name, state.stream, f"{target.url.host}:{target.url.port}")
            roll_up = RollUp(target.fitted(options.profile), options.max_age_s, screen)
            return Link(target, roll_up, self.save, monitor)
        outbox, timeline = state.outboxes.setdefault(target.key, Outbox()), state.captioner.timeline
        monitor = self._metrics.monitor(target.name, state.stream)
        return Poster(target, timeline, outbox, self.save, monitor, options.max_hold_s, options.max_age_s)
