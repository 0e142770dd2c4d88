"""One input partition, served for as long as it is assigned to this worker.

1. Open the writer, which fences the last owner, and restore the processor from its checkpoints.
2. Fill the backlog, and take a batch from the sources that need no handover.
3. Run the batch on the engine's threads.
4. Write its updates, rejections, checkpoints and position in one transaction, and go back to 2.

Whatever fails, the remedy is the same: forget everything and go back to 1. Work that was not written is
done again from the same records, and nobody has seen its first result.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.compat import TopicInfo, describe_topics
from virgule.kafka.topics import extend_state
from virgule.kafka.transactions import StateReader, TransactionalWriter, group_offset, open_writer
from virgule.pipeline.processor import JobCrashed, log_crash
from virgule.worker.checkpoints import Checkpoints, load_checkpoints
from virgule.worker.group_consumer import GroupConsumer
from virgule.worker.handover import Handover, StreamsAdopted
from virgule.worker.inference import Inference
from virgule.worker.metrics import Metrics
from virgule.worker.partition_processor import PartitionLimits, PartitionProcessor
from virgule.worker.partition_reader import PartitionReader
from virgule.worker.quarantine import Quarantine

_SAVE_EVERY_S = 2.0
"""How often the group's offset is committed, and the sources that have shown nothing are saved too."""
_CHECK_TOPICS_S = 5.0
_SILENT_S = 5.0
_HELD_S = 30
_RETRY_S = 1.0
"""Long enough for a worker that was fenced to hear that the partition is no longer its own."""

log = logging.getLogger(__name__)


class StateLost(BrokerError):
    """Checkpoints that were written are gone. Only an operator can decide to go on without them."""


@dataclass(frozen=True, slots=True)
class WorkerContext:
    """What all of a worker's partitions have in common."""

    cluster: Cluster
    group: str
    limits: PartitionLimits
    group_consumer: GroupConsumer
    inference: Inference
    metrics: Metrics


class Partition:
    """Serves the input partition `number` from `run` until `stop`, and reports how that is going."""

    def __init__(self, number: int, context: WorkerContext) -> None:
        self.number = number
        self._context = context
        self._input = TopicPartition(context.cluster.topics.hypotheses, number)
        self._quarantine = Quarantine()
        self._handover = Handover(context.cluster, context.group, number, context.limits.expire_after_s)
        self._topics: dict[str, TopicInfo] = {}
        """The topics as they were when the partition was opened."""
        self._checked_at = time.monotonic()
        self._stopping = asyncio.Event()
        self._processor: PartitionProcessor | None = None
        self._reader: PartitionReader | None = None
        self._waiting_since: float | None = None
        """When the partition began to wait for the broker, if it is doing so."""
        self._held_since: float | None = None
        """When it began to hold new sources back for a handover, if it is doing so."""
        self._last_error = ""

    @property
    def lag(self) -> int:
        return self._reader.lag if self._reader else 0

    @property
    def open_streams(self) -> int:
        return len(own.processor.streams) if (own := self._processor) else 0

    @property
    def problem(self) -> str | None:
        if self._reader is None or self._last_error:
            return f"partition {self.number} is not being served: {self._last_error or 'it is being opened'}"
        if self._waiting_since is not None and time.monotonic() - self._waiting_since > _SILENT_S:
            return f"partition {self.number} has had no answer from Kafka for over {_SILENT_S:g} s"
        if self._held_since is not None and time.monotonic() - self._held_since > _HELD_S:
            return f"partition {self.number} has held new streams for {_HELD_S} s, as another one is behind"
        return None

    def deliver(self, records: Sequence[ConsumerRecord]) -> None:
        if self._reader:
            self._reader.deliver(records)

    def stop(self) -> None:
        """Make `run` write what it has done, and return."""
        self._stopping.set()
        if self._reader:
            self._reader.wake()

    async def run(self) -> None:
        while not self._stopping.is_set():
            try:
                await self._open_and_serve()
            except StreamsAdopted:
                continue
            except StateLost:
                raise
            except JobCrashed as crash:
                log_crash(f"partition {self.number}: {crash}", crash.__cause__ or crash)
                self._context.metrics.recoveries.inc()
            except BrokerError as error:
                if str(error) != self._last_error:
                    log.warning("partition %d will resume from its checkpoints: %s", self.number, error)
                self._last_error = str(error)
                self._context.metrics.recoveries.inc()
                await self._wait_to_retry()

    async def _wait_to_retry(self) -> None:
        """Opening a writer fences the partition's owner, so wait until the group agrees that we are it."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _RETRY_S)
            if self._stopping.is_set() or self._context.group_consumer.is_member:
                return

    async def _open_and_serve(self) -> None:
        context, started = self._context, time.monotonic()
        async with clients.consumer(context.cluster, fetch_max_wait_ms=10) as consumer:
            self._topics = await describe_topics(consumer, context.cluster.topics.all())
            state = self._topics.get(context.cluster.topics.state)
            if state and state.partitions <= self.number:
                await extend_state(context.cluster)
            async with open_writer(context.cluster, context.group, self.number) as writer:
                saved = await self._restore(writer, consumer)
                self._processor = processor = PartitionProcessor(
                    self._input.topic, self.number, context.limits, saved, self._quarantine
                )
                self._reader = reader = PartitionReader(
                    self._input,
                    processor.backlog,
                    consumer,
                    lambda: context.group_consumer.end_of(self.number),
                )
                context.metrics.restore_seconds.observe(time.monotonic() - started)
                position, streams = saved.position, self.open_streams
                log.info("partition %d resumes at offset %d with %d streams", self.number, position, streams)
                try:
                    await self._serve(processor, reader, writer, consumer)
                finally:
                    self._processor = self._reader = self._waiting_since = None

    async def _restore(self, writer: TransactionalWriter, consumer: AIOKafkaConsumer) -> Checkpoints:
        """Read the checkpoints, make sure that they belong with the input, and choose where to resume."""
        cluster, group, names = self._context.cluster, self._context.group, self._context.cluster.topics
        committed = await group_offset(cluster, group, self._input)
        stored = await writer.read_state(consumer) if names.state in self._topics else {}
        if committed.has_checkpoints and not stored:
            raise StateLost(
                f"{names.state} has lost its checkpoints, so words could be repeated; to go on without them, "
                f"stop all workers and run `kafka-consumer-groups --group {group} --topic {names.hypotheses} "
                "--reset-offsets --to-latest --execute`"
            )
        if missing := [name for name in names.all() if name not in self._topics]:
            raise BrokerError(f"the topic {missing[0]} has been deleted; create it, or restart a worker")

        saved, input = load_checkpoints(stored), self._topics[names.hypotheses]
        first = (await consumer.beginning_offsets([self._input]))[self._input]
        # An open transaction upstream holds this end back, but it held back whoever saved the position too.
        end = (await consumer.end_offsets([self._input]))[self._input]
        fix = f"if {names.hypotheses} was made anew, stop all workers and delete {names.state} too"
        if (saved.position or 0) > end:
            raise BrokerError(f"the saved position {saved.position} is past the input's end; {fix}")
        is_vouched_for = not committed.has_checkpoints and committed.offset >= (saved.position or 0)
        if saved.input and saved.input.id not in (None, input.id) and not is_vouched_for:
            fix += ", or if it is a copy with the same offsets, move the group's offsets forward"
            raise BrokerError(f"the checkpoints belong to an input topic with another id; {fix}")
        if saved.position is None and committed.offset > 0:
            log.warning(
                "%s has no position for partition %d, so the group's is used", names.state, self.number
            )
        if saved.position is not None and saved.position < first:
            log.error(
                "retention removed %d unread records of partition %d", first - saved.position, self.number
            )
        if not stored:  # if the partition has just been added, the first one knows how many there were before
            saved.input = load_checkpoints(await StateReader(cluster, 0).read(consumer)).input
        saved.input = input._replace(partitions=(saved.input or input).partitions)
        # The group's offset is past the position only if an operator has moved it there, to skip a backlog.
        saved.position = max(saved.position or 0, committed.offset if committed.offset <= end else 0, first)
        return saved

    async def _held_sources(self, processor: PartitionProcessor, consumer: AIOKafkaConsumer) -> set[str]:
        """The sources that must wait for a handover. This is also when a deleted topic is noticed."""
        newcomers = processor.new_sources()
        if not newcomers and time.monotonic() - self._checked_at < _CHECK_TOPICS_S:
            return set()
        topics = await describe_topics(consumer, list(self._topics))
        self._checked_at = time.monotonic()
        for name, before in self._topics.items():
            if name not in topics or topics[name].id != before.id:
                raise BrokerError(f"the topic {name} has been deleted")
        cleared = await self._handover.clear(newcomers, processor, consumer, topics)
        return processor.new_sources().keys() - cleared  # more may have come meanwhile

    async def _serve(
        self,
        processor: PartitionProcessor,
        reader: PartitionReader,
        writer: TransactionalWriter,
        consumer: AIOKafkaConsumer,
    ) -> None:
        context, watermark = self._context, reader.watermark
        saved_at, committed = -_SAVE_EVERY_S, -1
        while True:
            self._waiting_since = time.monotonic()
            context.metrics.backfilled.inc(await reader.fill())
            held = await self._held_sources(processor, consumer)
            self._waiting_since = None
            self._held_since = (self._held_since or time.monotonic()) if held else None
            batch = processor.take_batch(watermark.read_until, held)
            try:
                await context.inference.submit(processor.processor, batch.jobs)
            except JobCrashed as crash:
                own = (job for job in batch.jobs if job.stream == crash.job.stream and job.hypothesis)
                self._quarantine.note(crash.job, [job.offset for job in own])
                raise
            updates = processor.settle(batch, watermark.now)

            position, is_last = processor.backlog.position, self._stopping.is_set()
            is_time = is_last or time.monotonic() - saved_at > _SAVE_EVERY_S
            if processor.has_output or (is_time and (processor.has_changes or position != committed)):
                transaction = processor.take_transaction(save_all=is_time)
                if is_time:
                    transaction.offset = committed = position
                    saved_at = time.monotonic()
                self._waiting_since = time.monotonic()
                await writer.write(transaction)
                self._quarantine.release(processor.saved_position)
                self._last_error = ""
            context.metrics.count(batch, updates)
            if batch.rejected:  # the reasons quote the transcript, so they stay out of the log
                log.warning("rejected %d records of partition %d", len(batch.rejected), self.number)
            if is_last:
                return
