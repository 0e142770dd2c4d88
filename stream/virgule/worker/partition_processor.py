"""One input partition's processor, between its backlog and its checkpoints. It does no I/O.

A source is saved with the updates that it gave, so that nothing which a reader has seen is worked out twice.
Records that showed nobody anything, such as heartbeats, cost no checkpoint: the saved position stays behind
them, and a successor applies them again. Saving everything now and then keeps that stretch short.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from virgule.core.config import StreamConfig
from virgule.errors import InputError, quoted
from virgule.kafka.compat import TopicInfo
from virgule.kafka.history import RecordedInput
from virgule.kafka.topics import CHECKPOINT_BYTES
from virgule.kafka.transactions import Transaction
from virgule.messages import Update
from virgule.pipeline.processor import CRASHED, Job, Processor, StillLoading, log_crash
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.wire import dump_json, update_to_json
from virgule.worker import checkpoints
from virgule.worker.backlog import TURN_RECORDS, Backlog, Turn
from virgule.worker.checkpoints import Checkpoints, SourceCheckpoint
from virgule.worker.quarantine import Quarantine, without_model
from virgule.worker.rejections import dump_rejection

MAX_IDLE_SOURCES = 10_000
_LARGEST_CHECKPOINT_BYTES = CHECKPOINT_BYTES - 4096
"""It leaves room for the key. Only hundreds of open words, each near its own limit, come to more."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PartitionLimits:
    """The settings and limits that all of a worker's partitions share."""

    configs: StreamConfigs
    expire_after_s: float
    has_room: Callable[[], bool]
    """Whether another stream may open."""
    is_late: Callable[[RecordedInput], bool]
    """Whether a record has waited so long that its source should skip steps."""
    turn_records: Callable[[], int] = lambda: TURN_RECORDS
    """How many records a source may have in one batch."""


@dataclass(slots=True)
class Batch:
    """The jobs of one round, with the records that they came from."""

    jobs: list[Job] = field(default_factory=list)
    records: dict[int, RecordedInput] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    rejected: dict[int, str] = field(default_factory=dict)
    """The reason for each record that was rejected, by its offset."""
    position: int = 0
    """The offset of the oldest record that the batch leaves waiting."""


class PartitionProcessor:
    """Turns a partition's backlog into batches, and their outcomes into the next transaction.

    Its times are seconds since it was restored, by whatever clock the caller keeps.
    """

    def __init__(
        self, topic: str, number: int, limits: PartitionLimits, saved: Checkpoints, quarantine: Quarantine
    ) -> None:
        self._topic, self._number = topic, number
        self._limits = limits
        self.processor = processor = Processor(
            self._config_for,
            limits.configs.format_for,
            limits.configs.is_loaded,
            partition=number,
            has_room=limits.has_room,
            expire_after_s=limits.expire_after_s,
        )
        self._poisoned, self._unmodelled = set(quarantine.poisoned), dict(quarantine.unmodelled)
        self._applied = {name: source.offset for name, source in saved.sources.items()}
        """The offset of the last record applied, for each source that has a checkpoint."""
        self._unsaved_from: dict[str, int] = {}
        """The sources that have changed since their checkpoints, each with the offset to read again from."""
        self._unsaved_streams = dict.fromkeys(quarantine.abandoned & saved.streams.keys(), "")
        """The streams that have changed, each with its source."""
        self._shown: set[str] = set()
        """The sources whose streams have an update in the next transaction."""
        self._must_save_all = True
        self._transaction = Transaction(state=[(key, None) for key in saved.unusable])
        self.input = saved.input or TopicInfo(1, None)
        """The input topic as it was when streams were last known to be in their proper partitions."""
        self.saved_position = saved.position or 0
        """Where a successor would start to read, once the last transaction taken has been written."""
        self.backlog = Backlog(self.saved_position, self._applied)

        processor.memories = {name: source.memory for name, source in saved.sources.items() if source.memory}
        for stream, (source, state) in saved.streams.items():
            self._applied.setdefault(source, -1)
            if stream not in quarantine.abandoned:
                processor.restore(state, source)
        self._idle_since = dict.fromkeys(self._applied.keys() - processor.sources.values(), 0.0)
        """Sources with no stream open, oldest first. A session may be announced long before its words."""

    @property
    def has_output(self) -> bool:
        return bool(self._transaction.updates or self._transaction.rejected)

    @property
    def has_changes(self) -> bool:
        return bool(self._unsaved_from or self._unsaved_streams)

    def new_sources(self) -> dict[str, float]:
        """The waiting sources that have no checkpoint here, each with the timestamp of its first record."""
        waiting = self.backlog.waiting_sources
        return {name: self.backlog.sent_at(name) for name in waiting if name and name not in self._applied}

    def take_batch(self, read_until: float, held: Collection[str] = ()) -> Batch:
        """Take a turn for each source that is not `held`, and the flushes that were due by `read_until`."""
        batch = Batch(jobs=self.processor.overdue(read_until, self.backlog.waiting_sources))
        self._forget_idle_sources(read_until)
        for turn in self.backlog.take_turns(self._is_late, held, self._limits.turn_records()):
            self._add_turn(batch, turn)
        batch.position = self.backlog.position
        for stream, until in self._unmodelled.items():
            if until < batch.position and (source := self.processor.sources.get(stream)):
                batch.jobs.append(Job(stream, cause="break", source=source))
        return batch

    def settle(self, batch: Batch, now: float) -> Sequence[Update]:
        """Add the outcomes of a batch that has been run to the next transaction, and return its updates."""
        processor, transaction, updates = self.processor, self._transaction, []
        for outcome in processor.settle(batch.jobs, now):
            if isinstance(outcome, Update):
                updates.append(outcome)
                first, value = int(outcome.run.partition("-")[0]), dump_json(update_to_json(outcome))
                transaction.updates.append((first, outcome.stream.encode(), value))
            else:
                batch.rejected[outcome.offset or 0] = outcome.reason
        for offset, reason in sorted(batch.rejected.items()):
            transaction.rejected.append(dump_rejection(batch.records[offset], self._topic, reason))

        self._unmodelled = {
            name: until for name, until in self._unmodelled.items() if until >= batch.position
        }
        touched = {job.stream: job.source for job in batch.jobs if job.stream and job.source}
        self._unsaved_streams |= touched
        self._shown.update(touched.get(update.stream, "") for update in updates)
        # After a close, another source may take the stream's name, and the two must be saved together.
        self._must_save_all |= bool(batch.rejected) or any(update.closed for update in updates)
        if quiet := {*touched.values(), *batch.sources}.difference(processor.sources.values()):
            self._idle_since |= {name: now for name in quiet if name not in self._idle_since}
            for name in quiet & {job.source for job in batch.jobs if job.cause == "expired"}:
                self._forget_memory(name)
        return updates

    def take_transaction(self, *, save_all: bool = False) -> Transaction:
        """Return the output since the last call, with the checkpoints and position that agree with it."""
        transaction, self._transaction = self._transaction, Transaction()
        if save_all or self._must_save_all:
            self._drop_finished_sources()
            sources = {*self._unsaved_from, *self._unsaved_streams.values()}
        else:
            sources = self._shown
        self._shown, self._must_save_all = set(), False
        for name in sources & self._unsaved_from.keys():
            del self._unsaved_from[name]
            offset, memory = self._applied.get(name), self.processor.memories.get(name, {})
            source = None if offset is None else checkpoints.dump_source(SourceCheckpoint(offset, memory))
            transaction.state.append((checkpoints.source_key(name), source))
        for name in [name for name, source in self._unsaved_streams.items() if source in sources]:
            del self._unsaved_streams[name]
            transaction.state.append((checkpoints.stream_key(name), self._checkpoint_of(name)))
        self.saved_position = min([self.backlog.position, *self._unsaved_from.values()])
        position = checkpoints.dump_position(self.saved_position, self.input)
        transaction.state.append((checkpoints.POSITION_KEY, position))
        return transaction

    def _drop_finished_sources(self) -> None:
        """Until the position has passed a source's records, only its checkpoint says they are applied."""
        position = self.backlog.position
        for name in list(self._idle_since):
            if name not in self.processor.memories and self._applied[name] < position:
                del self._applied[name], self._idle_since[name]
                self._unsaved_from.setdefault(name, position)

    def _checkpoint_of(self, name: str) -> bytes | None:
        """A stream that cannot be saved goes on unsaved, since going back would only lead here again."""
        if (stream := self.processor.streams.get(name)) is None:
            return None
        try:
            checkpoint = checkpoints.dump_stream(self.processor.sources[name], stream)
        except Exception as error:
            log_crash(f"partition {self._number}: saving the stream {quoted(name)} crashed", error)
            return None
        if len(checkpoint) < _LARGEST_CHECKPOINT_BYTES:
            return checkpoint
        log.error("the stream %s holds too much to be saved; a takeover now would restart it", quoted(name))
        return None

    def _config_for(self, stream: str) -> StreamConfig:
        config = self._limits.configs(stream)
        return without_model(config) if stream in self._unmodelled else config

    def _is_late(self, record: RecordedInput) -> bool:
        return not self._unmodelled and self._limits.is_late(record)

    def _forget_idle_sources(self, read_until: float) -> None:
        surplus = len(self._idle_since) - MAX_IDLE_SOURCES
        for age, (name, since) in enumerate(self._idle_since.items()):
            if age >= surplus and read_until - since < self._limits.expire_after_s:
                break
            if age < surplus or name not in self.backlog.waiting_sources:
                self._forget_memory(name)

    def _forget_memory(self, source: str) -> None:
        if self.processor.memories.pop(source, None):
            self._unsaved_from.setdefault(source, self.backlog.position)

    def _add_turn(self, batch: Batch, turn: Turn) -> None:
        jobs = []
        for at, (raw, record, _) in enumerate(turn.records):
            try:
                is_poisoned = record.offset in self._poisoned
                jobs += self.processor.decode(
                    record._replace(content=InputError(CRASHED)) if is_poisoned else record
                )
            except StillLoading:
                self.backlog.pause(turn.source, turn.records[at:])
                break
            batch.records[record.offset] = raw
            self._applied[turn.source] = record.offset
        if (first := turn.records[0].raw.offset) in batch.records:
            batch.sources.append(turn.source)
            self._unsaved_from.setdefault(turn.source, first)
            self._idle_since.pop(turn.source, None)
        if turn.skip_inference:
            jobs += [Job(stream) for stream in dict.fromkeys(job.stream for job in jobs if job.stream)]
            for job in jobs:
                job.cause = "overload"
        batch.jobs += jobs
