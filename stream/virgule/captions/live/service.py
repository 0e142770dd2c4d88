"""Many streams' updates to their channels.

Each batch goes through these steps, with nothing awaited in between:

1. Its updates are applied, and the outputs take the cues that come of them.
2. A channel that has new cues saves its state, which holds them, and then publishes them.
3. Once a second the other channels are saved, and after them the positions in the topic.

So a crash replays updates that a saved channel knows for repeats, and publishes the same cues again in the
same place.
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from fnmatch import fnmatchcase

from virgule.captions.live.batch import TICK_S, UpdateBatch
from virgule.captions.live.files import StandardOutput
from virgule.captions.live.posting import Poster
from virgule.captions.live.store import StateStore
from virgule.captions.live.stream import STATE_PREFIX, CaptionOptions, LiveStream, LiveStreamState, state_name
from virgule.errors import quoted
from virgule.messages import Update

log = logging.getLogger(__name__)

_POSITIONS = "positions"
_CHECKPOINT_S = 1
_REPORT_S = 60
_DRAIN_S = 20
_STOP_S = 2


class CaptionService:
    def __init__(
        self, options: CaptionOptions, store: StateStore | None, show: Callable[[Update], None] | None = None
    ) -> None:
        self._options, self._store, self._show = options, store, show
        self._channels: dict[str, LiveStream] = {}
        self._posting: dict[Poster, asyncio.Task[None]] = {}
        self._stdout = (
            StandardOutput(options.formats[0], options.profile)
            if options.formats and not options.out
            else None
        )
        self._stdout_stream: str | None = None
        self._checkpoint_at = self._reported_at = time.monotonic()
        self._stop_at: float | None = None
        self._stopped = asyncio.Event()
        self._repeats = 0
        self.positions: Mapping[str, int] = (store and store.load(_POSITIONS, dict[str, int])) or {}
        self._saved_positions: Mapping[str, int] = self.positions
        self.failed = False
        """Some words did not reach an output."""

    def stop(self, *, grace: bool) -> None:
        """With `grace`, read on for a moment: Ctrl-C also makes the command before us send its last words."""
        self._stop_at = self._stop_at or time.monotonic() + _STOP_S * grace
        asyncio.get_running_loop().call_later(_STOP_S * grace, self._stopped.set)

    async def run(self, batches: AsyncGenerator[UpdateBatch, None]) -> None:
        self._resume()
        reading, stopping = (
            asyncio.create_task(self._read(batches)),
            asyncio.create_task(self._stopped.wait()),
        )
        try:
            await asyncio.wait([reading, stopping], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
            else:
                reading.cancel()
            self._finish(is_over=reading.done())
            await self._drain()
        finally:
            tasks = [reading, stopping, *self._posting.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _resume(self, *, closed_too: bool = False) -> None:
        for name in self._store.names(STATE_PREFIX) if self._store else ():
            state = self._store and self._store.load(name, LiveStreamState)
            if state and self._is_wanted(state.stream) and state.stream not in self._channels:
                self._open(state).publish()
                if not closed_too:
                    self._drop_if_over(state.stream)

    async def _read(self, batches: AsyncGenerator[UpdateBatch, None]) -> None:
        async with aclosing(batches):
            async for batch in batches:
                self._apply(batch)

    def _apply(self, batch: UpdateBatch) -> None:
        if batch.loss:
            log.error("%s", batch.loss)
            self.failed = True
        if batch.is_new_topic:
            self._forget_runs()
        for update, wall, _ in batch.arrivals:
            if not self._is_wanted(update.stream):
                continue
            if self._show:
                self._show(update)
            if channel := self._channel(update.stream):
                self._repeats += not channel.push(update, wall)
        now = time.time()
        for channel in self._channels.values():
            if batch.is_current:
                channel.tick(now)
            channel.publish()
        is_first = batch.positions and batch.positions.keys() - self.positions.keys()
        self.positions = batch.positions or self.positions
        if is_first or time.monotonic() - self._checkpoint_at >= _CHECKPOINT_S:
            self._checkpoint()

    def _forget_runs(self) -> None:
        self._resume(closed_too=True)
        for channel in self._channels.values():
            channel.forget_runs()

    def _checkpoint(self) -> None:
        self._checkpoint_at = time.monotonic()
        for stream, channel in list(self._channels.items()):
            channel.save()
            self._drop_if_over(stream)
        if self._store and self.positions != self._saved_positions:
            self._store.save(_POSITIONS, self.positions)
            self._saved_positions = self.positions
        if self._checkpoint_at - self._reported_at >= _REPORT_S:
            self._reported_at = self._checkpoint_at
            for channel in self._channels.values():
                channel.report()
        for task in self._posting.values():
            if task.done():
                task.result()  # it ends only by failing to save

    def _finish(self, *, is_over: bool) -> None:
        """After a signal the streams go on without us, so their playlists stay open."""
        for channel in self._channels.values():
            channel.end() if is_over else channel.flush()
            channel.publish()
        self._checkpoint()
        if self._stdout:
            self._stdout.close()
        for endpoint in self._options.endpoints:
            if endpoint.stream not in self._channels:
                log.warning("%s got nothing: there was no stream %s", endpoint.name, quoted(endpoint.stream))
        if self._repeats and self._store and not self.positions:
            log.warning(
                "%d updates are in %s already; name another --out to caption them again",
                self._repeats,
                self._options.out,
            )

    async def _drain(self) -> None:
        """Wait for the endpoints, as long as they make progress."""
        waiting, moved_at = 0, time.monotonic()
        while left := sum(poster.waiting for poster in self._posting):
            if left != waiting:
                waiting, moved_at = left, time.monotonic()
            if time.monotonic() > (self._stop_at + _STOP_S if self._stop_at else moved_at + _DRAIN_S):
                break
            await asyncio.sleep(TICK_S)
        for poster in self._posting:
            if poster.waiting:
                fate = "a restart will send them" if self._store else "with --out, a restart would send them"
                log.warning("%s: %d captions were not delivered; %s", poster.name, poster.waiting, fate)
                self.failed = True

    def _is_wanted(self, stream: str) -> bool:
        patterns = self._options.patterns
        return not patterns or any(stream == it or fnmatchcase(stream, it) for it in patterns)

    def _channel(self, stream: str) -> LiveStream | None:
        """None if no output takes that stream."""
        if stream in self._channels:
            return self._channels[stream]
        if self._store:
            return self._open(
                self._store.load(state_name(stream), LiveStreamState) or LiveStreamState(stream)
            )
        if self._stdout and self._stdout_stream is None:
            self._stdout_stream = stream
        elif self._stdout and not self.failed:
            log.warning(
                "standard output has stream %s, so %s and any others are left out; use --out or --stream",
                *map(quoted, (self._stdout_stream, stream)),
            )
            self.failed = True
        is_taken = stream == self._stdout_stream or any(it.stream == stream for it in self._options.endpoints)
        return self._open(LiveStreamState(stream)) if is_taken else None

    def _open(self, state: LiveStreamState) -> LiveStream:
        extra = [self._stdout] if self._stdout and state.stream == self._stdout_stream else []
        channel = self._channels[state.stream] = LiveStream(state, self._options, self._store, extra)
        self._posting |= {poster: asyncio.create_task(poster.run()) for poster in channel.posters}
        return channel

    def _drop_if_over(self, stream: str) -> None:
        """A closed stream needs no memory, since the store has all that a later run of it will need."""
        channel = self._channels[stream]
        if self._store and channel.is_over and not channel.posters:
            channel.save()
            del self._channels[stream]
