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

_UNCONFIRMED = 1000
_DELIVERY_S = 60


async def send(cluster: Cluster, hypotheses: AsyncIterable[Hypothesis], topic_settings: TopicSettings) -> int:
    """Send each hypothesis as it comes, keyed by its stream. Return how many, once all are stored."""
    await create_missing(cluster, topic_settings)
    deliveries: deque[asyncio.Future[Any]] = deque()
    count = 0
    async with clients.producer(cluster) as producer:
        try:
            async for hypothesis in hypotheses:
                value, key = dump_json(hypothesis_to_json(hypothesis)), hypothesis.stream.encode()
                deliveries.append(await producer.send(cluster.topics.hypotheses, value, key))
                count += 1
                while deliveries and (deliveries[0].done() or len(deliveries) > _UNCONFIRMED):
                    await asyncio.wait_for(deliveries.popleft(), _DELIVERY_S)
            await asyncio.wait_for(asyncio.gather(*deliveries), _DELIVERY_S)
        except TimeoutError:
            raise BrokerError(
                f"Kafka at {cluster.brokers} stored nothing for {_DELIVERY_S} s; check it"
            ) from None
    return count


async def paced(schedule: Iterable[tuple[float, Hypothesis]], speed: float) -> AsyncIterator[Hypothesis]:
    """Yield each hypothesis at its second of the schedule, counted from the start so that lag cannot grow."""
    started = time.monotonic()
    for at_s, hypothesis in schedule:
        await asyncio.sleep(max(0.0, started + at_s / speed - time.monotonic()) if speed else 0)
        yield hypothesis
