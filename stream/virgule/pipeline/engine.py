"""A table of open streams, and the jobs that move them on. The pipe, the worker and replay all use it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from virgule.core.config import ScoreRequests, StreamConfig
from virgule.core.stream import Step, Stream
from virgule.errors import InputError, quoted
from virgule.messages import Cause, Hypothesis, Update
from virgule.pipeline.batching import Task, run_together
from virgule.pipeline.languages import warn_if_unmodelled


@dataclass(slots=True)
class Job:
    """A hypothesis to apply or, with none, a flush for `cause`. Running it fills in its outcome."""

    stream: str
    hypothesis: Hypothesis | None = None
    offset: int = 0
    run: str = ""
    """The name for the stream's run, should this job open one."""
    cause: Cause = "input"
    """With `overload`, a hypothesis is hurried, and a job without one catches up."""
    updates: list[Update] = field(default_factory=list)
    error: InputError | None = None

    @classmethod
    def of(cls, hypothesis: Hypothesis, offset: int, run: str | None = None) -> "Job":
        return cls(hypothesis.stream, hypothesis, offset, str(offset) if run is None else run)


class JobCrashed(Exception):
    """A fault in Virgule itself. The engine's streams are in no state to be used again."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"stream {quoted(job.stream)} crashed at offset {job.offset}")
        self.job = job


class Engine:
    def __init__(
        self, setup_for: Callable[[str], StreamConfig], has_room: Callable[[], bool] = lambda: True
    ) -> None:
        self.streams: dict[str, Stream] = {}
        self._setup_for = setup_for
        self._has_room = has_room

    def run(self, jobs: Sequence[Job]) -> Sequence[Job]:
        """Run each stream's jobs in turn. How jobs are shared out over calls makes no difference."""
        run_together(self.tasks(jobs))
        return jobs

    def tasks(self, jobs: Iterable[Job]) -> Iterator[Task]:
        """The same, for a caller that batches several engines' work."""
        by_stream = defaultdict(list)
        for job in jobs:
            by_stream[job.stream].append(job)
        for name, own in by_stream.items():
            setup = self._setup_for(name)
            yield self._work_through(own, setup)

    def closing_jobs(self) -> list[Job]:
        return [Job(name, cause="close") for name in self.streams]

    def _work_through(self, jobs: Sequence[Job], setup: StreamConfig) -> ScoreRequests[None]:
        for job in jobs:
            try:
                job.updates = yield from self._step(job, setup)
            except InputError as error:
                job.error = error
            except Exception as error:
                raise JobCrashed(job) from error

    def _step(self, job: Job, setup: StreamConfig) -> Step:
        stream = self.streams.get(job.stream)
        if stream is None:
            if job.hypothesis is None:
                return []
            if not self._has_room():
                raise InputError("too many streams are open; close some, add a worker or raise --max-streams")
            stream = self.streams[job.stream] = Stream.open(job.stream, job.run, setup)
        stream.config = setup  # the glossary may have been edited
        try:
            if job.hypothesis is not None:
                updates = yield from stream.apply(
                    job.hypothesis, job.offset, skip_inference=job.cause == "overload"
                )
            else:
                updates = yield from (
                    stream.catch_up() if job.cause == "overload" else stream.flush(job.cause)
                )
        finally:
            if stream.closed or stream.offset < 0:  # over, or its first hypothesis was refused
                self.streams.pop(job.stream, None)
        if updates:
            warn_if_unmodelled(stream)
        return updates
