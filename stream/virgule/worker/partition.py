"""One input partition, served for as long as it is assigned to this worker.

1. Open the journal, which fences the last owner, and restore the ledger from its checkpoints.
2. Top up the backlog, and take a batch from it.
3. Run the batch on the engine's thread.
4. Write its updates, rejections, checkpoints and position in one transaction, and go back to 2.

Whatever fails, the remedy is the same: forget everything and go back to 1. Work that was not written is
done again from the same records, and nobody has seen its first result.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, TopicPartition

from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.transactions import TransactionalWriter, open_writer
from virgule.pipeline.engine import JobCrashed
from virgule.pipeline.processor import log_crash
from virgule.worker.inference import Inference
from virgule.worker.intake import Intake
from virgule.worker.metrics import Metrics
from virgule.worker.partition_processor import PartitionProcessor, Rules
from virgule.worker.partition_reader import PartitionReader
from virgule.worker.quarantine import Quarantine
from virgule.worker.records import KafkaRecord, load_checkpoints

_SAVE_EVERY_S = 2.0
_SILENT_S = 5.0
_RETRY_S = 1.0
"""Long enough for a worker that was fenced to hear that the partition is no longer its own."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Shared:
    """What all of a worker's partitions have in common."""

    cluster: Cluster
    group: str
    rules: Rules
    intake: Intake
    inference: Inference
    metrics: Metrics


class Partition:
    def __init__(self, number: int, shared: Shared) -> None:
        self.number = number
        self._shared = shared
        self._input = TopicPartition(shared.cluster.topics.hypotheses, number)
        self._quarantine = Quarantine()
        self._stopping = asyncio.Event()
        self._ledger: PartitionProcessor | None = None
        self._supply: PartitionReader | None = None
        self._waiting_since: float | None = None
        """When it began to wait for the broker, if it is doing so."""
        self._last_error = ""

    @property
    def lag(self) -> int:
        return self._supply.lag if self._supply else 0

    @property
    def open_streams(self) -> int:
        return len(ledger.engine.streams) if (ledger := self._ledger) else 0

    @property
    def problem(self) -> str | None:
        if self._supply is None or self._last_error:
            return f"partition {self.number} is not being served: {self._last_error or 'it is being opened'}"
        if self._waiting_since is not None and time.monotonic() - self._waiting_since > _SILENT_S:
            return f"partition {self.number} has had no answer from Kafka for over {_SILENT_S:g} s"
        return None

    def deliver(self, record: KafkaRecord) -> None:
        if self._supply:
            self._supply.deliver(record)

    def stop(self) -> None:
        """Make `run` write what it has done, and return."""
        self._stopping.set()
        if self._supply:
            self._supply.wake()

    async def run(self) -> None:
        while not self._stopping.is_set():
            try:
                await self._open_and_serve()
            except JobCrashed as crash:
                log_crash(f"partition {self.number}: {crash}", crash.__cause__ or crash)
                self._shared.metrics.recoveries.inc()
            except BrokerError as error:
                if str(error) != self._last_error:
                    log.warning("partition %d will resume from its checkpoints: %s", self.number, error)
                self._last_error = str(error)
                self._shared.metrics.recoveries.inc()
                await self._wait_to_retry()

    async def _wait_to_retry(self) -> None:
        """Opening the journal fences its owner, so it waits until the group agrees that that is us."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _RETRY_S)
            if self._stopping.is_set() or self._shared.intake.is_member:
                return

    async def _open_and_serve(self) -> None:
        shared, started = self._shared, time.monotonic()
        async with (
            open_writer(shared.cluster, shared.group, self.number) as journal,
            clients.consumer(shared.cluster, fetch_max_wait_ms=10) as consumer,
        ):
            ledger = await self._restore(journal, consumer)
            supply = PartitionReader(
                self._input, ledger.backlog, consumer, lambda: shared.intake.end_of(self.number)
            )
            shared.metrics.restore_seconds.observe(time.monotonic() - started)
            position, streams = ledger.backlog.position, len(ledger.engine.streams)
            log.info("partition %d resumes at offset %d with %d streams", self.number, position, streams)
            self._ledger, self._supply = ledger, supply
            try:
                await self._serve(ledger, supply, journal)
            finally:
                self._ledger = self._supply = self._waiting_since = None

    async def _restore(self, journal: TransactionalWriter, consumer: AIOKafkaConsumer) -> PartitionProcessor:
        shared = self._shared
        saved = load_checkpoints(await journal.read_state(consumer))
        first = (await consumer.beginning_offsets([self._input]))[self._input]
        # An open transaction upstream holds this end back, but it held back whoever saved the position too.
        end = (await consumer.end_offsets([self._input]))[self._input]
        if saved.position is not None and saved.position > end:
            fix = f"if {self._input.topic} was made anew, delete {shared.cluster.topics.state} too"
            raise BrokerError(f"the saved position {saved.position} is past the input's end; {fix}")
        if saved.position is not None and saved.position < first:
            lost = first - saved.position
            log.error("retention removed %d unread records of partition %d", lost, self.number)
        # The group's offset is past the position only if an operator has moved it there, to skip a backlog.
        committed = await journal.committed_offset()
        saved.position = max(saved.position or 0, committed if committed <= end else 0, first)
        return PartitionProcessor(self._input.topic, self.number, shared.rules, saved, self._quarantine)

    async def _serve(
        self, ledger: PartitionProcessor, supply: PartitionReader, journal: TransactionalWriter
    ) -> None:
        shared, horizon = self._shared, supply.horizon
        saved_at, committed = -_SAVE_EVERY_S, -1
        while True:
            self._waiting_since = time.monotonic()
            shared.metrics.backfilled.inc(await supply.top_up())
            self._waiting_since = None
            batch = ledger.take_batch(horizon.read_until)
            try:
                await shared.inference.submit(ledger.engine, batch.jobs)
            except JobCrashed as crash:
                own = (job for job in batch.jobs if job.stream == crash.job.stream and job.hypothesis)
                self._quarantine.note(crash.job, [job.offset for job in own])
                raise
            updates = ledger.settle(batch, horizon.now)

            # Records that showed nobody anything can be applied again, so they need no write of their own.
            position, is_last = ledger.backlog.position, self._stopping.is_set()
            is_time = is_last or time.monotonic() - saved_at > _SAVE_EVERY_S
            if ledger.has_output or (is_time and (ledger.has_changes or position != committed)):
                entry = ledger.close_entry()
                if is_time:
                    entry.offset = committed = position
                    saved_at = time.monotonic()
                self._waiting_since = time.monotonic()
                await journal.write(entry)
                self._quarantine.release(position)
                self._last_error = ""
            shared.metrics.count(batch, updates)
            if batch.rejected:  # the reasons quote the transcript, so they stay out of the log
                log.warning("rejected %d records of partition %d", len(batch.rejected), self.number)
            if is_last:
                return
