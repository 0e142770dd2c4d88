"""Running past input through the engine, as the worker did but with no clock, so no step is ever skipped."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from virgule.errors import InputError
from virgule.formats.live import Decoder
from virgule.formats.recordings import Entry
from virgule.kafka.history import Aired, Event, Notice, Sent
from virgule.messages import Update
from virgule.pipeline.engine import Engine, Job
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.wire import load_json

_BATCH_EVENTS = 512


class Replayed(NamedTuple):
    update: Update
    cut_short: bool = False
    """The input ended while the stream was open, so these words were committed without what followed."""


class Refused(NamedTuple):
    place: str
    reason: InputError


Outcome = Replayed | Refused | Aired | Notice


def replay(events: Iterable[Event | Entry], setups: StreamConfigs) -> Iterator[list[Outcome]]:
    """Each batch's outcomes. What went on air, and notices, pass through; the warm-up gives no output."""
    remaining, partition = iter(events), _Partition(None, setups)
    while batch := list(islice(remaining, _BATCH_EVENTS)):
        outcomes: list[Outcome] = []
        for event in batch:
            if isinstance(event, Aired | Notice):
                outcomes.append(event)
                continue
            if isinstance(event, Sent) and event.partition != partition.number:
                outcomes += partition.close()
                partition = _Partition(event.partition, setups)
            partition.admit(event)
        yield outcomes + partition.run()
    yield partition.close()


class _Partition:
    """As in the worker, streams of one name in two partitions have nothing to do with each other."""

    def __init__(self, number: int | None, setups: StreamConfigs) -> None:
        self.number = number
        self._setups = setups
        self._engine = Engine(setups)
        self._decoder = Decoder()
        self._jobs: list[Job] = []
        self._warm_until = -1

    def admit(self, event: Sent | Entry) -> None:
        if isinstance(event, Entry):
            at, it = event.line, event.content
            self._jobs.append(Job("", offset=at, error=it) if isinstance(it, InputError) else Job.of(it, at))
            return
        if event.warm_up:
            self._warm_until = event.offset
        try:
            self._jobs += self._decode(event)
        except InputError as error:
            self._jobs.append(Job("", offset=event.offset, error=error))

    def run(self) -> list[Outcome]:
        jobs, self._jobs = self._jobs, []
        self._engine.run([job for job in jobs if not job.error])
        place = "line" if self.number is None else f"partition {self.number} offset"
        outcomes: list[Outcome] = []
        for job in jobs:
            if job.offset > self._warm_until:
                outcomes += (
                    [Refused(f"{place} {job.offset}", job.error)] if job.error else map(Replayed, job.updates)
                )
        return outcomes

    def close(self) -> list[Outcome]:
        outcomes = self.run()
        updates = (update for job in self._engine.run(self._engine.closing_jobs()) for update in job.updates)
        return outcomes + [Replayed(it, cut_short=True) for it in updates if it.offset > self._warm_until]

    def _decode(self, record: Sent) -> list[Job]:
        message = load_json(record.value)
        source = record.source(message)
        format = self._setups.profile_for(source).format
        hypotheses = self._decoder.decode(message, source, format, record.headers)
        return [Job.of(it, record.offset, f"{record.partition}-{record.offset}") for it in hypotheses]
