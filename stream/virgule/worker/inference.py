"""The thread that runs the model. Whatever the partitions hand in while it is busy becomes its next batch."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from virgule.core.config import Model, ScoreRequests, Scores, StreamConfig
from virgule.core.stream import Stream
from virgule.errors import ModelError
from virgule.features.windows import Window
from virgule.messages import Hypothesis, Word
from virgule.pipeline.batching import Task, run_alone, run_together
from virgule.pipeline.engine import Engine, Job, JobCrashed
from virgule.pipeline.processor import log_crash
from virgule.settings import Settings
from virgule.worker.metrics import Metrics

_SMOOTHING_JOBS = 300


def try_out(model: Model) -> None:
    """Restore one word, and raise `ModelError` if the model cannot."""
    trial = Hypothesis([Word("ok")], language=next(iter(model.language_ids)), close=True)
    try:
        run_alone(Stream.open("trial", "0", StreamConfig(model, Settings())).apply(trial, 0))
    except Exception as error:
        cause = " ".join(str(error).split())
        raise ModelError(
            f"the model {model.name} fails on {model.device} ({cause}); check --device"
        ) from None


@dataclass(slots=True)
class _Request:
    engine: Engine
    jobs: Sequence[Job]
    done: asyncio.Future[None]
    crash: JobCrashed | None = None

    def tasks(self) -> Iterator[Task]:
        return map(self._guarded, self.engine.tasks(self.jobs))

    def _guarded(self, steps: ScoreRequests[None]) -> ScoreRequests[None]:
        """One partition's crash must not spoil the others' part of the batch."""
        try:
            yield from steps
        except JobCrashed as crash:
            self.crash = crash


class Inference:
    """Runs all partitions' jobs in shared batches, off the event loop, and measures what they cost."""

    def __init__(self, metrics: Metrics) -> None:
        self.job_cost_s = 0.0
        """What a hypothesis has lately cost when no step was skipped."""
        self.busy_since: float | None = None
        self._metrics = metrics
        self._requests: asyncio.Queue[_Request] = asyncio.Queue()

    async def submit(self, engine: Engine, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        request = _Request(engine, jobs, asyncio.get_running_loop().create_future())
        self._requests.put_nowait(request)
        await asyncio.shield(request.done)
        if request.crash:
            raise request.crash

    async def run(self) -> None:
        """Serve until cancelled. It fails only if the model does."""
        loop = asyncio.get_running_loop()
        thread = ThreadPoolExecutor(1, "virgule-engine")
        try:
            while True:
                requests = [await self._requests.get()]
                await asyncio.sleep(0)  # let the other partitions that have just woken join in
                requests += [self._requests.get_nowait() for _ in range(self._requests.qsize())]
                self.busy_since = started = time.monotonic()
                await loop.run_in_executor(thread, _run, requests)
                self.busy_since = None
                self._account(
                    [job for request in requests for job in request.jobs], time.monotonic() - started
                )
                for request in requests:
                    request.done.set_result(None)
        finally:
            thread.shutdown(wait=False)

    def _account(self, jobs: Sequence[Job], spent_s: float) -> None:
        self._metrics.batch_records.observe(len(jobs))
        self._metrics.inference_seconds.observe(spent_s)
        if all(job.cause != "overload" for job in jobs):
            weight = min(1.0, len(jobs) / _SMOOTHING_JOBS) if self.job_cost_s else 1.0
            self.job_cost_s += weight * (spent_s / len(jobs) - self.job_cost_s)


def _run(requests: Sequence[_Request]) -> None:
    run_together((task for request in requests for task in request.tasks()), _score)  # type: ignore[arg-type]


def _score(model: Model, windows: Sequence[Window]) -> Sequence[Scores | None]:
    """Tell a window that the model cannot take from a model that takes nothing, such as on a lost GPU.

    The first gets no scores, which crashes the step that asked, and so puts its stream in quarantine.
    """
    try:
        return model.score(windows)
    except Exception as error:
        if len(windows) > 1:
            return [_score(model, [window])[0] for window in windows]
        try_out(model)
        log_crash("the model crashed on one window", error)
        return [None]
