"""Updates from the topic, taken up where the last process left them."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from virgule.captions.live.batch import TICK_S, Arrival, Batch, read_update
from virgule.errors import InputError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.topics import partition_counts

log = logging.getLogger(__name__)

_BATCH_RECORDS = 512


async def resuming(
    cluster: Cluster, saved: Mapping[str, int], *, from_start: bool
) -> AsyncGenerator[Batch, None]:
    """Batches from the `saved` positions on. With none it starts now, or at the oldest record.

    It joins no group and commits nothing: the positions belong with the captions that were made up to them.
    """
    partitions, is_new = await _partitions(cluster)
    from_start = from_start or is_new or any(_key(it) in saved for it in partitions)
    async with clients.consumer(cluster) as consumer:
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        starts = await consumer.beginning_offsets(partitions) if from_start else ends
        positions = {_key(it): saved.get(_key(it), starts[it]) for it in partitions}
        for partition in partitions:
            consumer.seek(partition, positions[_key(partition)])
        yield Batch(positions=positions)
        while True:
            is_behind = await _is_behind(consumer, ends)
            fetched = await consumer.getmany(timeout_ms=TICK_S * 1000, max_records=_BATCH_RECORDS)
            positions = positions | {_key(it): own[-1].offset + 1 for it, own in fetched.items() if own}
            records = [record for own in fetched.values() for record in own]
            is_current = not is_behind and len(records) < _BATCH_RECORDS
            yield Batch(list(_arrivals(records, is_behind)), is_current, positions)
            await asyncio.sleep(0)  # a backlog must not starve the page and the endpoints


async def _partitions(cluster: Cluster) -> tuple[list[TopicPartition], bool]:
    """Also whether the topic had to be waited for, as it does when everything starts together."""
    topic, has_waited = cluster.topics.updates, False
    async with clients.admin(cluster) as admin:
        while not (count := (await partition_counts(admin)).get(topic)):
            if not has_waited:
                log.warning("waiting for the topic %s; check --topic-prefix, or start `virgule serve`", topic)
            has_waited = True
            await asyncio.sleep(0.5)
    return [TopicPartition(topic, number) for number in range(count)], has_waited


async def _is_behind(consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> bool:
    """Whether records from before the start are still to come. Partitions leave `ends` as they catch up."""
    for partition, end in list(ends.items()):
        if await consumer.position(partition) >= end:
            del ends[partition]
    return bool(ends)


def _arrivals(records: Sequence[ConsumerRecord], is_behind: bool) -> Iterator[Arrival]:
    now = time.time()
    for record in records:
        try:
            if record.value is not None:
                yield Arrival(
                    read_update(record.value), min(now, record.timestamp / 1000) if is_behind else now
                )
        except InputError as error:
            log.warning("%s partition %d offset %d: %s", record.topic, record.partition, record.offset, error)


def _key(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
