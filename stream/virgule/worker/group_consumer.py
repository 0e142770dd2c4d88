"""The Faust app: membership of the consumer group, and an agent that hands live records to their partitions.

Faust keeps no state here and commits no offsets. Its tables and commits lose records around a rebalance
and after a failed send, so each partition's transactions do both jobs.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from virgule.errors import BrokerError
from virgule.kafka import compat
from virgule.kafka.clients import FETCH_OPTIONS
from virgule.kafka.cluster import Cluster
from virgule.worker.partition_reader import PartitionEnd

_SESSION_TIMEOUT_S = 8
"""How long the group waits for a silent worker, which is most of the stall after `kill -9`."""
_METADATA_AGE_S = 3
"""How long it takes the group to notice that partitions have been added."""
_HEARTBEAT_S = 0.5
_FULL_FETCH_BYTES = 256 << 10
_LIVE_RECORDS = 1000
"""A partition that is further behind than this reads its backlog directly, and the agent skips to the end."""


class GroupConsumer:
    """This worker's place in the group. The broker gathers records for `linger_s` before it answers."""

    def __init__(
        self,
        cluster: Cluster,
        group: str,
        linger_s: float,
        scratch: Path,
        on_records: Callable[[int, Sequence[ConsumerRecord]], None],
        on_assigned: Callable[[set[int]], None],
    ) -> None:
        self._cluster, self._group, self._linger_s = cluster, group, linger_s
        self._topic = cluster.topics.hypotheses
        self._client: AIOKafkaConsumer | None = None
        self._app = app = compat.faust_app(
            group,
            self._new_client,
            self._skip_backlogs,
            datadir=scratch,
            web_enabled=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            broker_session_timeout=_SESSION_TIMEOUT_S,
        )

        async def forward(stream: Any) -> None:
            async for fetch in stream:
                for partition, records in fetch.items():
                    on_records(partition.partition, records)

        async def assigned(_app: Any, partitions: set[TopicPartition], **_: Any) -> None:
            app.polled_at = time.monotonic()
            on_assigned({partition.partition for partition in partitions if partition.topic == self._topic})

        topic = app.topic(self._topic, value_type=bytes, value_serializer="raw", acks=False, allow_empty=True)
        app.agent(topic, name="hypotheses")(forward)
        app.on_partitions_assigned.connect(assigned)

    @property
    def is_member(self) -> bool:
        """Whether the group has given us our share, be it empty, and its coordinator is within reach."""
        if self._client is None or not self._app.rebalancing_count or self._app.rebalancing:
            return False
        return compat.has_coordinator(self._client)

    @property
    def silent_s(self) -> float:
        """How long Faust has not asked for records, although it has partitions."""
        return time.monotonic() - self._app.polled_at if self.is_member and not self._app.unassigned else 0.0

    def end_of(self, number: int) -> PartitionEnd | None:
        """Where a partition ended when the broker last answered, if it has."""
        client, partition = self._client, TopicPartition(self._topic, number)
        if client is None:
            return None
        try:
            offset, stamp = client.last_stable_offset(partition), client.last_poll_timestamp(partition)
        except (AssertionError, AttributeError):  # Faust's thread has just given the partition up
            return None
        return None if offset is None or offset < 0 or stamp is None else PartitionEnd(offset, stamp)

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
        if self._client:
            await compat.leave_group(self._client)
        await self._app.stop()

    def _new_client(self) -> AIOKafkaConsumer:
        linger = {"fetch_min_bytes": _FULL_FETCH_BYTES, "fetch_max_wait_ms": round(1000 * self._linger_s)}
        self._client = AIOKafkaConsumer(
            **self._cluster.client_options | {"metadata_max_age_ms": 1000 * _METADATA_AGE_S},
            **FETCH_OPTIONS | (linger if linger["fetch_max_wait_ms"] else {}),
            group_id=self._group,
            auto_offset_reset="latest",
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=1000 * _SESSION_TIMEOUT_S,
            heartbeat_interval_ms=round(1000 * _HEARTBEAT_S),
        )
        return self._client

    def _skip_backlogs(self, fetch: compat.Fetch) -> None:
        for partition, records in fetch.items():
            end = self.end_of(partition.partition)
            if self._client and end and end.offset - records[-1].offset > _LIVE_RECORDS:
                self._client.seek(partition, end.offset)
