"""The one way from input records to updates and rejections.

The library, the pipe, the worker, replay, whole files and the demo all drive a `Processor`, so the same
records give the same results in each. A batch goes through three stages:

1. `admit` decodes each record into jobs, or rejects it. `overdue` and `closing` give the jobs that flush.
2. The `engine` runs the jobs. Only this stage needs the model, so a driver may run it on another thread.
3. `settle` restarts the timers, and returns the updates and rejections in the order of the jobs.

The processor does no I/O and reads no clock. The driver passes the time in, and so decides what counts as
idle: time spent on a backlog must not.
"""

import logging
import math
import traceback
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from virgule import limits
from virgule.core.config import StreamConfig
from virgule.errors import InputError, ModelError, quoted
from virgule.formats.live import decode
from virgule.messages import Hypothesis, Update
from virgule.pipeline.engine import Engine, Job
from virgule.records import Record, Rejection
from virgule.text.languages import primary_language
from virgule.wire import Json, dump_json

CRASHED = "this record made Virgule fail; the log has the details"

Outcome = Update | Rejection

log = logging.getLogger(__name__)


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
    still loading waits while the others go on. Without it, the engine waits for the bundle.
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
        self.engine = Engine(config_for, has_room)
        self.memories: dict[str, Json] = {}
        """What the decoder remembers of each source, for those of which it remembers anything."""
        self.sources: dict[str, str] = {}
        """The source that feeds each open stream."""
        self._config_for, self._format_for, self._is_loaded = config_for, format_for, is_loaded
        self._partition = partition
        self._run_prefix = "" if partition is None else f"{partition}-"
        self._expire_after_s = expire_after_s
        self._timers: dict[str, _Timer] = {}
        self._held: dict[str, list[Record[Any]]] = {}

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
        return self.settle(self.engine.run(jobs), now)

    def admit(self, records: Iterable[Record[Any]]) -> list[Job]:
        """Decode records into jobs. Those of a source that waits for a bundle are kept for a later call."""
        held, self._held = self._held, {}
        jobs: list[Job] = []
        for queue in (*held.values(), records):
            for record in queue:
                source = _source_of(record)
                if source in self._held:
                    self._held[source].append(record)
                    continue
                try:
                    jobs += self.decode(record)
                except StillLoading:
                    self._held[source] = [record]
        return jobs

    def decode(self, record: Record[Any]) -> list[Job]:
        """Return a job for each of a record's hypotheses, or one with its error, or raise `StillLoading`."""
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
        jobs, run = [], f"{self._run_prefix}{record.offset}"
        for hypothesis in hypotheses:
            jobs.append(Job(hypothesis.stream, hypothesis, record.offset, run, source=source))
            if hypothesis.close:
                self.sources.pop(hypothesis.stream, None)
            else:
                self.sources[hypothesis.stream] = source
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
        return [Job(name, cause="close") for name in self.engine.streams]

    def settle(self, jobs: Sequence[Job], now: float = 0.0) -> list[Outcome]:
        """Take note of jobs that the engine has run, and return what came of them."""
        outcomes: list[Outcome] = []
        fed: dict[str, str] = {}
        for job in jobs:
            outcomes += [Rejection(job.offset, str(job.error), self._partition)] if job.error else job.updates
            if job.stream and job.cause != "idle":
                fed[job.stream] = job.source or fed.get(job.stream) or self.sources.get(job.stream, "")
        for name, source in fed.items():
            self.watch(name, source, now)
        return outcomes

    def watch(self, name: str, source: str, now: float) -> None:
        """Restart the timer of a stream that has had input or has been restored, or drop it if it is over."""
        stream = self.engine.streams.get(name)
        if stream is None:
            self.sources.pop(name, None)
            self._timers.pop(name, None)
            return
        self.sources[name] = source
        progress, timer = stream.progress, self._timers.get(name)
        flush_at = now + stream.config.preset.max_wait_s if stream.has_pending else math.inf
        # Heartbeats that move neither the audio clock nor a word must not put the flush off for ever.
        if timer and timer.progress == progress:
            flush_at = timer.flush_at
        self._timers[name] = _Timer(progress, flush_at, now + self._expire_after_s)

    def _hypotheses(self, record: Record[Any], source: str) -> list[Hypothesis]:
        """Decode a record. The source's memory changes only once nothing more can be wrong with it."""
        if isinstance(record.content, InputError):
            raise record.content
        memory = dict(self.memories.get(source, ()))
        hypotheses = decode(record.content, source, memory, self._format_for(source), record.headers)
        if memory and len(dump_json(memory)) > limits.DECODER_BYTES:
            raise InputError(
                f"the recogniser has left over {limits.DECODER_BYTES} bytes unfinished; send a final"
            )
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
        stream = self.engine.streams.get(name)
        languages = stream.languages_for(hypothesis) if stream else {self._config_for(name).settings.language}
        if hypothesis and hypothesis.language:  # the jobs behind this one may rely on it without naming it
            languages.add(primary_language(hypothesis.language))
        return all(self._is_loaded(name, language) for language in languages)

    def _can_flush(self, name: str) -> bool:
        """A stream that was restored from a checkpoint may be in a language whose bundle is not loaded."""
        try:
            return self._has_models(name, None)
        except ModelError:
            return False


def _source_of(record: Record[Any]) -> str:
    return record.source or (record.content.stream if isinstance(record.content, Hypothesis) else "")


def log_crash(what: str, error: BaseException) -> None:
    """Say where it happened, but leave out the exception's message, which may quote the transcript."""
    log.error("%s with %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
