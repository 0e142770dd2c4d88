"""Captioning many streams from one source of updates.

Each batch goes through these steps, with nothing awaited in between:

1. Its updates are applied, and the outputs take the captions that come of them.
2. A stream that has new captions saves its state, which holds them, and then publishes them.
3. Once a second the other streams are saved, and after them the positions in the topic.

So a crash replays updates that a saved stream knows for repeats, and publishes the same captions again in the
same place.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from fnmatch import fnmatchcase

from virgule.captions.live.batch import TICK_S, Arrival, UpdateBatch
from virgule.captions.live.files import StandardOutput
from virgule.captions.live.link import Link
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.live.posting import Poster
from virgule.captions.live.store import LiveStreamState, StateStore
from virgule.captions.live.stream import CaptionOptions, LiveStream
from virgule.captions.page.model import PageModel
from virgule.errors import quoted

log = logging.getLogger(__name__)

_CHECKPOINT_S = 1
_FAULT_WARNING_S = 60
_DRAIN_S = 20
_STOP_S = 2
_BEHIND_S = 5
"""The process is not ready when it has not had the newest updates for this long."""
_STUCK_S = 60
_WRITERS = 16
_CLOSED_STREAMS = 100
"""With no store, so many closed streams are remembered, in case their names are used again."""


class CaptionService:
    """Reads batches of updates, and keeps each stream's outputs, the live page and the metrics up to date."""

    def __init__(self, options: CaptionOptions, store: StateStore | None, *, with_page: bool = False) -> None:
        self._options, self._store = options, store
        self.metrics = metrics = CaptionMetrics()
        self.page = PageModel(options.profile, options.max_age_s, metrics) if with_page else None
        self.positions: Mapping[str, int] = store.positions if store else {}
        self.failed = False
        """Some words did not reach an output."""
        self._streams: dict[str, LiveStream] = {}
        self._senders: dict[Poster | Link, asyncio.Task[None]] = {}
        self._stdout = None
        if options.formats and not options.out:
            self._stdout = StandardOutput(options.formats[0], options.profile, metrics)
        self._targeted = {target.stream for target in options.targets}
        """The streams that a link or an endpoint waits for. They count as silent until they are closed."""
        self._checkpoint_at = self._warned_at = self._batch_at = time.monotonic()
        self._current_at = -float("inf")
        self._input_problem: str | None = None
        self._stop_at: float | None = None
        self._stopped = asyncio.Event()
        self._repeats = 0
        self._writers = ThreadPoolExecutor(_WRITERS)
        metrics.ready.set_function(lambda: not self.readiness_problems())

    def liveness_problems(self) -> list[str]:
        """What is wrong that a restart might mend."""
        stuck_s = time.monotonic() - self._batch_at
        return [f"the input has not been polled for {stuck_s:.0f} s"] if stuck_s > _STUCK_S else []

    def readiness_problems(self) -> list[str]:
        """Why captions are not live. A failing output is no such reason, since the others still work."""
        if self._input_problem:
            return [self._input_problem]
        is_behind = time.monotonic() - self._current_at > _BEHIND_S
        return ["the newest updates have not been read yet"] if is_behind else []

    def stop(self, *, grace: bool) -> None:
        """With `grace`, read on for a moment: Ctrl-C also makes the command before us send its last words."""
        self._stop_at = self._stop_at or time.monotonic() + _STOP_S * grace
        asyncio.get_running_loop().call_later(_STOP_S * grace, self._stopped.set)

    async def run(self, batches: AsyncGenerator[UpdateBatch, None]) -> None:
        """Caption the batches until they end or `stop` is called."""
        for stream in self._targeted:
            self.metrics.note_word(stream, time.time())
        self._resume()
        for stream in self._targeted - self._streams.keys():
            self._open(LiveStreamState(stream))
        reading = asyncio.create_task(self._read(batches))
        stopping = asyncio.create_task(self._stopped.wait())
        try:
            await asyncio.wait([reading, stopping], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
            else:
                reading.cancel()
            self._finish(is_input_over=reading.done())
            await self._drain()
        finally:
            tasks = [reading, stopping, *self._senders.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _resume(self, *, forget_runs: bool = False) -> None:
        """Open each saved stream, and publish what a crash may have left unpublished."""
        for state in self._store.load_all() if self._store else ():
            if self._is_wanted(state.stream) and state.stream not in self._streams:
                stream = self._open(state)
                if forget_runs:
                    stream.forget_runs()
                if not state.closed and state.last_word_at:
                    self.metrics.note_word(state.stream, state.last_word_at)
                    if self.page:
                        self.page.list_silent(state.stream, state.last_word_at)
                self._drop_closed([state.stream])

    async def _read(self, batches: AsyncGenerator[UpdateBatch, None]) -> None:
        async with aclosing(batches):
            async for batch in batches:
                self._note_source(batch)
                self._apply(batch)

    def _note_source(self, batch: UpdateBatch) -> None:
        self._batch_at, self._input_problem = time.monotonic(), batch.problem
        if batch.is_current:
            self._current_at = self._batch_at
        if batch.loss:
            log.error("%s", batch.loss)
            self.metrics.input_losses.inc()
            self.failed = True
        if batch.is_new_topic:
            for stream in self._streams.values():
                stream.forget_runs()
            self._resume(forget_runs=True)

    def _apply(self, batch: UpdateBatch) -> None:
        for arrival in batch.arrivals:
            if self._is_wanted(arrival.update.stream):
                self._push(arrival)
        now = time.time()
        for stream in self._streams.values():
            stream.tick(now if batch.is_current else None)
        self._write(LiveStream.publish, [stream for stream in self._streams.values() if stream.has_news])
        is_first = batch.positions and batch.positions.keys() - self.positions.keys()
        self.positions = batch.positions or self.positions
        if is_first or time.monotonic() - self._checkpoint_at >= _CHECKPOINT_S:
            self._checkpoint()

    def _write(self, step: Callable[[LiveStream], None], streams: Sequence[LiveStream]) -> None:
        """Take a step for each stream, side by side, since a disk syncs many files as fast as one."""
        list(self._writers.map(step, streams) if self._store and len(streams) > 1 else map(step, streams))

    def _push(self, arrival: Arrival) -> None:
        update, committed_at = arrival.update, arrival.committed_at or arrival.wall or time.time()
        stream = self._stream(update.stream)
        if stream and not stream.push(update, arrival.wall, committed_at):
            self._repeats += 1
        elif update.cause == "close" or (update.closed and update.stream not in self._targeted):
            with suppress(KeyError):
                self.metrics.silence.remove(update.stream)
        elif update.committed or update.seq == 0:
            self.metrics.note_word(update.stream, committed_at)

    def _checkpoint(self) -> None:
        self._checkpoint_at = time.monotonic()
        self._write(LiveStream.save, [stream for stream in self._streams.values() if not stream.is_saved])
        self._drop_closed(self._streams)
        if self._store:
            self._store.save_positions(self.positions)
        if self._checkpoint_at - self._warned_at >= _FAULT_WARNING_S:
            self._warned_at = self._checkpoint_at
            for stream in self._streams.values():
                stream.warn_of_faults()
        for monitor in self.metrics.monitors.values():
            monitor.report_drops()
        for task in self._senders.values():
            if task.done():
                task.result()  # a sender ends only by an error that trying again would not mend

    def _finish(self, *, is_input_over: bool) -> None:
        for stream in self._streams.values():
            stream.flush(is_input_over=is_input_over)
        self._write(LiveStream.publish, list(self._streams.values()))
        for sender in self._senders:
            if isinstance(sender, Link):
                sender.end()
        self._checkpoint()
        if self._stdout:
            self._stdout.publish(is_last=True)
            self.failed |= self._stdout.has_left_out
        for target in self._options.targets:
            if self._streams[target.stream].state.last_word_at is None:
                log.warning("%s got nothing: there was no stream %s", target.name, quoted(target.stream))
        if self._repeats and self._store and not self.positions:
            advice = "name another --out to caption them again"
            log.warning("%d updates are in %s already; %s", self._repeats, self._options.out, advice)

    async def _drain(self) -> None:
        """Wait for the outputs that still have words to send, as long as they make progress."""
        waiting, moved_at = 0, time.monotonic()
        while left := sum(output.waiting for output in (*self._senders, self.page) if output):
            if left != waiting:
                waiting, moved_at = left, time.monotonic()
            if time.monotonic() > (self._stop_at + _STOP_S if self._stop_at else moved_at + _DRAIN_S):
                break
            await asyncio.sleep(TICK_S)
        for monitor in self.metrics.monitors.values():
            monitor.report_drops(is_last=True)
        fate = "a prompt restart will send them" if self._store else "--out would keep them for a restart"
        for sender in self._senders:
            monitor, unsent = sender.monitor, sender.unsent
            if unsent:
                log.warning("%s: %d %s were not delivered; %s", monitor.name, unsent, sender.unit, fate)
            self.failed |= bool(unsent or (monitor.is_dropping and monitor.failure))

    def _is_wanted(self, stream: str) -> bool:
        patterns = self._options.patterns
        return not patterns or any(stream == pattern or fnmatchcase(stream, pattern) for pattern in patterns)

    def _stream(self, name: str) -> LiveStream | None:
        """The stream of that name, or None if no output takes it."""
        is_printed = self._stdout and self._stdout.accepts(name)
        if name in self._streams:
            return self._streams[name]
        if self._store:
            return self._open(self._store.load(name) or LiveStreamState(name))
        return self._open(LiveStreamState(name)) if self.page or is_printed else None

    def _open(self, state: LiveStreamState) -> LiveStream:
        shared = [output for output in (self._stdout, self.page) if output]
        stream = LiveStream(state, self._options, self._store, self.metrics, shared)
        self._streams[state.stream] = stream
        self._senders |= {sender: asyncio.create_task(sender.run()) for sender in stream.senders}
        return stream

    def _drop_closed(self, names: Iterable[str]) -> None:
        """A closed stream needs no memory, since the store has all that a later run of it will need."""
        kept = {*self._targeted, self._stdout and self._stdout.stream}
        closed = [name for name in names if self._streams[name].is_over and name not in kept]
        for name in closed if self._store else closed[:-_CLOSED_STREAMS]:
            if not (stream := self._streams.pop(name)).is_saved:
                stream.save()
