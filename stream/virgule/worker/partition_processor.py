"""One input partition's processor, between its backlog and its checkpoints. It does no I/O."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from virgule.core.config import StreamConfig
from virgule.core.stream import Stream
from virgule.errors import InputError, quoted
from virgule.kafka.compat import TopicInfo
from virgule.kafka.transactions import Transaction
from virgule.messages import Update
from virgule.pipeline.engine import Job
from virgule.pipeline.processor import CRASHED, Processor, StillLoading, log_crash
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.wire import dump_json, update_to_json
from virgule.worker import records
from virgule.worker.backlog import Backlog, Turn
from virgule.worker.quarantine import Quarantine, without_model
from virgule.worker.records import Checkpoints, KafkaRecord, SourceCheckpoint

MAX_IDLE_SOURCES = 10_000


@dataclass(frozen=True, slots=True)
class Rules:
    """The settings and limits that all of a worker's partitions share."""

    configs: StreamConfigs
    expire_after_s: float
    has_room: Callable[[], bool]
    """Whether another stream may open."""
    is_late: Callable[[KafkaRecord], bool]
    """Whether a record has waited so long that its source should skip steps."""


@dataclass(slots=True)
class Batch:
    """The jobs of one round, with the records that they came from."""

    jobs: list[Job] = field(default_factory=list)
    records: dict[int, KafkaRecord] = field(default_factory=dict)
    rejected: dict[int, str] = field(default_factory=dict)
    """The reason for each record that was rejected, by its offset."""
    position: int = 0
    """The offset of the oldest record that the batch leaves waiting."""


class PartitionProcessor:
    """Turns a partition's backlog into batches, and their outcomes into the next transaction.

    Its times are seconds since it was restored, by whatever clock the caller keeps.
    """

    def __init__(
        self, topic: str, number: int, rules: Rules, saved: Checkpoints, quarantine: Quarantine
    ) -> None:
        self._topic, self._number = topic, number
        self._rules = rules
        self._processor = processor = Processor(
            self._config_for,
            rules.configs.format_for,
            rules.configs.is_loaded,
            partition=number,
            has_room=rules.has_room,
            expire_after_s=rules.expire_after_s,
        )
        self._poisoned, self._unmodelled = set(quarantine.poisoned), dict(quarantine.unmodelled)
        self._applied = {name: source.offset for name, source in saved.sources.items()}
        """The offset of the last record applied, for each source that has a checkpoint."""
        self._changed_sources: set[str] = set()
        self._changed_streams = quarantine.abandoned & saved.streams.keys()
        self._transaction = Transaction(state=[(key, None) for key in saved.unusable])
        self.engine = processor.engine
        self.input = saved.input or TopicInfo(1, None)
        """The input topic as it was when streams were last known to be in their proper partitions."""
        self.backlog = Backlog(saved.position or 0, self._applied)

        processor.memories = {name: source.memory for name, source in saved.sources.items() if source.memory}
        for stream, (source, state) in saved.streams.items():
            self._applied.setdefault(source, -1)
            if stream not in quarantine.abandoned:
                self.engine.streams[stream] = Stream(state, rules.configs(stream))
                processor.watch(stream, source, 0.0)
        self._idle_since = dict.fromkeys(self._applied.keys() - processor.sources.values(), 0.0)
        """Sources with no stream open, oldest first. A session may be announced long before its words."""

    @property
    def has_output(self) -> bool:
        return bool(self._transaction.updates or self._transaction.rejected)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed_sources or self._changed_streams)

    def new_sources(self) -> dict[str, float]:
        """The waiting sources that have no checkpoint here, each with the timestamp of its first record."""
        waiting = self.backlog.waiting_sources
        return {name: self.backlog.sent_at(name) for name in waiting if name and name not in self._applied}

    def take_batch(self, read_until: float, held: Collection[str] = ()) -> Batch:
        """Take a turn for each source that is not `held`, and the flushes that were due by `read_until`."""
        batch = Batch(jobs=self._processor.overdue(read_until, self.backlog.waiting_sources))
        self._forget_idle_sources(read_until)
        for turn in self.backlog.take_turns(self._is_late, held):
            self._add_turn(batch, turn)
        batch.position = self.backlog.position
        for stream, until in self._unmodelled.items():
            if until < batch.position and (source := self._processor.sources.get(stream)):
                batch.jobs.append(Job(stream, cause="break", source=source))
        return batch

    def settle(self, batch: Batch, now: float) -> Sequence[Update]:
        """Add the outcomes of a batch that has been run to the next transaction, and return its updates."""
        processor, updates = self._processor, []
        for outcome in processor.settle(batch.jobs, now):
            if isinstance(outcome, Update):
                updates.append(outcome)
                first, value = int(outcome.run.partition("-")[0]), dump_json(update_to_json(outcome))
                self._transaction.updates.append((first, outcome.stream.encode(), value))
            else:
                batch.rejected[outcome.offset or 0] = outcome.reason
        for offset, reason in sorted(batch.rejected.items()):
            record = batch.records[offset]
            rejection = records.dump_rejection(record, self._topic, self._number, reason)
            self._transaction.rejected.append(
                (record.key and record.key[: records.QUOTED_KEY_BYTES], rejection)
            )

        self._unmodelled = {
            name: until for name, until in self._unmodelled.items() if until >= batch.position
        }
        self._changed_streams |= {job.stream for job in batch.jobs if job.stream}
        expired = {job.source for job in batch.jobs if job.cause == "expired"}
        for name in (expired | self._changed_sources).difference(processor.sources.values()):
            self._idle_since.setdefault(name, now)
            if name in expired:
                processor.memories.pop(name, None)
        return updates

    def take_transaction(self) -> Transaction:
        """Return the output since the last call, with the checkpoints and position that agree with it."""
        transaction, self._transaction = self._transaction, Transaction()
        position, memories = self.backlog.position, self._processor.memories
        # Until the position has passed a source's records, only its checkpoint says that they are applied.
        for name in list(self._idle_since):
            if name not in memories and self._applied[name] < position:
                del self._applied[name], self._idle_since[name]
                self._changed_sources.add(name)
        for name in sorted(self._changed_sources):
            source = (
                SourceCheckpoint(self._applied[name], memories.get(name, {}))
                if name in self._applied
                else None
            )
            transaction.state.append(
                (records.source_key(name), records.dump_source(source) if source else None)
            )
        for name in sorted(self._changed_streams):
            transaction.state.append((records.stream_key(name), self._checkpoint_of(name)))
        transaction.state.append((records.POSITION_KEY, records.dump_position(position, self.input)))
        self._changed_sources.clear()
        self._changed_streams.clear()
        return transaction

    def _checkpoint_of(self, name: str) -> bytes | None:
        stream = self.engine.streams.get(name)
        try:
            return records.dump_stream(self._processor.sources[name], stream.state) if stream else None
        except Exception as error:  # going back would only lead here again, and its captions can go on
            log_crash(f"partition {self._number}: saving the stream {quoted(name)} crashed", error)
            return None

    def _config_for(self, stream: str) -> StreamConfig:
        config = self._rules.configs(stream)
        return without_model(config) if stream in self._unmodelled else config

    def _is_late(self, record: KafkaRecord) -> bool:
        return not self._unmodelled and self._rules.is_late(record)

    def _forget_idle_sources(self, read_until: float) -> None:
        surplus, memories = len(self._idle_since) - MAX_IDLE_SOURCES, self._processor.memories
        for age, (name, since) in enumerate(self._idle_since.items()):
            if age >= surplus and read_until - since < self._rules.expire_after_s:
                break
            if name in memories and (age < surplus or name not in self.backlog.waiting_sources):
                del memories[name]
                self._changed_sources.add(name)

    def _add_turn(self, batch: Batch, turn: Turn) -> None:
        jobs = []
        for at, (raw, record) in enumerate(turn.records):
            try:
                is_poisoned = record.offset in self._poisoned
                jobs += self._processor.decode(
                    record._replace(content=InputError(CRASHED)) if is_poisoned else record
                )
            except StillLoading:
                self.backlog.pause(turn.source, turn.records[at:])
                break
            batch.records[record.offset] = raw
            self._applied[turn.source] = record.offset
            self._changed_sources.add(turn.source)
            self._idle_since.pop(turn.source, None)
        if turn.skip_inference:
            jobs += [Job(stream) for stream in dict.fromkeys(job.stream for job in jobs if job.stream)]
            for job in jobs:
                job.cause = "overload"
        batch.jobs += jobs
