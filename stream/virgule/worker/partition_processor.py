"""One input partition's books: records become jobs, and their outcome the journal's next entry. No I/O."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from virgule.core.config import StreamConfig
from virgule.core.stream import Stream
from virgule.errors import InputError, quoted
from virgule.formats.live import decode, source_of
from virgule.kafka.transactions import Entry
from virgule.messages import Update
from virgule.pipeline.engine import Engine, Job
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.pipeline.timers import Timers
from virgule.wire import dump_json, load_json, update_to_json
from virgule.worker import records
from virgule.worker.backlog import Backlog, Turn
from virgule.worker.quarantine import CRASHED, Quarantine, log_crash, without_model
from virgule.worker.records import Checkpoints, Record, Source

MEMORY_BYTES = 512 << 10
"""What a decoder may remember of one source."""

MAX_IDLE_SOURCES = 10_000


@dataclass(frozen=True, slots=True)
class Rules:
    setups: StreamConfigs
    expire_after_s: float
    has_room: Callable[[], bool]
    """Whether another stream may open."""
    is_late: Callable[[Record], bool]


@dataclass(slots=True)
class Batch:
    jobs: list[Job] = field(default_factory=list)
    records: dict[int, Record] = field(default_factory=dict)
    rejected: dict[int, InputError] = field(default_factory=dict)
    """By offset."""
    position: int = 0
    """The oldest record that it leaves waiting."""


class PartitionProcessor:
    """Its times are seconds since it was restored, by whatever clock the caller keeps."""

    def __init__(
        self, topic: str, number: int, rules: Rules, saved: Checkpoints, quarantine: Quarantine
    ) -> None:
        self.engine = Engine(self._setup_for, rules.has_room)
        self.backlog = Backlog(saved.position or 0, {name: it.offset for name, it in saved.sources.items()})
        self._topic, self._number = topic, number
        self._rules = rules
        self._poisoned, self._unmodelled = set(quarantine.poisoned), dict(quarantine.unmodelled)
        self._timers = Timers(self.engine, rules.expire_after_s)
        self._sources = saved.sources
        self._source_of: dict[str, str] = {}
        self._changed_sources: set[str] = set()
        self._changed_streams: set[str] = set()
        self._entry = Entry(state=[(key, None) for key in saved.unusable])

        for stream, (source, state) in saved.streams.items():
            self._sources.setdefault(source, Source())
            self._source_of[stream] = source
            self.engine.streams[stream] = Stream(state, rules.setups(stream))
        for stream in quarantine.abandoned & self.engine.streams.keys():
            del self.engine.streams[stream], self._source_of[stream]
            self._changed_streams.add(stream)
        self._idle_since = dict.fromkeys(self._sources.keys() - self._source_of.values(), 0.0)
        """Sources with no stream open, oldest first. A session may be announced long before its words."""
        self._timers.restart(self.engine.streams, 0.0)

    @property
    def has_output(self) -> bool:
        return bool(self._entry.updates or self._entry.rejected)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed_sources or self._changed_streams)

    def take_batch(self, read_until: float) -> Batch:
        """A turn for each source, and the flushes whose time had come by `read_until`."""
        waiting = self.backlog.waiting_sources
        busy = [stream for stream, source in self._source_of.items() if source in waiting]
        batch = Batch(jobs=self._timers.due(read_until, busy))
        self._forget_idle_sources(read_until)
        for turn in self.backlog.take_turns(self._is_late):
            self._add_turn(batch, turn)
        batch.position = self.backlog.position
        for stream, until in self._unmodelled.items():
            if until < batch.position and stream in self._source_of:
                batch.jobs.append(Job(stream, cause="break"))
        return batch

    def settle(self, batch: Batch, now: float) -> Sequence[Update]:
        """Book a batch that the engine has run, and return its updates."""
        updates = [update for job in batch.jobs for update in job.updates]
        self._entry.updates += [(it.stream.encode(), dump_json(update_to_json(it))) for it in updates]
        batch.rejected |= {job.offset: job.error for job in batch.jobs if job.error}
        for offset, error in sorted(batch.rejected.items()):
            record = batch.records[offset]
            rejection = records.dump_rejection(record, self._topic, self._number, str(error))
            self._entry.rejected.append((record.key and record.key[: records.QUOTED_KEY_BYTES], rejection))

        self._timers.restart({job.stream for job in batch.jobs if job.cause != "idle"}, now)
        for stream in [it for it, until in self._unmodelled.items() if until < batch.position]:
            del self._unmodelled[stream]
        streams = {job.stream for job in batch.jobs}
        self._changed_streams |= streams
        expired = {self._source_of[job.stream] for job in batch.jobs if job.cause == "expired"}
        ended = {self._source_of.pop(stream) for stream in streams - self.engine.streams.keys()}
        for name in (ended | self._changed_sources).difference(self._source_of.values()):
            self._idle_since.setdefault(name, now)
            if name in expired:
                self._sources[name].memory.clear()
        return updates

    def close_entry(self) -> Entry:
        """Everything since the last entry, with the checkpoints and position that agree with it."""
        entry, self._entry = self._entry, Entry()
        position = self.backlog.position
        # Until the position has passed a source's records, only its checkpoint says that they are applied.
        for name in [it for it in self._idle_since if not self._sources[it].memory]:
            if self._sources[name].offset < position:
                del self._sources[name], self._idle_since[name]
                self._changed_sources.add(name)
        for name in sorted(self._changed_sources):
            source = self._sources.get(name)
            entry.state.append((records.source_key(name), records.dump_source(source) if source else None))
        for name in sorted(self._changed_streams):
            entry.state.append((records.stream_key(name), self._checkpoint_of(name)))
        entry.state.append((records.POSITION_KEY, records.dump_position(position)))
        self._changed_sources.clear()
        self._changed_streams.clear()
        return entry

    def _checkpoint_of(self, name: str) -> bytes | None:
        stream = self.engine.streams.get(name)
        try:
            return records.dump_stream(self._source_of[name], stream.state) if stream else None
        except Exception as error:  # going back would only lead here again, and its captions can go on
            log_crash(f"partition {self._number}: saving the stream {quoted(name)} crashed", error)
            return None

    def _setup_for(self, stream: str) -> StreamConfig:
        setup = self._rules.setups(stream)
        return without_model(setup) if stream in self._unmodelled else setup

    def _is_late(self, record: Record) -> bool:
        return not self._unmodelled and self._rules.is_late(record)

    def _forget_idle_sources(self, read_until: float) -> None:
        surplus = len(self._idle_since) - MAX_IDLE_SOURCES
        for age, (name, since) in enumerate(self._idle_since.items()):
            if age >= surplus and read_until - since < self._rules.expire_after_s:
                break
            if self._sources[name].memory and (age < surplus or name not in self.backlog.waiting_sources):
                self._sources[name].memory.clear()
                self._changed_sources.add(name)

    def _add_turn(self, batch: Batch, turn: Turn) -> None:
        source = self._sources.setdefault(turn.source, Source())
        source.offset = turn.records[-1].offset
        self._changed_sources.add(turn.source)
        self._idle_since.pop(turn.source, None)
        jobs = []
        for record in turn.records:
            batch.records[record.offset] = record
            try:
                jobs += self._jobs(record, turn.source, source)
            except InputError as error:
                batch.rejected[record.offset] = error
            except Exception as error:
                log_crash(f"partition {self._number}: decoding crashed at offset {record.offset}", error)
                batch.rejected[record.offset] = InputError(CRASHED)
        if turn.skip_inference:
            jobs += [Job(stream) for stream in dict.fromkeys(job.stream for job in jobs)]
            for job in jobs:
                job.cause = "overload"
        batch.jobs += jobs

    def _jobs(self, record: Record, name: str, source: Source) -> list[Job]:
        if record.offset in self._poisoned:
            raise InputError(CRASHED)
        message = load_json(record.value or b"")
        source_of(message, record.key_text)  # to raise, now in its turn, what the backlog found
        headers = {key: (value or b"").decode(errors="replace") for key, value in record.headers}
        remembered = dump_json(source.memory)
        try:
            format = self._rules.setups.profile_for(name).format
            hypotheses = decode(message, name, source.memory, format, headers)
            if len(dump_json(source.memory)) > MEMORY_BYTES:
                raise InputError(
                    f"the recogniser has left over {MEMORY_BYTES} bytes unfinished; send a final"
                )
            for stream in (it.stream for it in hypotheses):
                # Sources take separate turns, so two that fed one stream could change its words' order.
                if (owner := self._source_of.get(stream, name)) != name:
                    raise InputError(f"{quoted(owner)} already feeds the stream {quoted(stream)}; rename one")
        except Exception:
            source.memory = load_json(remembered)
            raise
        self._source_of |= {it.stream: name for it in hypotheses}
        return [Job.of(it, record.offset, f"{self._number}-{record.offset}") for it in hypotheses]
