"""The worker's engine thread, which measures its batches and tells a bad window from a lost model."""

import time
from collections.abc import Iterable, Sequence

from virgule.core.config import Model, Scores, StreamConfig
from virgule.core.stream import Stream
from virgule.errors import ModelError
from virgule.features.windows import Window
from virgule.messages import Hypothesis, Word
from virgule.pipeline.batching import Task, run_alone, run_together
from virgule.pipeline.engine import EngineThread, Job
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


class Inference(EngineThread):
    """Runs all partitions' jobs in shared batches, and measures what they cost."""

    def __init__(self, metrics: Metrics) -> None:
        super().__init__()
        self.job_cost_s = 0.0
        """What a hypothesis has lately cost when no step was skipped."""
        self.busy_since: float | None = None
        self._metrics = metrics

    def run_batch(self, tasks: Iterable[Task], jobs: Sequence[Job]) -> None:
        self.busy_since = started = time.monotonic()
        run_together(tasks, _score)  # type: ignore[arg-type]
        self.busy_since, spent_s = None, time.monotonic() - started
        self._metrics.batch_records.observe(len(jobs))
        self._metrics.inference_seconds.observe(spent_s)
        if all(job.cause != "overload" for job in jobs):
            weight = min(1.0, len(jobs) / _SMOOTHING_JOBS) if self.job_cost_s else 1.0
            self.job_cost_s += weight * (spent_s / len(jobs) - self.job_cost_s)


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
