"""The worker's engine threads, which measure their batches and tell a bad window from a lost model."""

import time
from collections.abc import Sequence

from virgule.core.config import StreamConfig
from virgule.core.model import Model, Scores
from virgule.errors import ModelError
from virgule.features.windows import Window
from virgule.messages import Hypothesis, Word
from virgule.pipeline.engine_threads import EngineThreads
from virgule.pipeline.processor import Job, Processor, log_crash
from virgule.records import Record
from virgule.settings import Settings
from virgule.worker.backlog import LONGEST_TURN_RECORDS, TURN_RECORDS
from virgule.worker.metrics import Metrics

_SMOOTHING_JOBS = 300
_TURN_S = 0.005


def try_out(model: Model) -> None:
    """Restore one word, and raise `ModelError` if the model cannot."""
    trial = Hypothesis([Word("ok")], language=next(iter(model.language_ids)), close=True)
    try:
        Processor(lambda _: StreamConfig(lambda _: model, Settings())).process([Record(0, trial)])
    except Exception as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ModelError(
            f"the model {model.name} fails on {model.device} ({cause}); check --device"
        ) from None


class Inference(EngineThreads):
    """Runs all partitions' jobs in shared batches, and measures what they cost."""

    def __init__(self, metrics: Metrics) -> None:
        super().__init__()
        self.job_cost_s = 0.0
        """What a hypothesis has lately cost when no step was skipped."""
        self._metrics = metrics
        self._started_at: dict[Processor, float] = {}

    @property
    def busy_s(self) -> float:
        """How long ago the oldest unfinished batch was submitted."""
        now = time.monotonic()
        return now - min(self._started_at.values(), default=now)

    def turn_records(self) -> int:
        """The cheaper a record, the more that a source may take before it holds the others up."""
        affordable = int(_TURN_S / self.job_cost_s) if self.job_cost_s else 0
        return min(max(TURN_RECORDS, affordable), LONGEST_TURN_RECORDS)

    async def submit(self, processor: Processor, jobs: Sequence[Job]) -> float:
        if not jobs:
            return 0.0
        self._started_at[processor] = time.monotonic()
        try:
            spent_s = await super().submit(processor, jobs)
        finally:
            del self._started_at[processor]
        self._metrics.batch_records.observe(len(jobs))
        self._metrics.inference_seconds.observe(spent_s)
        if all(job.cause != "overload" for job in jobs):
            weight = min(1.0, len(jobs) / _SMOOTHING_JOBS) if self.job_cost_s else 1.0
            self.job_cost_s += weight * (spent_s / len(jobs) - self.job_cost_s)
        return spent_s

    def score(self, model: Model, windows: Sequence[Window]) -> list[Scores]:
        """Tell a window that the model cannot take from a model that takes nothing, such as on a lost GPU.

        The first gets no scores, which crashes the step that asked, and so puts its stream in quarantine.
        """
        try:
            return model.score(windows)
        except Exception as error:
            if len(windows) > 1:
                return [self.score(model, [window])[0] for window in windows]
            try_out(model)
            log_crash("the model crashed on one window", error)
            return [None]  # type: ignore[list-item]
