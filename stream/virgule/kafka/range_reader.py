"""Reading a range of the hypotheses topic again, with the updates that it gave at the time.

The consumers are in no group and commit nothing, and there is no producer, so no worker can notice.
"""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from virgule.errors import BrokerError, InputError, SettingsError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster
from virgule.kafka.compat import describe_topics
from virgule.kafka.history import Event, Notice, Offsets, Range, RecordedInput, RecordedUpdate
from virgule.kafka.transactions import MOVED
from virgule.reader import Reader

_CLOCK_SKEW_MS = 600_000
"""How far a recogniser's clock may be ahead of the worker's."""

_OVERTAKING_RECORDS = 20_000
"""The worker lets streams overtake each other, so updates are only roughly in the order of their input."""

_STEP_EVENTS = 256
_NO_TOPIC = "there is no topic {}; check --topic-prefix, or start `virgule serve` first"

_Step = tuple[list[Event], float]
"""A few events, and the share of the range that is then done."""


class _Extent(NamedTuple):
    """The offsets to read in one partition: context from `warm_up`, then the range from `start` to `end`."""

    partition: TopicPartition
    warm_up: int
    start: int
    end: int
    warm_up_ms: int


def reread(cluster: Cluster, wanted: Range, progress: Callable[[float], None]) -> Iterator[Event]:
    """The range's events, one partition after another, with each update soon after its hypothesis.

    The clients have a thread of their own, since their requests would time out while the caller works.
    """
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="virgule-kafka", daemon=True)
    thread.start()
    steps = _steps(cluster, wanted)
    advancing: asyncio.Future[_Step | None] | None = None

    async def advance() -> _Step | None:
        nonlocal advancing
        advancing = asyncio.ensure_future(anext(steps, None))
        return await advancing

    async def shut_down() -> None:
        if advancing and advancing.cancel():  # the caller was interrupted while it waited
            await asyncio.wait([advancing])
        await steps.aclose()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

    try:
        while step := asyncio.run_coroutine_threadsafe(advance(), loop).result():
            yield from filter(wanted.has_event, step[0])
            progress(step[1])
    finally:
        asyncio.run_coroutine_threadsafe(shut_down(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _steps(cluster: Cluster, wanted: Range) -> AsyncGenerator[_Step, None]:
    inputs, outputs = cluster.topics.hypotheses, cluster.topics.updates
    async with clients.consumer(cluster) as consumer, clients.consumer(cluster) as second:
        found = await describe_topics(consumer, [inputs, outputs])
        if inputs not in found:
            raise BrokerError(_NO_TOPIC.format(inputs))
        count = found[inputs].partitions
        if any((offsets.partition or 0) >= count for offsets in wanted.offsets):
            raise SettingsError(f"{inputs} has only partitions 0 to {count - 1}")
        events, extents = list[Event](), []
        if outputs not in found:
            events.append(Notice(f"what went on air cannot be read: {_NO_TOPIC.format(outputs)}"))
        for number in range(count):
            if offsets := wanted.offsets_in(number):
                extent, notices = await _locate(consumer, TopicPartition(inputs, number), wanted, offsets)
                extents += [extent] if extent else []
                events += notices

        done, total = 0, sum(extent.end - extent.warm_up for extent in extents)
        for extent in extents:
            number = extent.partition.partition
            output = TopicPartition(outputs, number % found[outputs].partitions) if outputs in found else None
            async with aclosing(_merged(consumer, extent, _updates(second, output, extent))) as merged:
                async for event in merged:
                    events.append(event)
                    done += isinstance(event, RecordedInput)
                    if len(events) >= _STEP_EVENTS:
                        yield events, done / total
                        events = []
    yield events, 1.0


async def _locate(
    consumer: AIOKafkaConsumer, partition: TopicPartition, wanted: Range, offsets: Offsets
) -> tuple[_Extent | None, list[Notice]]:
    """Fix the range's ends now, so that records which come during the replay do not prolong it."""
    oldest = (await consumer.beginning_offsets([partition]))[partition]
    newest = (await consumer.end_offsets([partition]))[partition]
    start = max(oldest, offsets.first or 0)
    end = newest if offsets.last is None else min(newest, offsets.last + 1)
    if wanted.since:
        start = max(start, await _offset_at(consumer, partition, _ms(wanted.since), newest))
    if wanted.until:
        end = min(end, await _offset_at(consumer, partition, _ms(wanted.until), newest))
    async with aclosing(_records(consumer, partition, start, newest)) as records:
        first = await anext(records, None)

    notices = []
    if start == oldest > (offsets.first or 0):
        when = f", from {datetime.fromtimestamp(first.timestamp / 1000, UTC):%FT%TZ}" if first else ""
        # The times of removed records went with them.
        has = "may have" if wanted.since or wanted.until else "has"
        notices.append(
            Notice(
                f"retention {has} removed part of the range: {partition.topic} partition "
                f"{partition.partition} now starts at offset {oldest}{when}"
            )
        )
    if first is None or first.offset >= end:
        return None, notices
    warm_up_ms = first.timestamp - round(1000 * wanted.warm_up_s)
    warm_up = (
        min(start, await _offset_at(consumer, partition, warm_up_ms, newest)) if wanted.warm_up_s else start
    )
    return _Extent(partition, warm_up, start, end, warm_up_ms), notices


async def _offset_at(consumer: AIOKafkaConsumer, partition: TopicPartition, time_ms: int, newest: int) -> int:
    found = (await consumer.offsets_for_times({partition: max(0, time_ms)}))[partition]
    return int(found.offset) if found else newest


async def _records(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> AsyncGenerator[ConsumerRecord, None]:
    async with aclosing(clients.read_range(consumer, partition, start, end)) as batches:
        async for batch in batches:
            for record in batch:
                yield record


async def _updates(
    consumer: AIOKafkaConsumer, partition: TopicPartition | None, extent: _Extent
) -> AsyncGenerator[RecordedUpdate, None]:
    if partition is None:
        return
    number, reader = extent.partition.partition, Reader()
    newest = (await consumer.end_offsets([partition]))[partition]
    start = await _offset_at(consumer, partition, extent.warm_up_ms - _CLOCK_SKEW_MS, newest)
    async with aclosing(_records(consumer, partition, start, newest)) as records:
        async for record in records:
            try:
                update = reader.read(record.value or b"")
            except InputError:
                continue  # not the worker's
            if update is None or MOVED in record.headers or not update.run.startswith(f"{number}-"):
                continue
            if update.offset >= extent.end + _OVERTAKING_RECORDS:
                return
            if extent.warm_up <= update.offset < extent.end:
                yield RecordedUpdate(number, update, update.offset < extent.start)


async def _merged(
    consumer: AIOKafkaConsumer, extent: _Extent, updates: AsyncGenerator[RecordedUpdate, None]
) -> AsyncGenerator[Event, None]:
    """The extent's input, with each update after the record that gave it."""
    records = _records(consumer, extent.partition, extent.warm_up, extent.end)
    async with aclosing(records), aclosing(updates):
        due = await anext(updates, None)
        async for record in records:
            if record.value is not None:
                yield RecordedInput.of(record, warm_up=record.offset < extent.start)
            while due and due.update.offset <= record.offset:
                yield due
                due = await anext(updates, None)
        while due:
            yield due
            due = await anext(updates, None)


def _ms(time: datetime) -> int:
    return round(1000 * time.timestamp())
