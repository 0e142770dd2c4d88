"""Everything that reaches into the private parts of aiokafka 0.14 or Faust 0.15.

Both are pinned to exact versions for this module's sake, and it is the only one to read when either pin
moves. Each piece makes up for something that the public interface does not offer:

- `mend_aiokafka`: aiokafka cannot read past two kinds of batch, overlooks a token that is refused, logs in to
  whichever hosts the first broker names, and has lz4 at a level that is over ten times slower than need be.
- `close`: with the broker gone, stopping a client may hang, or leave its tasks running.
- `connection_failures`: aiokafka logs why it could not connect, and raises an error that does not say.
- `describe_topics`: aiokafka cannot ask for a topic's id, or ask about a topic without creating it.
- `leave_group`: a consumer that stops in a rebalance waits for its end, and for Faust, before it leaves.
- `faust_app`: Faust's settings cannot make it read only committed records, or hand over a fetch whole.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from aiokafka import (
    AIOKafkaClient,
    AIOKafkaConsumer,
    AIOKafkaProducer,
    ConsumerRecord,
    TopicPartition,
    codec,
    conn,
)
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.client import ConnectionGroup
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailed
from aiokafka.protocol import api, metadata
from aiokafka.protocol.group import LeaveGroupRequest
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from virgule.kafka.cluster import LoopbackOnly, refuse_cleartext

UNREADABLE = b"(unreadable: a header's name, in this record or an earlier one of its batch, is not UTF-8)"

_CLOSE_S = 1
_LEAVE_GROUP_S = 2

Client: TypeAlias = AIOKafkaConsumer | AIOKafkaProducer | AIOKafkaAdminClient


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction can leave a transaction's marker with nothing in it."""
        try:
            return bool(super()._contains_abort_marker(batch))
        except KafkaError:
            return False

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        """A stand-in takes the place of each record that cannot be unpacked, so that it can be rejected."""
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            offset: int = self.next_fetch_offset  # type: ignore[has-type]
            self.next_fetch_offset = offset + 1
            yield ConsumerRecord(*self._tp, offset, 0, 0, None, UNREADABLE, None, -1, len(UNREADABLE), ())


class _OAuthAuthenticator(conn.OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, payload: bytes | None) -> Any:
        """A broker refuses a token by answering with a status (RFC 7628), and aiokafka ignores it."""
        if payload and b'"status"' in payload:
            raise SaslAuthenticationFailed(payload[:200].decode(errors="replace"))
        return await super().step(payload)


class _Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    async def connect(self) -> Any:
        """A broker on the loopback address, such as a tunnel's end, may send us on to others."""
        if isinstance(self._security_protocol, LoopbackOnly):
            refuse_cleartext(self.host)
        return await super().connect()


def mend_aiokafka() -> None:
    fetcher.PartitionRecords = _PartitionRecords
    codec.lz4_encode.__defaults__ = (1,)  # the level
    conn.OAuthAuthenticator, conn.AIOKafkaConnection = _OAuthAuthenticator, _Connection


def _connections(client: Client) -> AIOKafkaClient:
    return client.client if isinstance(client, AIOKafkaProducer) else client._client


async def close(client: Client) -> None:
    """Stop a client within seconds, whatever has become of the broker. It raises nothing."""
    stop = client.close if isinstance(client, AIOKafkaAdminClient) else client.stop
    try:
        for step in (stop, _connections(client).close):
            task = asyncio.ensure_future(step())  # on its own, as it may raise a `CancelledError` of its own
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            try:
                await asyncio.wait([task], timeout=_CLOSE_S)
            finally:
                task.cancel()
    finally:
        if isinstance(client, AIOKafkaProducer):  # its tasks would wait for unsent records for ever
            for task in asyncio.all_tasks():
                frame = getattr(task.get_coro(), "cr_frame", None)
                owner = frame and frame.f_locals.get("self")
                if owner is client._sender or owner is client._message_accumulator:
                    task.cancel()


@contextmanager
def connection_failures() -> Iterator[list[object]]:
    """A list that gains the cause of each connection that fails inside the block."""
    failures: list[object] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and isinstance(record.args, tuple) and record.args:
            failures.append(record.args[-1])
        return True

    logger = logging.getLogger("aiokafka")
    logger.addFilter(collect)
    try:
        yield failures
    finally:
        logger.removeFilter(collect)


class TopicInfo(NamedTuple):
    partitions: int
    id: int | None
    """Half of the topic's UUID, which changes if the topic is made anew. Kafka before 2.8 gives none."""


_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_TOPIC_ID = (("id_high", Int64), ("id", Int64))


class _MetadataResponse10(api.Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _broker = (("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)
    _leader = (("error", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32))
    _partitions = CompactArray(*_leader, ("replicas", _NODES), ("isr", _NODES), ("offline", _NODES), _TAGS)
    _topic = (("error", Int16), ("topic", _TEXT), *_TOPIC_ID, ("is_internal", Boolean))
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(*_broker)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(*_topic, ("partitions", _partitions), ("rights", Int32), _TAGS)),
        ("rights", Int32),
        _TAGS,
    )


class _MetadataRequest10(api.RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse10
    SCHEMA = Schema(
        ("topics", CompactArray(*_TOPIC_ID, ("topic", _TEXT), _TAGS)),
        *((flag, Boolean) for flag in ("create_topics", "cluster_rights", "topic_rights")),
        _TAGS,
    )


class _MetadataRequest(api.Request[metadata.MetadataRequest_v4 | _MetadataRequest10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = list(topics)

    def build(self, version: Any) -> Any:
        if version is _MetadataRequest10:
            return version([(0, 0, topic, {}) for topic in self._topics], False, False, False, {})
        return version(self._topics, False)


async def describe_topics(client: Client, topics: Sequence[str]) -> dict[str, TopicInfo]:
    """Those of the topics that exist now, according to the first broker that answers."""
    connections = _connections(client)

    def is_connected(node: int) -> bool:
        connection = connections._conns.get((node, ConnectionGroup.DEFAULT))
        return bool(connection and connection.connected())

    nodes = (broker.nodeId for broker in connections.cluster.brokers())
    # Each is tried twice, since a broker hangs up on the first request after a connection's token expires.
    for node in 2 * sorted(nodes, key=is_connected, reverse=True):
        with suppress(KafkaError):
            found = (await connections.send(node, _MetadataRequest(topics))).to_object()["topics"]
            return {
                topic["topic"]: TopicInfo(len(topic["partitions"]), topic.get("id") or None)
                for topic in found
                if topic["partitions"]
            }
    raise KafkaConnectionError("no broker answers")


def has_coordinator(consumer: AIOKafkaConsumer) -> bool:
    """Whether the broker that runs the consumer's group is within reach."""
    return consumer._coordinator.coordinator_id is not None


async def leave_group(consumer: AIOKafkaConsumer) -> None:
    """Leave at once and for good, or give up within seconds. It may be called from any event loop."""

    async def leave() -> None:
        member = consumer._coordinator
        if member is None or member._closing.done():
            return
        member._closing.set_result(None)
        node, member.coordinator_id = member.coordinator_id, None  # so that it sends nothing more itself
        with suppress(asyncio.CancelledError):  # a task that has not yet begun ends so
            await member._stop_heartbeat_task()  # it would find itself unknown, and have us join anew
        if node is not None:  # the group's own connection may be waiting in a rebalance
            request = LeaveGroupRequest(member.group_id, member.member_id)
            await _connections(consumer).send(node, request, group=ConnectionGroup.DEFAULT)

    if consumer._loop.is_running():
        leaving = asyncio.run_coroutine_threadsafe(leave(), consumer._loop)
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(asyncio.wrap_future(leaving), _LEAVE_GROUP_S)


Fetch = Mapping[TopicPartition, list[ConsumerRecord]]
"""The records in one of the broker's answers to a consumer."""


def faust_app(
    group: str,
    new_consumer: Callable[[], AIOKafkaConsumer],
    on_fetch: Callable[[Fetch], None],
    **settings: Any,
) -> Any:
    """A Faust app with no producer, which reads through the consumer that `new_consumer` makes.

    An agent's message has a whole `Fetch` for its value, since Faust spends more on passing a record along
    than Virgule does on restoring it. Both functions are called on Faust's consumer thread. The app's
    `polled_at` is the last time at which it asked for records.
    """
    import faust  # only the worker needs it, and it is slow to import
    from faust.transport.drivers import aiokafka as driver

    class ConsumerThread(driver.AIOKafkaConsumerThread):
        def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
            return new_consumer()

        async def _fetch_records(self, *arguments: Any, **options: Any) -> Any:
            app.polled_at = time.monotonic()
            if not (fetched := await super()._fetch_records(*arguments, **options)):
                return {}
            on_fetch(fetched)
            partition, records = next(iter(fetched.items()))
            return {partition: [replace(records[-1], key=None, value=fetched)]}

        async def on_thread_stop(self) -> None:
            with suppress(TimeoutError, asyncio.CancelledError):
                await asyncio.wait_for(super().on_thread_stop(), _CLOSE_S)
            if self._consumer:
                await _connections(self._consumer).close()

        async def seek_to_committed(self) -> Any:
            """Where the agent starts does not matter, and Faust crashes if this waits long for the broker."""
            return {}

        def highwater(self, tp: Any) -> int:
            """Only Faust's own metrics use this, and it fails for a partition that was just given up."""
            return 0

        def verify_event_path(self, now: float, tp: Any) -> None:
            """Faust's check logs errors while the broker is away, and can crash in a rebalance."""

    class FetchConsumer(driver.Consumer):
        def _new_consumer_thread(self) -> ConsumerThread:
            return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    class Transport(driver.Transport):
        Consumer = FetchConsumer

    class App(faust.App):
        polled_at = 0.0

        class BootStrategy(faust.app.BootStrategy):
            enable_kafka_producer = False

        def _new_transport(self) -> Transport:
            return Transport(self.conf.broker_consumer, self, loop=self.loop)

    app = App(group, **settings)
    return app
