"""Following a stream that moves to another partition, as streams do when partitions are added to the input.

Producers choose a partition by the key and the number of partitions. When that number grows, an open stream
turns up in a partition that knows nothing of it, and would commit the words of its open partial again. So
for a while afterwards, a source that is new to a partition is held back until:

1. every other partition has applied the records from before the source's first one here, and
2. any partition that has the source's checkpoints has been fenced, and they have been moved here.

A source waits only for records that are older than its own, so no two can wait for each other.
"""

import logging
import time
from collections.abc import Collection, Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition

from virgule.errors import quoted
from virgule.kafka.cluster import Cluster
from virgule.kafka.compat import TopicInfo
from virgule.kafka.transactions import StateReader, open_writer
from virgule.worker.checkpoints import SourceCheckpoint, dump_source, load_checkpoints, source_key, stream_key
from virgule.worker.partition_processor import PartitionProcessor

_PRODUCERS_NOTICE_S = 600
"""Twice the time for which Kafka's clients keep a topic's number of partitions, by default."""
_RETRY_S = 0.25

log = logging.getLogger(__name__)


class StreamsAdopted(Exception):
    """The partition's checkpoints have gained streams, so it must read them again."""


class Handover:
    """Finds the earlier checkpoints of the sources that are new to the input partition `number`."""

    def __init__(self, cluster: Cluster, group: str, number: int, expire_after_s: float) -> None:
        self._cluster, self._group, self._number = cluster, group, number
        self._watch_s = _PRODUCERS_NOTICE_S + expire_after_s
        """After this long, a stream that was open when partitions were added has either moved or expired."""
        self._noticed: tuple[TopicInfo, float] | None = None
        self._readers: dict[int, StateReader] = {}
        self._retry_at = 0.0

    async def clear(
        self,
        newcomers: Mapping[str, float],
        processor: PartitionProcessor,
        consumer: AIOKafkaConsumer,
        topics: Mapping[str, TopicInfo],
    ) -> Collection[str]:
        """Return those of the new sources that may start here now, or raise `StreamsAdopted`.

        `topics` must have been described after those sources' records were read.
        """
        now = topics[self._cluster.topics.hypotheses]
        if not newcomers or now.partitions == processor.input.partitions:
            return newcomers
        if self._noticed is None or self._noticed[0] != now:
            self._noticed = now, time.time()
        if min(newcomers.values()) > self._noticed[1] + self._watch_s:
            processor.input, self._readers = now, {}
            return newcomers
        if time.monotonic() < self._retry_at:
            return ()

        others = [number for number in range(now.partitions) if number != self._number]
        saved = {}
        for number in others:
            if number < topics[self._cluster.topics.state].partitions:
                reader = self._readers.setdefault(number, StateReader(self._cluster, number))
                saved[number] = load_checkpoints(await reader.read(consumer))
        positions = {number: (saved[number].position or 0) if number in saved else 0 for number in others}
        ready = {name for name, at in newcomers.items() if await self._are_past(consumer, positions, at)}
        moved = {number: ready & checkpoints.sources.keys() for number, checkpoints in saved.items()}
        if any([await self._adopt(consumer, number, names) for number, names in moved.items() if names]):
            raise StreamsAdopted
        self._retry_at = time.monotonic() + _RETRY_S * (len(ready) < len(newcomers))
        return ready

    async def _are_past(
        self, consumer: AIOKafkaConsumer, positions: Mapping[int, int], sent_at: float
    ) -> bool:
        """Whether the partitions, at those positions, have applied every record from before that time."""
        partitions = [TopicPartition(self._cluster.topics.hypotheses, number) for number in positions]
        ends = await consumer.end_offsets(partitions)
        later = await consumer.offsets_for_times(dict.fromkeys(partitions, max(0, round(1000 * sent_at))))
        return all(
            positions[tp.partition] >= (later[tp].offset if later[tp] else ends[tp]) for tp in partitions
        )

    async def _adopt(self, consumer: AIOKafkaConsumer, number: int, names: Collection[str]) -> bool:
        """Move those sources here from the partition `number`, whose owner then resumes without them."""
        async with open_writer(self._cluster, self._group, number) as writer:
            stored = await writer.read_state(consumer)
            saved = load_checkpoints(stored)
            sources = {name: source for name, source in saved.sources.items() if name in names}
            streams = [stream_key(name) for name, (source, _) in saved.streams.items() if source in names]
            if not streams and not any(source.memory for source in sources.values()):
                return False
            leaving: dict[bytes, bytes | None] = dict.fromkeys(streams)
            arriving = {key: stored[key] for key in streams}
            for name, source in sources.items():  # the offset stays behind, as it belongs to that partition
                leaving[source_key(name)] = dump_source(SourceCheckpoint(source.offset, {}))
                arriving[source_key(name)] = dump_source(SourceCheckpoint(-1, source.memory))
            await writer.hand_over(leaving.items(), arriving.items(), to=self._number)
        log.info("%s moved from partition %d to %d", ", ".join(map(quoted, sources)), number, self._number)
        return True
