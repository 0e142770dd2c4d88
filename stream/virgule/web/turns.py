"""Sharing the model and the interpreter between live streams and long files, so that no file holds one up."""

import asyncio
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from virgule.core.model import Model, ScoreRequest, Scores
from virgule.errors import ModelError
from virgule.features.windows import Window
from virgule.pipeline.engine_threads import EngineThreads
from virgule.pipeline.rounds import Task, advance

_SLICE_S = 0.002
_MOST_SLICES_ASIDE = 10


@contextmanager
def standing_aside() -> Iterator[None]:
    """Let this thread run Python only in short slices, with longer waits between them the busier others are.

    Python has no priorities for threads, and a recogniser's long answer is read in one call of a second or
    more. A profiler's hook is the one place that every reader and writer passes through.
    """
    slice_end = 0.0

    def stand_aside(*_: object) -> None:
        nonlocal slice_end
        if time.monotonic() > slice_end:
            for _slice in range(_MOST_SLICES_ASIDE):
                used_s = time.process_time()
                time.sleep(_SLICE_S)
                if time.process_time() - used_s < _SLICE_S / 2:
                    break
            slice_end = time.monotonic() + _SLICE_S

    sys.setprofile(stand_aside)
    try:
        yield
    finally:
        sys.setprofile(None)


class Turns(EngineThreads):
    """A request for more than `size` windows is scored in turns, and a batch holds one such turn at most."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self._turn = size, asyncio.Lock()
        self.is_closed = False
        """The event loop is ending, so a thread that asked it for scores would wait for ever."""

    async def run(self, task: Task) -> float:
        large: list[ScoreRequest] = []

        def until_large(scores: list[Scores] | None) -> Task:
            while request := advance(task, scores):
                if len(request.windows) > self.size:
                    large.append(request)
                    return
                scores = yield request

        spent_s = await super().run(until_large(None))
        while large:
            spent_s += await super().run(until_large(await self.scores(*large.pop())))
        return spent_s

    async def scores(self, model: Model, windows: Sequence[Window]) -> list[Scores]:
        scores: list[Scores] = []

        def turn() -> Task:
            scores.extend((yield ScoreRequest(model, list(windows[len(scores) :][: self.size]))))

        if 0 < len(windows) <= self.size:
            await super().run(turn())
        while len(scores) < len(windows):
            async with self._turn:
                started = time.monotonic()
                spent_s = await super().run(turn())
                # The rest of the time went on others' work. The busier they are, the longer we stand aside.
                await asyncio.sleep(time.monotonic() - started - spent_s)
        return scores


class ModelInTurns:
    """A model for work on a thread of its own, whose windows join the shared batches."""

    def __init__(self, model: Model, turns: Turns, loop: asyncio.AbstractEventLoop) -> None:
        self._model, self._turns, self._loop = model, turns, loop
        self._alone = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        if self._turns.is_closed:
            raise ModelError("the service is stopping")
        # Joining a batch takes five hand-overs between threads, so one short request at a time goes alone.
        if len(windows) <= self._turns.size and self._alone.acquire(blocking=False):
            try:
                return self._model.score(windows)
            finally:
                self._alone.release()
        return asyncio.run_coroutine_threadsafe(self._turns.scores(self._model, windows), self._loop).result()
