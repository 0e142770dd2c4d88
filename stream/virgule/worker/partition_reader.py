"""Filling a partition's backlog with every record, in order, and knowing how far that has got.

Faust's agent brings live records. It drops some around a rebalance, stops during one, and is slow on a
backlog. So a delivery is taken only if it is the very next record, and all others are read directly.
"""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from virgule.kafka.clients import read_range
from virgule.kafka.history import RecordedInput
from virgule.worker.backlog import Backlog

_TICK_S = 0.1
_QUIET_S = 0.4
"""How long Faust may say nothing before we ask the broker ourselves."""
_LONGEST_STEP_S = 1.0


class PartitionEnd(NamedTuple):
    """Where a partition ended, according to one of the broker's answers."""

    offset: int
    stamp: float
    """The time of that answer, which tells it from the one before."""


class Watermark:
    """The timers' clock. A stream is not idle because its input is in a backlog, or Kafka is away.

    So this clock runs only while the broker answers, and deadlines go by `read_until`: the latest moment
    by which everything then in the partition has been read.
    """

    def __init__(self, started: float) -> None:
        self.now = 0.0
        self.read_until = -math.inf
        self.end = 0
        self._answered_at = started
        self._goal: tuple[float, int] | None = None

    def observe_end(self, end: int, at: float) -> None:
        """Note that the broker answered at the time `at`, and said where the partition ends."""
        self.now += min(at - self._answered_at, _LONGEST_STEP_S)
        self.end, self._answered_at = max(self.end, end), at
        self._goal = self._goal or (self.now, self.end)

    def observe_progress(self, next_offset: int) -> None:
        """Note that every record before that offset has been read."""
        if self._goal and next_offset >= self._goal[1]:
            self.read_until, self._goal = self._goal[0], None


class PartitionReader:
    """Takes live records from `deliver`, and reads the rest directly with `consumer`."""

    def __init__(
        self,
        partition: TopicPartition,
        backlog: Backlog,
        consumer: AIOKafkaConsumer,
        last_end: Callable[[], PartitionEnd | None],
    ) -> None:
        self.watermark = Watermark(time.monotonic())
        self._partition, self._backlog, self._consumer = partition, backlog, consumer
        self._last_end = last_end
        self._end: PartitionEnd | None = None
        self._end_at = self._delivered_at = -math.inf
        self._passed = 0
        """Faust is past the records before this, and will not bring them again."""
        self._has_news = asyncio.Event()

    @property
    def lag(self) -> int:
        unread = max(self.watermark.end, self._passed) - self._backlog.next_offset
        return self._backlog.waiting_records + max(0, unread)

    def deliver(self, records: Sequence[ConsumerRecord]) -> None:
        """Take live records without waiting for room, so that a flood here holds up no other partition."""
        backlog = self._backlog
        before = backlog.next_offset
        for record in records:
            if record.offset == backlog.next_offset and backlog.has_room:
                self._admit(record)
        if backlog.next_offset > before:
            self._delivered_at = time.monotonic()
        if records:
            self._passed = max(self._passed, records[-1].offset + 1)
        self.wake()

    def wake(self) -> None:
        self._has_news.set()

    async def fill(self) -> int:
        """Fill the backlog, after a short wait if it is empty. Return how many records were read directly."""
        backlog, watermark = self._backlog, self.watermark
        if not backlog.has_turns and backlog.next_offset >= self._passed:
            self._has_news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_S):
                    await self._has_news.wait()

        now = time.monotonic()
        if (end := self._last_end()) and end != self._end:
            self._end, self._end_at = end, now
            watermark.observe_end(end.offset, now)
        elif now - self._end_at > _QUIET_S:
            ends = await self._consumer.end_offsets([self._partition])
            watermark.observe_end(ends[self._partition], time.monotonic())

        is_quiet = now - self._delivered_at > _QUIET_S
        count = await self._read_up_to(max(self._passed, watermark.end if is_quiet else 0))
        watermark.observe_progress(backlog.next_offset)
        return count

    async def _read_up_to(self, end: int) -> int:
        """Read directly as far as there is room. Often the gap is only a transaction's marker."""
        backlog, count = self._backlog, 0
        if backlog.next_offset >= end or not backlog.has_room:
            return 0
        async with aclosing(read_range(self._consumer, self._partition, backlog.next_offset, end)) as batches:
            async for batch in batches:
                for record in batch:
                    self._admit(record)
                count += len(batch)
                if not backlog.has_room:
                    return count
        backlog.skip_to(end)
        return count

    def _admit(self, record: ConsumerRecord) -> None:
        if record.value is None:
            self._backlog.skip_to(record.offset + 1)
        else:
            self._backlog.admit(RecordedInput.of(record))
