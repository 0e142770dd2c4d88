"""A partition's one writer: checkpoints, updates and rejections, all or nothing.

Opening a journal fences its previous owner, whose open transaction is aborted and whose later ones fail.
The checkpoints read after that are therefore the last word on what readers have seen.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import IllegalOperation, ProducerFenced

from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.ranges import read_range

_TRANSACTION_S = 15


@dataclass(slots=True)
class Entry:
    """What one transaction writes, as keys and values."""

    state: list[tuple[bytes, bytes | None]] = field(default_factory=list)
    updates: list[tuple[bytes, bytes]] = field(default_factory=list)
    rejected: list[tuple[bytes | None, bytes]] = field(default_factory=list)
    offset: int | None = None
    """The input offset to commit for the consumer group, if it is time to."""


class TransactionalWriter:
    def __init__(self, cluster: Cluster, group: str, number: int, producer: AIOKafkaProducer) -> None:
        self._cluster, self._topics = cluster, cluster.topics
        self._group = group
        self._number = number
        self._producer = producer

    async def read_state(self, consumer: AIOKafkaConsumer) -> dict[bytes, bytes]:
        """The latest value of each key."""
        partition = TopicPartition(self._topics.state, self._number)
        if self._number not in await self._producer.partitions_for(partition.topic):
            raise BrokerError(f"{partition.topic} has no partition {self._number}; run `virgule doctor`")
        start = (await consumer.beginning_offsets([partition]))[partition]
        end = (await consumer.end_offsets([partition]))[partition]
        state: dict[bytes, bytes] = {}
        async for records in read_range(consumer, partition, start, end):
            for record in records:
                if record.value is None:
                    state.pop(record.key, None)
                else:
                    state[record.key] = record.value
        return state

    async def committed_offset(self) -> int:
        """The consumer group's offset in the input partition, or -1."""
        partition = TopicPartition(self._topics.hypotheses, self._number)
        async with clients.admin(self._cluster) as admin:
            offsets = await admin.list_consumer_group_offsets(self._group, partitions=[partition])
        return int(offsets[partition].offset) if partition in offsets else -1

    async def write(self, entry: Entry) -> None:
        """If this raises, the entry may or may not be written. Open a new journal and read to find out."""
        try:
            async with asyncio.timeout(_TRANSACTION_S):
                await self._transact(entry)
        except TimeoutError:
            raise BrokerError(f"Kafka did not finish a transaction in {_TRANSACTION_S} s") from None
        except ProducerFenced:
            raise BrokerError("another worker has taken it over, or a transaction took too long") from None
        except (AssertionError, IllegalOperation):  # how aiokafka says that it failed between two calls
            raise BrokerError("the transaction was refused") from None

    async def _transact(self, entry: Entry) -> None:
        producer, topics = self._producer, self._topics
        await producer.begin_transaction()
        deliveries = []
        try:
            parts = (
                (topics.state, entry.state),
                (topics.updates, entry.updates),
                (topics.rejected, entry.rejected),
            )
            for topic, records in parts:
                if records:
                    number = self._number % len(await producer.partitions_for(topic))
                    for key, value in records:
                        deliveries.append(await producer.send(topic, value, key, partition=number))
            if entry.offset is not None:
                offsets = {TopicPartition(topics.hypotheses, self._number): entry.offset}
                await producer.send_offsets_to_transaction(offsets, self._group)
        finally:
            outcomes = asyncio.gather(*deliveries, return_exceptions=True)
        # A commit would go through without a record that the broker refused, so look at each one first.
        for outcome in await outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        await producer.commit_transaction()


@asynccontextmanager
async def open_writer(cluster: Cluster, group: str, number: int) -> AsyncIterator[TransactionalWriter]:
    options = {
        "transactional_id": f"{cluster.topics.state}-{number}",
        "transaction_timeout_ms": 1000 * _TRANSACTION_S,
        "compression_type": "lz4",
        "max_batch_size": 256 * 1024,
    }
    async with clients.producer(cluster, **options) as producer:
        yield TransactionalWriter(cluster, group, number, producer)
