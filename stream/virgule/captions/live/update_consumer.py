"""Reading the updates topic from where the last process left off, and noticing when that place is gone.

The consumer joins no group and commits nothing, since its positions belong with the captions that were made
up to them. They are stored as a mapping:

    TOPIC/NUMBER    the next offset to read in that partition
    TOPIC/id        the topic's id, which tells it from a later topic of the same name
"""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from virgule.captions.live.batch import TICK_S, Arrival, UpdateBatch, read_update
from virgule.errors import InputError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.compat import TopicInfo, describe_topics

log = logging.getLogger(__name__)

_BATCH_RECORDS = 512
_CHECK_S = 1.0
_ANSWER_MS = 3000


async def resuming(
    cluster: Cluster, saved: Mapping[str, int], *, from_start: bool
) -> AsyncGenerator[UpdateBatch, None]:
    """Batches from the `saved` positions on. With none it starts now, or at the oldest record.

    It rides out a broker or a topic that is away, and takes up partitions that are added. If the records at
    its positions have gone, it reports the loss and goes on from the oldest that there are.
    """
    async with (
        clients.admin(cluster, request_timeout_ms=_ANSWER_MS) as admin,
        clients.consumer(cluster, auto_offset_reset="none") as consumer,
    ):
        reader, reported = _UpdateConsumer(cluster.topics.updates, admin, consumer, saved, from_start), None
        while True:
            try:
                if info := await reader.describe():
                    async for batch in reader.batches(info):
                        reported = None
                        yield batch
                    continue
                problem = (
                    f"waiting for the topic {reader.topic}; check --topic-prefix, or start `virgule serve`"
                )
            except KafkaError as error:
                problem = f"cannot read {reader.topic} at {cluster.brokers} ({error}); check the broker"
            if problem != reported:
                log.warning("%s", reported := problem)
            for _ in range(round(_CHECK_S / TICK_S / 2)):
                yield UpdateBatch(is_current=True, problem=problem)
                await asyncio.sleep(TICK_S)


class _UpdateConsumer:
    def __init__(
        self,
        topic: str,
        admin: AIOKafkaAdminClient,
        consumer: AIOKafkaConsumer,
        saved: Mapping[str, int],
        from_start: bool,
    ) -> None:
        self.topic, self._admin, self._consumer = topic, admin, consumer
        self._positions = {key: value for key, value in saved.items() if key.startswith(f"{topic}/")}
        self._from_start = from_start or bool(self._positions)
        self._backlog: dict[TopicPartition, int] = {}
        """The end of each partition that still has records from before reading began."""

    async def batches(self, info: TopicInfo) -> AsyncGenerator[UpdateBatch, None]:
        """Seek to the positions and read on, until the topic changes or a position is no longer in it."""
        yield await self._seek(info)
        self._from_start, checked_at = True, time.monotonic()
        while True:
            try:
                fetched = await self._consumer.getmany(timeout_ms=TICK_S * 1000, max_records=_BATCH_RECORDS)
            except OffsetOutOfRangeError:
                return
            records, is_behind = [record for own in fetched.values() for record in own], bool(self._backlog)
            positions = {tp: await self._consumer.position(tp) for tp in self._consumer.assignment()}
            # A fetch names the topic and not its id, so these records could be from its successor.
            if records or time.monotonic() - checked_at > _CHECK_S:
                if await self.describe() != info:
                    return
                checked_at = time.monotonic()
            self._backlog = {tp: end for tp, end in self._backlog.items() if positions[tp] < end}
            self._positions = self._positions | {_key(tp): offset for tp, offset in positions.items()}
            is_current = not is_behind and len(records) < _BATCH_RECORDS
            yield UpdateBatch(list(_arrivals(records, is_behind)), is_current, self._positions)
            await asyncio.sleep(0)  # a backlog must not starve the page and the endpoints

    async def describe(self) -> TopicInfo | None:
        info = (await describe_topics(self._admin, [self.topic])).get(self.topic)
        self._from_start |= info is None  # all of a topic that is yet to be made will be new
        return info

    async def _seek(self, info: TopicInfo) -> UpdateBatch:
        """Move to the positions, or as near as the topic allows. The batch says where, and what was lost."""
        partitions = [TopicPartition(self.topic, number) for number in range(info.partitions)]
        self._consumer.assign(partitions)
        starts = await self._consumer.beginning_offsets(partitions)
        ends = await self._consumer.end_offsets(partitions)
        id_key, saved, loss = f"{self.topic}/id", self._positions, None
        is_new_topic = saved.get(id_key, info.id) != info.id or any(
            saved.get(_key(tp), 0) > ends[tp] for tp in partitions
        )
        # Positions that were saved with no id stop one short, at the marker that ends a transaction.
        expired = [
            tp.partition
            for tp in partitions
            if saved.get(_key(tp), starts[tp]) + (id_key not in saved) < starts[tp]
        ]
        if is_new_topic:
            saved = {}
            loss = (
                f"{self.topic} was made anew, and any of its updates that were not yet read are lost; "
                "captions go on from its first record, and `virgule replay` can give the missing text"
            )
        elif expired:
            loss = (
                f"updates expired from {self.topic} (partition {', '.join(map(str, expired))}) before "
                "they were read; raise its retention.ms, and use `virgule replay` for the missing text"
            )
        default = starts if self._from_start else ends
        positions = {tp: max(starts[tp], saved.get(_key(tp), default[tp])) for tp in partitions}
        for partition, offset in positions.items():
            self._consumer.seek(partition, offset)
        self._backlog = {tp: end for tp, end in ends.items() if positions[tp] < end}
        self._positions = {_key(tp): offset for tp, offset in positions.items()}
        self._positions |= {id_key: info.id} if info.id else {}
        return UpdateBatch(positions=self._positions, loss=loss, is_new_topic=is_new_topic)


def _arrivals(records: Sequence[ConsumerRecord], is_behind: bool) -> Iterator[Arrival]:
    now = time.time()
    for record in records:
        try:
            if record.value is not None:
                written_at = min(now, record.timestamp / 1000)
                yield Arrival(read_update(record.value), written_at if is_behind else now, written_at)
        except InputError as error:
            log.warning("%s partition %d offset %d: %s", record.topic, record.partition, record.offset, error)


def _key(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
