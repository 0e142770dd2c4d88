"""A table of open streams, and the jobs that move them on."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from virgule.core.config import StreamConfig
from virgule.core.stream import Step, Stream
from virgule.errors import InputError, ModelError, quoted
from virgule.messages import Cause, Hypothesis, Update
from virgule.pipeline.batching import Task, merged, run_alone

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Job:
    """A hypothesis to apply or, with none, a flush for `cause`. Running it fills in `updates` or `error`."""

    stream: str
    hypothesis: Hypothesis | None = None
    offset: int = 0
    run: str = ""
    """The name for the stream's run, should this job open one."""
    cause: Cause = "input"
    """With `overload`, a hypothesis is taken in without the model, and a job without one catches up."""
    source: str = ""
    """The recogniser that feeds the stream."""
    updates: list[Update] = field(default_factory=list)
    error: InputError | None = None

    @classmethod
    def of(cls, hypothesis: Hypothesis, offset: int, run: str | None = None) -> "Job":
        return cls(hypothesis.stream, hypothesis, offset, str(offset) if run is None else run)


class JobCrashed(Exception):
    """A job met a fault in Virgule itself. The engine's streams are in no state to be used again."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"stream {quoted(job.stream)} crashed at offset {job.offset}")
        self.job = job


class Engine:
    """Opens a stream at its first hypothesis, runs its jobs in order, and forgets it once it has closed."""

    def __init__(
        self, config_for: Callable[[str], StreamConfig], has_room: Callable[[], bool] = lambda: True
    ) -> None:
        self.streams: dict[str, Stream] = {}
        self._config_for = config_for
        self._has_room = has_room

    def run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Run the jobs, with all streams sharing batches. How they are split over calls changes no text."""
        run_alone(self.task(jobs))
        return jobs

    def task(self, jobs: Iterable[Job]) -> Task:
        """The same work as `run`, for a caller that sees to the scoring itself."""
        by_stream = defaultdict(list)
        for job in jobs:
            if not job.error:
                by_stream[job.stream].append(job)
        return merged(self._work_through(own, self._config_for(name)) for name, own in by_stream.items())

    def _work_through(self, jobs: Sequence[Job], config: StreamConfig) -> Task:
        for job in jobs:
            is_new = job.stream not in self.streams
            if is_new and job.hypothesis is None:
                continue
            try:
                stream = self._open(job, config) if is_new else self.streams[job.stream]
                stream.config = config  # the glossary or the house style may have been edited
                job.updates = yield from _step(stream, job)
            except InputError as error:
                job.error = error
                if is_new:
                    self.streams.pop(job.stream, None)
            except ModelError:
                raise
            except Exception as error:
                raise JobCrashed(job) from error
            else:
                if stream.closed:
                    del self.streams[job.stream]
                if job.updates:
                    _warn_if_unmodelled(stream)

    def _open(self, job: Job, config: StreamConfig) -> Stream:
        if not self._has_room():
            raise InputError("too many streams are open; close some, add a worker or raise --max-streams")
        stream = self.streams[job.stream] = Stream.open(job.stream, job.run, config)
        return stream


def _step(stream: Stream, job: Job) -> Step:
    if job.hypothesis is not None:
        return stream.apply(job.hypothesis, job.offset, skip_inference=job.cause == "overload")
    return stream.catch_up() if job.cause == "overload" else stream.flush(job.cause)


def _warn_if_unmodelled(stream: Stream) -> None:
    model = stream.config.model_for(stream.language)
    if stream.language not in model.language_ids and stream.words_heard:
        _warn_once(stream.language, model.name, ", ".join(model.language_ids))


@lru_cache(maxsize=256)
def _warn_once(language: str, model: str, known: str) -> None:
    log.warning("the model %s knows %s only, so words in %r pass through unchanged", model, known, language)
