"""The one way from input records to updates and rejections.

The library, the pipe, the worker, replay, whole files and the demo all drive a `Processor`, so the same
records give the same results in each. A batch goes through three stages:

1. `admit` decodes each record into jobs, or rejects it. `overdue` and `closing` give the jobs that flush.
2. `task` takes the jobs' steps. Only this stage needs the model, so a driver may run it on another thread.
3. `settle` restarts the timers, and returns the updates and rejections in the order of the jobs.

The processor itself does no I/O and reads no clock, though its callbacks may load a bundle. The driver passes
the time in, and so decides what counts as idle: time spent on a backlog must not.
"""

import logging
import math
import traceback
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

from msgspec import Struct, structs

from virgule.core.choices import Requests
from virgule.core.config import StreamConfig
from virgule.core.stream import Stream
from virgule.errors import InputError, ModelError, quoted
from virgule.formats.live import decode
from virgule.messages import Cause, Hypothesis, Update
from virgule.pipeline.rounds import Task, finish, in_rounds
from virgule.records import Record, Rejection
from virgule.text.languages import primary_language
from virgule.wire import Json, PlainHypothesis

CRASHED = "this record made Virgule fail; the log has the details"

Outcome = Update | Rejection

log = logging.getLogger(__name__)


class Job(Struct):
    """A hypothesis to apply or, with none, a flush for `cause`. Running it fills in `updates` or `error`."""

    stream: str
    hypothesis: Hypothesis | None = None
    offset: int = 0
    run: str = ""
    """The name for the stream's run, should this job open one. By default it is made from the offset."""
    cause: Cause = "input"
    """With `overload`, a hypothesis is taken in without the model, and a job without one catches up."""
    source: str = ""
    """The recogniser that feeds the stream."""
    updates: Sequence[Update] = ()
    error: InputError | None = None


class JobCrashed(Exception):
    """A job met a fault in Virgule itself. The processor's streams are in no state to be used again."""

    def __init__(self, job: Job) -> None:
        super().__init__(f"stream {quoted(job.stream)} crashed at offset {job.offset}")
        self.job = job


class StillLoading(Exception):
    """A record needs a bundle that is being loaded. Nothing has changed, and it must be offered again."""


@dataclass(slots=True)
class _Timer:
    """A stream's deadlines: to be flushed if its input stops, and to be closed if it was abandoned."""

    progress: tuple[float, int]
    flush_at: float
    expire_at: float


class Processor:
    """Holds the open streams of one input, with their decoders' memories and their timers.

    `config_for` gives a stream's settings and models, and `format_for` a source's format, or `None` to
    detect it. A live driver also gives `is_loaded(stream, language)`, so that a source whose bundle is
    still loading waits while the others go on. Without it, the step waits for the bundle.
    """

    def __init__(
        self,
        config_for: Callable[[str], StreamConfig],
        format_for: Callable[[str], str | None] = lambda source: None,
        is_loaded: Callable[[str, str], bool] | None = None,
        *,
        partition: int | None = None,
        has_room: Callable[[], bool] = lambda: True,
        expire_after_s: float = math.inf,
    ) -> None:
        self.streams: dict[str, Stream] = {}
        self.memories: dict[str, Json] = {}
        """What the decoder remembers of each source, for those of which it remembers anything."""
        self.sources: dict[str, str] = {}
        """The source that feeds each open stream."""
        self._config_for, self._format_for, self._is_loaded = config_for, format_for, is_loaded
        self._partition, self._has_room = partition, has_room
        self._run_prefix = "" if partition is None else f"{partition}-"
        self._expire_after_s = expire_after_s
        self._timers: dict[str, _Timer] = {}
        self._held: dict[str, list[Record[Any]]] = {}
        self._loaded_tags: dict[str, str | None] = {}
        """For each open stream, a language tag with which all the bundles that it needs are loaded."""

    @property
    def held_records(self) -> int:
        """The number of records that `admit` is keeping until their bundle has loaded."""
        return sum(map(len, self._held.values()))

    @property
    def next_deadline(self) -> float:
        return min(
            (min(timer.flush_at, timer.expire_at) for timer in self._timers.values()), default=math.inf
        )

    def process(self, records: Iterable[Record[Any]], now: float = 0.0) -> list[Outcome]:
        """Take the records through all three stages."""
        return self.run(self.admit(records), now)

    def run(self, jobs: Sequence[Job], now: float = 0.0) -> list[Outcome]:
        finish(self.task(jobs))
        return self.settle(jobs, now)

    def task(self, jobs: Iterable[Job]) -> Task:
        """The jobs' steps, for a caller that sees to the scoring. How jobs are batched changes no text."""
        by_stream: defaultdict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            if not job.error:
                by_stream[job.stream].append(job)
        return in_rounds([self._work_through(name, own) for name, own in by_stream.items()])

    def restore(self, stream: Stream, source: str, now: float = 0.0) -> None:
        """Take up a stream that was saved."""
        self.streams[stream.name] = stream.configure(self._config_for(stream.name))
        self._watch(stream.name, source, now)

    def admit(self, records: Iterable[Record[Any]]) -> list[Job]:
        """Decode records into jobs. Those of a source that waits for a bundle are kept for a later call."""
        held, self._held = self._held, {}
        jobs: list[Job] = []
        for queue in (*held.values(), records):
            for record in queue:
                if self._held and (source := _source_of(record)) in self._held:
                    self._held[source].append(record)
                    continue
                try:
                    jobs += self.decode(record)
                except StillLoading:
                    self._held[_source_of(record)] = [record]
        return jobs

    def decode(self, record: Record[Any]) -> list[Job]:
        """Return a job for each of a record's hypotheses, or one with its error, or raise `StillLoading`."""
        offset, content, source, _ = record
        if (
            type(content) is PlainHypothesis
            and self._loaded_tags.get(source, "") == content.language
            and self.sources.get(source) == source
            and not (content.close or source in self.memories)
        ):  # as nearly all are: the next hypothesis of an open stream
            return [Job(source, cast(Hypothesis, content), offset, "", "input", source)]
        source = _source_of(record)
        try:
            hypotheses = self._hypotheses(record, source)
        except (InputError, ModelError) as error:
            return [Job("", offset=record.offset, error=InputError(str(error)))]
        except StillLoading:
            raise
        except Exception as error:
            log_crash(f"decoding crashed at {Rejection(record.offset, '', self._partition).place}", error)
            return [Job("", offset=record.offset, error=InputError(CRASHED))]
        jobs = []
        for hypothesis in hypotheses:
            jobs.append(Job(hypothesis.stream, hypothesis, offset, source=source))
            if hypothesis.close:
                self.sources.pop(hypothesis.stream, None)
                self._loaded_tags.pop(hypothesis.stream, None)
            else:
                self.sources[hypothesis.stream] = source
                self._loaded_tags[hypothesis.stream] = hypothesis.language
        return jobs

    def overdue(self, now: float, busy_sources: Container[str] = ()) -> list[Job]:
        """Return the flushes whose deadlines have passed, except for sources that have input waiting."""
        jobs = []
        for name, timer in self._timers.items():
            if timer.flush_at > now and timer.expire_at > now:
                continue
            source = self.sources.get(name)
            if source is None or source in busy_sources or source in self._held or not self._can_flush(name):
                continue
            jobs.append(Job(name, cause="expired" if timer.expire_at <= now else "idle", source=source))
            timer.flush_at = math.inf
        return jobs

    def closing(self) -> list[Job]:
        """Return the jobs that close every open stream, for the end of the input."""
        return [Job(name, cause="close") for name in self.streams]

    def settle(self, jobs: Sequence[Job], now: float = 0.0) -> list[Outcome]:
        """Take note of jobs that have been run, and return what came of them."""
        outcomes: list[Outcome] = []
        fed: dict[str, str] = {}
        for job in jobs:
            outcomes += [Rejection(job.offset, str(job.error), self._partition)] if job.error else job.updates
            if job.source and job.cause != "idle":
                fed[job.stream] = job.source
            elif job.stream and job.cause != "idle":
                fed.setdefault(job.stream, self.sources.get(job.stream, ""))
        for name, source in fed.items():
            self._watch(name, source, now)
        return outcomes

    def _work_through(self, name: str, jobs: Sequence[Job]) -> Requests[None]:
        config, stream = self._config_for(name), self.streams.get(name)
        if stream and stream.config is not config:  # the glossary or the house style has been edited
            stream.configure(config)
        for job in jobs:
            hypothesis, is_overloaded = job.hypothesis, job.cause == "overload"
            if stream is None and hypothesis is None:
                continue
            try:
                if hypothesis is None:
                    assert stream
                    job.updates = yield from stream.catch_up() if is_overloaded else stream.flush(job.cause)
                elif stream is None:
                    opened = self._open(job, config)
                    job.updates = yield from opened.apply(
                        hypothesis, job.offset, skip_inference=is_overloaded
                    )
                    stream = opened
                elif not stream.pass_time(hypothesis, job.offset):
                    job.updates = yield from stream.apply(
                        hypothesis, job.offset, skip_inference=is_overloaded
                    )
            except InputError as error:
                job.error = error
                if stream is None:
                    self.streams.pop(name, None)
            except ModelError:
                raise
            except Exception as error:
                raise JobCrashed(job) from error
            if stream and stream.closed:
                _warn_if_unmodelled(self.streams.pop(name))
                stream = None
        if stream:
            _warn_if_unmodelled(stream)

    def _open(self, job: Job, config: StreamConfig) -> Stream:
        if not self._has_room():
            raise InputError("too many streams are open; close some, add a worker or raise --max-streams")
        run = job.run or f"{self._run_prefix}{job.offset}"
        stream = self.streams[job.stream] = Stream.open(job.stream, run, config)
        return stream

    def _watch(self, name: str, source: str, now: float) -> None:
        """Restart the timer of a stream that has had input or has been restored, or drop it if it is over."""
        stream = self.streams.get(name)
        if stream is None:
            for table in (self.sources, self._timers, self._loaded_tags):
                table.pop(name, None)
            return
        self.sources[name] = source
        progress, timer = (stream.clock.time, stream.seq), self._timers.get(name)
        flush_at = now + stream.config.preset.max_wait_s if stream.tape.pending else math.inf
        # Heartbeats that move neither the audio clock nor a word must not put the flush off for ever.
        if timer and timer.progress == progress:
            flush_at = timer.flush_at
        self._timers[name] = _Timer(progress, flush_at, now + self._expire_after_s)

    def _hypotheses(self, record: Record[Any], source: str) -> list[Hypothesis]:
        """Decode a record. The source's memory changes only once nothing more can be wrong with it."""
        if isinstance(record.content, InputError):
            raise record.content
        memory = dict(self.memories.get(source, ()))
        content = record.content
        if isinstance(content, PlainHypothesis):
            content = Hypothesis(**structs.asdict(content))
        hypotheses = decode(content, source, memory, self._format_for(source), record.headers)
        for hypothesis in hypotheses:
            # Sources get ahead of each other, so two that fed one stream could change the order of its words.
            if (owner := self.sources.get(hypothesis.stream, source)) != source:
                stream = quoted(hypothesis.stream)
                raise InputError(f"{quoted(owner)} already feeds the stream {stream}; rename one")
            if not self._has_models(hypothesis.stream, hypothesis):
                raise StillLoading
        if memory:
            self.memories[source] = memory
        else:
            self.memories.pop(source, None)
        return hypotheses

    def _has_models(self, name: str, hypothesis: Hypothesis | None) -> bool:
        if self._is_loaded is None:
            return True
        stream = self.streams.get(name)
        languages = (
            {stream.language, stream.next_language} if stream else {self._config_for(name).settings.language}
        )
        if hypothesis and hypothesis.language:  # the jobs behind this one may rely on it without naming it
            languages.add(primary_language(hypothesis.language))
        return all(self._is_loaded(name, language) for language in languages)

    def _can_flush(self, name: str) -> bool:
        """A stream that was restored from a checkpoint may be in a language whose bundle is not loaded."""
        try:
            return self._has_models(name, None)
        except ModelError:
            return False


def _warn_if_unmodelled(stream: Stream) -> None:
    if stream.seq and stream.tape.received:
        model = stream.config.stages_for(stream.language).policy.model
        if stream.language not in model.language_ids:
            _warn_once(stream.language, model.name, ", ".join(model.language_ids))


@lru_cache(maxsize=256)
def _warn_once(language: str, model: str, known: str) -> None:
    log.warning("the model %s knows %s only, so words in %r pass through unchanged", model, known, language)


def _source_of(record: Record[Any]) -> str:
    return record.source or (record.content.stream if isinstance(record.content, Hypothesis) else "")


def log_crash(what: str, error: BaseException) -> None:
    """Say where it happened, but leave out the exception's message, which may quote the transcript."""
    log.error("%s with %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
