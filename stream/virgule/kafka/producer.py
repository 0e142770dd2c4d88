"""Sending hypotheses to the input topic, at once or at speaking pace."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from typing import Any

from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster, TopicSettings
from virgule.kafka.topics import create_missing
from virgule.messages import Hypothesis
from virgule.wire import dump_json, hypothesis_to_json

_DELIVERY_S = 60


async def send(cluster: Cluster, hypotheses: AsyncIterable[Hypothesis], settings: TopicSettings) -> None:
    """Send each hypothesis as it comes, keyed by its stream. Return once all are stored."""
    await create_missing(cluster, settings)
    deliveries: deque[tuple[asyncio.Future[Any], int]] = deque()
    unconfirmed_bytes = 0
    async with clients.producer(cluster) as producer:
        try:
            async for hypothesis in hypotheses:
                value, key = dump_json(hypothesis_to_json(hypothesis)), hypothesis.stream.encode()
                unconfirmed_bytes += (size := len(value) + len(key) + clients.RECORD_OVERHEAD_BYTES)
                while deliveries and (deliveries[0][0].done() or unconfirmed_bytes > clients.REQUEST_BYTES):
                    await asyncio.wait_for(deliveries[0][0], _DELIVERY_S)
                    unconfirmed_bytes -= deliveries.popleft()[1]
                deliveries.append((await producer.send(cluster.topics.hypotheses, value, key), size))
            await asyncio.wait_for(asyncio.gather(*(delivery for delivery, _ in deliveries)), _DELIVERY_S)
        except TimeoutError:
            raise BrokerError(
                f"Kafka at {cluster.brokers} stored nothing for {_DELIVERY_S} s; check it"
            ) from None


async def paced(schedule: Iterable[tuple[float, Hypothesis]], speed: float) -> AsyncIterator[Hypothesis]:
    """Yield each hypothesis at its second of the schedule, counted from the start so that lag cannot grow."""
    started = time.monotonic()
    for at_s, hypothesis in schedule:
        await asyncio.sleep(max(0.0, started + at_s / speed - time.monotonic()) if speed else 0)
        yield hypothesis
