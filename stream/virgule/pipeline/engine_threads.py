"""Running processors' jobs off the event loop, for the worker's partitions and for async sources."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from virgule.core.model import Model, ScoreRequest, Scores
from virgule.features.windows import Window
from virgule.pipeline.processor import Job, Processor
from virgule.pipeline.rounds import Task, advance

_Item = TypeVar("_Item")

_BRIEF_S = 0.005
"""Scoring that is over sooner gains nothing from a thread, which may wait that long for the interpreter."""


@dataclass(slots=True)
class _Submission:
    """One caller's jobs, which pass between the two threads until they are done."""

    task: Task
    done: Future[float] = field(default_factory=Future)
    scores: list[Scores] | None = None
    spent_s: float = 0.0


class EngineThreads:
    """One thread takes the streams' steps, and another runs the model.

    The model needs no interpreter lock, so one caller's steps go on while another's windows are scored, and
    a caller that needs no scores does not wait for them. Whatever is asked of the model while it is busy
    becomes its next batch. A brief batch is scored on the steps' thread, which spares two hand-overs.
    """

    def __init__(self) -> None:
        self._step_thread = ThreadPoolExecutor(1, "virgule-steps")
        self._model_thread = ThreadPoolExecutor(1, "virgule-scores")
        self._to_advance = deque[_Submission]()
        self._to_score = deque[tuple[_Submission, ScoreRequest]]()
        self._scoring: Future[None] | None = None
        self._window_s: dict[Model, float] = {}
        """What a window cost in each model's last batch."""

    async def submit(self, processor: Processor, jobs: Sequence[Job]) -> float:
        """Run the jobs, and return the seconds of work that they took, without those spent waiting.

        It raises `JobCrashed` for one of them, or what the model raised.
        """
        return await self.run(processor.task(jobs)) if jobs else 0.0

    async def run(self, task: Task) -> float:
        """The same for any work that needs a model."""
        self._to_advance.append(submission := _Submission(task))
        submission.done.set_running_or_notify_cancel()  # a caller that is cancelled leaves its jobs to finish
        try:
            await asyncio.sleep(0)  # let the other callers that have just woken join in
        finally:
            self._step_thread.submit(self._advance_waiting)
        return await asyncio.wrap_future(submission.done)

    def score(self, model: Model, windows: Sequence[Window]) -> list[Scores]:
        """Score one batch. A subclass may guard this."""
        return model.score(windows)

    def _advance_waiting(self) -> None:
        asking = []
        for submission in _take_all(self._to_advance):
            started = time.monotonic()
            try:
                request = advance(submission.task, submission.scores)
            except Exception as error:
                submission.done.set_exception(error)
                continue
            submission.spent_s += time.monotonic() - started
            if request:
                asking.append((submission, request))
            else:
                submission.done.set_result(submission.spent_s)
        if not asking:
            return
        self._to_score += asking
        cost_s = sum(len(windows) * self._window_s.get(model, math.inf) for _, (model, windows) in asking)
        if cost_s < _BRIEF_S and self._scoring and self._scoring.done():
            self._score_waiting()
        else:
            self._scoring = self._model_thread.submit(self._score_waiting)

    def _score_waiting(self) -> None:
        batches = defaultdict[Model, list[tuple[_Submission, list[Window]]]](list)
        for submission, (model, windows) in _take_all(self._to_score):
            batches[model].append((submission, windows))
        for model, batch in batches.items():
            try:
                self._score_batch(model, batch)
            except Exception as error:
                for submission, _ in batch:
                    submission.done.set_exception(error)
            else:
                self._to_advance += [submission for submission, _ in batch]
                self._step_thread.submit(self._advance_waiting)

    def _score_batch(self, model: Model, batch: Sequence[tuple[_Submission, list[Window]]]) -> None:
        started, windows = time.monotonic(), [window for _, own in batch for window in own]
        rows = iter(self.score(model, windows))
        window_s = self._window_s[model] = (time.monotonic() - started) / len(windows)
        for submission, own in batch:
            submission.scores = [next(rows) for _ in own]
            submission.spent_s += window_s * len(own)


def _take_all(queue: deque[_Item]) -> list[_Item]:
    """Empty a queue that another thread may be adding to."""
    return [queue.popleft() for _ in range(len(queue))]
