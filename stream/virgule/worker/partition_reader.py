"""Filling a partition's backlog with every record, in order, and knowing how far that has got.

Faust's agent brings live records. It drops some around a rebalance, stops during one, and is slow on a
backlog. So a delivery is taken only if it is the very next record, and all others are read directly.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from virgule.kafka.ranges import read_range
from virgule.worker.backlog import Backlog
from virgule.worker.records import KafkaRecord

_TICK_S = 0.1
_QUIET_S = 0.4
"""How long Faust may say nothing before we ask the broker ourselves."""
_LONGEST_STEP_S = 1.0


class End(NamedTuple):
    """Where a partition ended, according to one of the broker's answers."""

    offset: int
    stamp: float
    """Differs from answer to answer."""


class Watermark:
    """The timers' clock. A stream is not idle because its input is in a backlog, or Kafka is away.

    So this clock runs only while the broker answers, and deadlines go by `read_until`: the latest moment
    by which everything then in the partition has been read.
    """

    def __init__(self, started: float) -> None:
        self.now = 0.0
        self.read_until = -math.inf
        self.end = 0
        self.heard_at = started
        self._goal: tuple[float, int] | None = None

    def hear(self, end: int, at: float) -> None:
        self.now += min(at - self.heard_at, _LONGEST_STEP_S)
        self.end, self.heard_at = max(self.end, end), at
        self._goal = self._goal or (self.now, self.end)

    def reach(self, next_offset: int) -> None:
        if self._goal and next_offset >= self._goal[1]:
            self.read_until, self._goal = self._goal[0], None


class PartitionReader:
    def __init__(
        self,
        partition: TopicPartition,
        backlog: Backlog,
        consumer: AIOKafkaConsumer,
        last_end: Callable[[], End | None],
    ) -> None:
        self.horizon = Watermark(time.monotonic())
        self._partition, self._backlog, self._consumer = partition, backlog, consumer
        self._last_end = last_end
        self._end: End | None = None
        self._end_at = self._delivered_at = -math.inf
        self._passed = 0
        """Faust is past the records before this, and will not bring them again."""
        self._has_news = asyncio.Event()

    @property
    def lag(self) -> int:
        unread = max(self.horizon.end, self._passed) - self._backlog.next_offset
        return self._backlog.waiting_records + max(0, unread)

    def deliver(self, record: KafkaRecord) -> None:
        """It never waits for room, so a flood in one partition does not hold up the worker's others."""
        if record.offset == self._backlog.next_offset and self._backlog.has_room:
            self._backlog.admit(record)
            self._delivered_at = time.monotonic()
        self._passed = max(self._passed, record.offset + 1)
        self.wake()

    def wake(self) -> None:
        self._has_news.set()

    async def top_up(self) -> int:
        """Wait a moment if there is nothing to do. Return how many records were read directly."""
        backlog, horizon = self._backlog, self.horizon
        if not backlog.has_turns and backlog.next_offset >= self._passed:
            self._has_news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_S):
                    await self._has_news.wait()

        now = time.monotonic()
        if (end := self._last_end()) and end != self._end:
            self._end, self._end_at = end, now
            horizon.hear(end.offset, now)
        elif now - self._end_at > _QUIET_S:
            ends = await self._consumer.end_offsets([self._partition])
            horizon.hear(ends[self._partition], time.monotonic())

        is_quiet = now - self._delivered_at > _QUIET_S
        count = await self._read_up_to(max(self._passed, horizon.end if is_quiet else 0))
        horizon.reach(backlog.next_offset)
        return count

    async def _read_up_to(self, end: int) -> int:
        """As far as there is room. Often the gap is only a transaction's marker."""
        backlog, count = self._backlog, 0
        if backlog.next_offset >= end or not backlog.has_room:
            return 0
        async with aclosing(read_range(self._consumer, self._partition, backlog.next_offset, end)) as batches:
            async for batch in batches:
                for it in batch:
                    backlog.admit(KafkaRecord(it.offset, it.key, it.value, it.headers, it.timestamp / 1000))
                count += len(batch)
                if not backlog.has_room:
                    return count
        backlog.next_offset = max(backlog.next_offset, end)
        return count
