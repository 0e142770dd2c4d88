"""The two ways that the bulletin can take: straight through the processor, or through Kafka and a worker."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from virgule.captions.live.update_consumer import resuming
from virgule.demo.bulletin import bulletin
from virgule.errors import InputError, VirguleError
from virgule.formats.pacing import schedule
from virgule.kafka.cluster import Cluster, Topics, TopicSettings
from virgule.kafka.producer import paced, send
from virgule.messages import Update
from virgule.pipeline.processor import Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Record

_NAME = "virgule-demo"
_TOPIC_SETTINGS = TopicSettings(partitions=1, retention_days=1)


Show = Callable[[Update], None]


async def play_directly(configs: StreamConfigs, speed: float, show: Show) -> None:
    # A run is named after its first offset, and a page that is left open must tell this one from the last.
    processor, offset = Processor(configs), time.time_ns() // 1_000_000
    async for hypothesis in paced(schedule(bulletin("bulletin"), heartbeats=False), speed):
        for outcome in processor.process([Record(offset := offset + 1, hypothesis)]):
            if not isinstance(outcome, Update):
                raise InputError(f"the bulletin was refused: {outcome.reason}")
            show(outcome)


async def play_through_kafka(cluster: Cluster, configs: StreamConfigs, speed: float, show: Show) -> None:
    """Use topics and a worker of the demo's own, so that a service on the same cluster is left alone."""
    from virgule.worker.service import Worker, WorkerOptions

    cluster, stream = replace(cluster, topics=Topics.under(_NAME)), f"bulletin-{uuid.uuid4().hex[:6]}"
    worker = Worker(cluster, configs, WorkerOptions(_NAME, _TOPIC_SETTINGS))
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(worker.run())
            await worker.until_ready()
            async with aclosing(resuming(cluster, {}, from_start=False)) as batches:
                await anext(batches)  # the first one fixes where reading starts
                hypotheses = paced(schedule(bulletin(stream), heartbeats=False), speed)
                tasks.create_task(send(cluster, hypotheses, _TOPIC_SETTINGS))
                async for update in (arrival.update async for batch in batches for arrival in batch.arrivals):
                    if update.stream == stream:
                        show(update)
                        if update.closed:
                            break
            worker.stop()
    except* VirguleError as errors:
        raise errors.exceptions[0] from None
