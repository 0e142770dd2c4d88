"""A partition's one writer: checkpoints, updates and rejections, all or nothing.

Opening a writer fences the previous one, whose open transaction is aborted and whose later ones fail. The
checkpoints read after that are therefore the last word on what readers have seen.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import IllegalOperation, ProducerFenced
from aiokafka.producer.message_accumulator import BatchBuilder

from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster

MOVED = ("moved", b"")
"""The header of an update whose stream has left the input partition in which its run began."""

_TRANSACTION_S = 15
_CHECKPOINTED = "checkpointed"
"""The metadata of every offset that a worker commits. An operator who moves the offset clears it."""

Outgoing = tuple[bytes | None, bytes | None]
"""A record's key and value."""
_Records = Mapping[tuple[str, int], Iterable[Outgoing]]
"""Records by their topic and partition."""


@dataclass(slots=True)
class Transaction:
    """What one transaction writes, as keys and values."""

    state: list[Outgoing] = field(default_factory=list)
    updates: list[tuple[int, bytes, bytes]] = field(default_factory=list)
    """Each starts with the input partition in which its run began, so that a run's updates stay in order."""
    rejected: list[Outgoing] = field(default_factory=list)
    offset: int | None = None
    """The input offset to commit for the consumer group, if it is time to."""


class GroupOffset(NamedTuple):
    """The consumer group's offset in an input partition, which is -1 if it has none."""

    offset: int = -1
    has_checkpoints: bool = False
    """A worker committed the offset, so the state topic must hold the checkpoints written with it."""


class StateReader:
    """The latest value of each key in one partition of the state topic."""

    def __init__(self, cluster: Cluster, number: int) -> None:
        self._partition = TopicPartition(cluster.topics.state, number)
        self._values: dict[bytes, bytes] = {}
        self._offset = 0

    async def read(
        self, consumer: AIOKafkaConsumer, ends: AIOKafkaConsumer | None = None
    ) -> dict[bytes, bytes]:
        """Read on from the last call, as far as the partition goes for `consumer`, or else for `ends`."""
        end = (await (ends or consumer).end_offsets([self._partition]))[self._partition]
        async for records in clients.read_range(consumer, self._partition, self._offset, end):
            for record in records:
                if record.value is None:
                    self._values.pop(record.key, None)
                else:
                    self._values[record.key] = record.value
        self._offset = end
        return self._values


class TransactionalWriter:
    """Writes for the input partition `number`, until another writer is opened for it."""

    def __init__(self, cluster: Cluster, group: str, number: int, producer: AIOKafkaProducer) -> None:
        self._cluster, self._topics = cluster, cluster.topics
        self._group, self._number, self._producer = group, number, producer

    async def read_state(self, consumer: AIOKafkaConsumer) -> dict[bytes, bytes]:
        """The partition's checkpoints, once any transaction that is moving streams into it has ended."""
        async with clients.consumer(self._cluster, isolation_level="read_uncommitted") as uncommitted:
            return await StateReader(self._cluster, self._number).read(consumer, ends=uncommitted)

    async def write(self, transaction: Transaction) -> None:
        """If this raises, the transaction may have been written. Open a new writer and read to find out."""
        topics, number = self._topics, self._number
        records: dict[tuple[str, int], list[Outgoing]] = {(topics.state, number): transaction.state}
        for first, key, value in transaction.updates:
            records.setdefault((topics.updates, first), []).append((key, value))
        if transaction.rejected:
            records[topics.rejected, number] = transaction.rejected
        await self._commit(records, transaction.offset)

    async def hand_over(self, leaving: Iterable[Outgoing], arriving: Iterable[Outgoing], to: int) -> None:
        """Write to this partition's checkpoints and to those of the partition `to`, all or nothing."""
        await self._commit({(self._topics.state, self._number): leaving, (self._topics.state, to): arriving})

    async def _commit(self, records: _Records, offset: int | None = None) -> None:
        try:
            async with asyncio.timeout(_TRANSACTION_S):
                await self._transact(records, offset)
        except TimeoutError:
            raise BrokerError(f"Kafka did not finish a transaction in {_TRANSACTION_S} s") from None
        except ProducerFenced:
            raise BrokerError("another worker has taken it over, or a transaction took too long") from None
        except (AssertionError, IllegalOperation):  # how aiokafka says that it failed between two calls
            raise BrokerError("the transaction was refused") from None

    async def _transact(self, records: _Records, offset: int | None) -> None:
        producer, deliveries, unconfirmed_bytes = self._producer, list[asyncio.Future[object]](), 0
        await producer.begin_transaction()
        for (topic, number), own in records.items():
            headers = [MOVED] if topic == self._topics.updates and number != self._number else []
            if topic != self._topics.state:  # the outputs may have fewer partitions than the input
                number %= len(await producer.partitions_for(topic))
            for batch in self._batches(own, headers):
                if (unconfirmed_bytes := unconfirmed_bytes + batch.size()) > clients.REQUEST_BYTES:
                    await _confirm(deliveries)
                    unconfirmed_bytes = batch.size()
                deliveries.append(await producer.send_batch(batch, topic, partition=number))
        if offset is not None:
            offsets = {TopicPartition(self._topics.hypotheses, self._number): (offset, _CHECKPOINTED)}
            await producer.send_offsets_to_transaction(offsets, self._group)
        await _confirm(deliveries)  # a commit would go through without a batch that the broker refused
        await producer.commit_transaction()

    def _batches(
        self, records: Iterable[Outgoing], headers: list[tuple[str, bytes]]
    ) -> Iterator[BatchBuilder]:
        """Filling batches ourselves spares a future and several calls for each record."""
        batch, now_ms = self._producer.create_batch(), round(1000 * time.time())
        for key, value in records:
            while not batch.append(timestamp=now_ms, key=key, value=value, headers=headers):
                yield batch  # an empty one takes a record of any size
                batch = self._producer.create_batch()
        if batch.record_count():
            yield batch


async def _confirm(deliveries: list[asyncio.Future[object]]) -> None:
    while deliveries:
        await deliveries.pop(0)


@asynccontextmanager
async def open_writer(cluster: Cluster, group: str, number: int) -> AsyncIterator[TransactionalWriter]:
    options = {
        "transactional_id": f"{cluster.topics.state}-{number}",
        "transaction_timeout_ms": 1000 * _TRANSACTION_S,
        "max_batch_size": 256 * 1024,
    }
    async with clients.producer(cluster, **options) as producer:
        yield TransactionalWriter(cluster, group, number, producer)


async def group_offset(cluster: Cluster, group: str, partition: TopicPartition) -> GroupOffset:
    async with clients.admin(cluster) as admin:
        found = (await admin.list_consumer_group_offsets(group, partitions=[partition])).get(partition)
    return GroupOffset(found.offset, found.metadata == _CHECKPOINTED) if found else GroupOffset()
