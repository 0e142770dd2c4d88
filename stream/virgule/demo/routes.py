"""The two ways that the bulletin can take: straight through the engine, or through Kafka and a worker."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import replace

from virgule.demo.bulletin import bulletin
from virgule.errors import VirguleError
from virgule.formats.pacing import schedule
from virgule.kafka.cluster import Cluster, Layout, Topics
from virgule.kafka.producer import paced, send
from virgule.kafka.updates import following
from virgule.messages import Update
from virgule.pipeline.engine import Engine, Job
from virgule.pipeline.stream_configs import StreamConfigs

_NAME = "virgule-demo"
_LAYOUT = Layout(partitions=1, retention_days=1)


Show = Callable[[Update], None]


async def play_directly(setups: StreamConfigs, speed: float, show: Show) -> None:
    engine, offset = Engine(setups), 0
    async for hypothesis in paced(schedule(bulletin("bulletin"), heartbeats=False), speed):
        [job] = engine.run([Job.of(hypothesis, offset := offset + 1)])
        for update in job.updates:
            show(update)


async def play_through_kafka(cluster: Cluster, setups: StreamConfigs, speed: float, show: Show) -> None:
    """With topics and a worker of the demo's own, so that a service on the same cluster is left alone."""
    from virgule.worker.service import Worker, WorkerOptions

    cluster, stream = replace(cluster, topics=Topics.under(_NAME)), f"bulletin-{uuid.uuid4().hex[:6]}"
    worker = Worker(cluster, setups, WorkerOptions(_NAME, _LAYOUT))
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(worker.run())
            await worker.until_ready()
            async with following(cluster) as updates:
                hypotheses = paced(schedule(bulletin(stream), heartbeats=False), speed)
                tasks.create_task(send(cluster, hypotheses, _LAYOUT))
                async for update in updates:
                    if update.stream == stream:
                        show(update)
                        if update.closed:
                            break
            worker.stop()
    except* VirguleError as errors:
        raise errors.exceptions[0] from None
