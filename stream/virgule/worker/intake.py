"""The Faust app: group membership, and an agent that hands raw records to their partitions.

Faust keeps no state here and commits no offsets. Its tables and commits lose records around a rebalance
and after a failed send, so the journal does both jobs, inside its transactions.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from virgule.errors import BrokerError
from virgule.kafka.clients import FETCH_OPTIONS
from virgule.kafka.cluster import Cluster
from virgule.worker.partition_reader import End
from virgule.worker.records import KafkaRecord

SESSION_TIMEOUT_S = 8
"""How long the group waits for a silent worker: most of the stall after `kill -9`."""

_HEARTBEAT_S = 0.5
_LEAVE_S = 2
_POLL_RECORDS = 200
_LIVE_RECORDS = 1000
"""Any further behind, and the agent skips to the partition's end. Reading directly costs far less."""


class Intake:
    def __init__(
        self,
        cluster: Cluster,
        group: str,
        scratch: Path,
        on_record: Callable[[int, KafkaRecord], None],
        on_assigned: Callable[[set[int]], None],
    ) -> None:
        self._topic = cluster.topics.hypotheses
        self._app = app = _App(
            group,
            datadir=scratch,
            web_enabled=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            stream_buffer_maxsize=4096,
            broker_session_timeout=SESSION_TIMEOUT_S,
        )
        app.cluster = cluster
        topic = app.topic(
            self._topic,
            key_type=bytes,
            value_type=bytes,
            key_serializer="raw",
            value_serializer="raw",
            acks=False,
            allow_empty=True,
        )

        @app.agent(topic, name="hypotheses")
        async def forward(stream: Any) -> None:
            async for event in stream.events():
                it = event.message
                on_record(
                    it.partition, KafkaRecord(it.offset, it.key, it.value, it.headers or (), it.timestamp)
                )

        async def assigned(_app: Any, partitions: set[TP], **_: Any) -> None:
            app.polled_at = time.monotonic()
            on_assigned({it.partition for it in partitions if it.topic == self._topic})

        app.on_partitions_assigned.connect(assigned)  # type: ignore[arg-type]

    @property
    def is_member(self) -> bool:
        """Whether the group has given us our share, be it empty, and its coordinator is within reach."""
        app = self._app
        if app.client is None or not app.rebalancing_count or app.rebalancing:
            return False
        return app.client._coordinator.coordinator_id is not None

    @property
    def silent_s(self) -> float:
        """How long Faust has not asked for records, although it has partitions."""
        app = self._app
        return time.monotonic() - app.polled_at if self.is_member and not app.unassigned else 0.0

    def end_of(self, number: int) -> End | None:
        return _end_of(self._app.client, TP(self._topic, number))

    async def run(self) -> None:
        """Run until `stop`, or raise what made Faust give up."""
        try:
            await self._app.start()
            await self._app.wait_until_stopped()
        except Exception as error:
            raise BrokerError(f"the consumer failed: {error}") from error
        if cause := self._app.crash_reason:
            raise BrokerError(f"the consumer failed: {cause!r}")

    async def stop(self) -> None:
        await self._app.stop()


def _end_of(client: AIOKafkaConsumer | None, partition: TP) -> End | None:
    if client is None:
        return None
    try:
        offset, stamp = client.last_stable_offset(partition), client.last_poll_timestamp(partition)
    except (AssertionError, AttributeError):  # Faust's thread has just given the partition up
        return None
    return None if offset is None or offset < 0 or stamp is None else End(offset, stamp)


class _App(faust.App):
    cluster: Cluster
    client: AIOKafkaConsumer | None = None
    polled_at = 0.0

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka_producer = False

    def _new_transport(self) -> "_Transport":
        return _Transport(self.conf.broker_consumer, self, loop=self.loop)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    app: _App

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        """Faust's own reads aborted transactions, and waits 1.5 s on an empty fetch."""
        self.app.client = AIOKafkaConsumer(
            **self.app.cluster.client_options,
            **FETCH_OPTIONS,
            group_id=self.app.conf.id,
            auto_offset_reset="latest",
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=1000 * SESSION_TIMEOUT_S,
            heartbeat_interval_ms=int(1000 * _HEARTBEAT_S),
            max_poll_records=_POLL_RECORDS,
        )
        return self.app.client

    async def _fetch_records(self, consumer: AIOKafkaConsumer, *args: Any, **kwargs: Any) -> Any:
        self.app.polled_at = time.monotonic()
        fetched = await super()._fetch_records(consumer, *args, **kwargs)
        for partition, records in fetched.items():
            end = _end_of(consumer, partition)
            if end and records and end.offset - records[-1].offset > _LIVE_RECORDS:
                consumer.seek(partition, end.offset)
        return fetched

    async def on_thread_stop(self) -> None:
        """With the broker away, aiokafka's `stop` may hang, or raise a `CancelledError` of its own."""
        with suppress(TimeoutError, asyncio.CancelledError):
            await asyncio.wait_for(super().on_thread_stop(), _LEAVE_S)
        if self.app.client:
            await self.app.client._client.close()

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Where the agent starts does not matter, and Faust crashes if this waits long for the broker."""
        return {}

    def highwater(self, tp: TP) -> int:
        return end.offset if (end := _end_of(self.app.client, tp)) else 0

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check logs errors while the broker is away, and can crash in a rebalance."""


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _Transport(driver.Transport):
    Consumer = _Consumer
