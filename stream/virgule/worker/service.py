"""The worker: its partitions, engine threads, Faust app and web port, started and stopped together."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from aiokafka import ConsumerRecord

from virgule.errors import BrokerError
from virgule.kafka.cluster import Cluster, TopicSettings
from virgule.kafka.history import RecordedInput
from virgule.kafka.topics import create_missing, extend_state, survey
from virgule.listening import listening, probe_routes
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.worker.group_consumer import GroupConsumer
from virgule.worker.inference import Inference, try_out
from virgule.worker.metrics import Metrics
from virgule.worker.partition import Partition, WorkerContext
from virgule.worker.partition_processor import PartitionLimits

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
STUCK_S = 300
"""Longer than the largest record that the limits allow takes on one core."""
_STOP_S = 3
_GLOSSARY_CHECK_S = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class WorkerOptions:
    """The options of `virgule serve` that concern neither the connection nor the restoring."""

    group: str = "virgule"
    topic_settings: TopicSettings = field(default_factory=TopicSettings)
    web_host: str = "127.0.0.1"
    web_port: int | None = None
    max_streams: int = 10_000
    expire_after_s: float = 3600
    overload_after_s: float = 5
    linger_s: float = 0.05


def run_until_signalled(work: Coroutine[None, None, None], stop: Callable[[], None]) -> None:
    with asyncio.Runner() as runner:
        for number in STOP_SIGNALS:
            runner.get_loop().add_signal_handler(number, stop)
        runner.run(work)


class Worker:
    """One member of a consumer group, which restores the streams of the partitions that it is assigned."""

    def __init__(self, cluster: Cluster, configs: StreamConfigs, options: WorkerOptions) -> None:
        self._cluster, self._configs, self._options = cluster, configs, options
        self.metrics = Metrics()
        self._inference = Inference(self.metrics)
        self._partitions: dict[int, Partition] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._stopping = asyncio.Event()
        self._consumer: GroupConsumer | None = None
        self._failure: BaseException | None = None
        self.metrics.streams.set_function(self._open_streams)
        self.metrics.partitions.set_function(lambda: len(self._partitions))
        self.metrics.lag.set_function(self._lag)
        self.metrics.ready.set_function(lambda: not self.unready())

    async def run(self) -> None:
        """Serve until `stop`. Trouble with Kafka after the start is ridden out."""
        options = self._options
        async with AsyncExitStack() as stack:
            if options.web_port:
                routes = probe_routes(self.unhealthy, self.unready, self.metrics.registry)
                await stack.enter_async_context(listening(routes, options.web_host, options.web_port))
            await self._prepare()
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="virgule-")))
            self._consumer = consumer = GroupConsumer(
                self._cluster, options.group, options.linger_s, scratch, self._deliver, self._assign
            )
            for work in (self._watch_glossaries(), consumer.run()):
                task = asyncio.create_task(work)
                task.add_done_callback(self._stop_with)
                stack.callback(task.cancel)
            models = ", ".join(model.name for model in self._configs.models.values())
            log.info(
                "serving %s at %s with %s", self._cluster.topics.hypotheses, self._cluster.brokers, models
            )
            await self._stopping.wait()
            await self._wind_down(consumer)
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stopping.set()

    async def until_ready(self) -> None:
        while self.unready():  # noqa: ASYNC110 - Faust has no event for it
            await asyncio.sleep(0.05)

    async def _prepare(self) -> None:
        for model in self._configs.models.values():
            try_out(model)
        await create_missing(self._cluster, self._options.topic_settings)
        await extend_state(self._cluster)
        if (found := await survey(self._cluster)).faults:
            raise BrokerError(found.faults[0])
        for risk in found.risks:
            log.warning("%s", risk)

    def _assign(self, numbers: set[int]) -> None:
        """A partition that stays ours carries straight on. Had another worker held it, we would be fenced."""
        if self._stopping.is_set() or self._consumer is None:
            return
        log.info("assigned partitions %s", sorted(numbers))
        if not numbers:
            log.warning("this worker is idle, as the group has more workers than the input has partitions")
        for number in self._partitions.keys() - numbers:
            self._give_up(number)
        for number in numbers - self._partitions.keys():
            self._partitions[number] = partition = Partition(number, self._context(self._consumer))
            self._serving[number] = task = asyncio.create_task(partition.run())
            task.add_done_callback(self._stop_with)

    def _give_up(self, number: int) -> None:
        """Cancel a partition, and tell it to stop too, in case a library swallows the cancellation."""
        self._partitions.pop(number).stop()
        task = self._serving.pop(number)
        task.remove_done_callback(self._stop_with)
        task.cancel()

    def _context(self, consumer: GroupConsumer) -> WorkerContext:
        options = self._options
        limits = PartitionLimits(
            self._configs, options.expire_after_s, self._has_room, self._is_late, self._inference.turn_records
        )
        return WorkerContext(self._cluster, options.group, limits, consumer, self._inference, self.metrics)

    def _deliver(self, number: int, records: Sequence[ConsumerRecord]) -> None:
        if partition := self._partitions.get(number):
            partition.deliver(records)

    def _has_room(self) -> bool:
        return self._open_streams() < self._options.max_streams

    def _is_late(self, record: RecordedInput) -> bool:
        """Skip steps only if the record has waited too long and the backlog would take too long as well."""
        limit_s = self._options.overload_after_s
        return time.time() - record.sent_at > limit_s and self._lag() * self._inference.job_cost_s > limit_s

    async def _watch_glossaries(self) -> None:
        while True:
            await asyncio.sleep(_GLOSSARY_CHECK_S)
            self.metrics.glossary_errors.inc(await asyncio.to_thread(self._configs.refresh_files))

    def _stop_with(self, task: asyncio.Task[None]) -> None:
        """None of our tasks ends of its own accord, so one that does takes the worker with it."""
        error = None if task.cancelled() else task.exception()
        if not self._stopping.is_set():
            self._failure = error or BrokerError(
                "a Kafka client stopped of its own accord; start the worker again"
            )
            self._stopping.set()

    async def _wind_down(self, consumer: GroupConsumer) -> None:
        """Write what is done, then leave the group, so that the next owner starts at once."""
        for partition in self._partitions.values():
            partition.stop()
        if self._serving:
            await asyncio.wait(self._serving.values(), timeout=_STOP_S)
        for number in list(self._partitions):
            self._give_up(number)
        await asyncio.wait([asyncio.create_task(consumer.stop())], timeout=_STOP_S)
        log.info("stopped")

    def _open_streams(self) -> int:
        """Count the open streams in a copy of the partitions, since the steps' thread asks too."""
        return sum(partition.open_streams for partition in list(self._partitions.values()))

    def _lag(self) -> int:
        return sum(partition.lag for partition in self._partitions.values())

    def unhealthy(self) -> list[str]:
        """The problems that a restart would cure. A broker that is down is not one of them."""
        problems = []
        if self._inference.busy_s > STUCK_S:
            problems.append(f"the engine has been on one batch for over {STUCK_S} s")
        if self._consumer and self._consumer.silent_s > STUCK_S:
            problems.append(f"the consumer has not asked for records for over {STUCK_S} s")
        return problems

    def unready(self) -> list[str]:
        problems = self.unhealthy()
        if self._stopping.is_set():
            problems.append("the worker is stopping")
        if self._consumer is None or not self._consumer.is_member:
            problems.append("the consumer group is out of reach, or is sharing out its partitions")
        return problems + [
            problem for _, partition in sorted(self._partitions.items()) if (problem := partition.problem)
        ]
