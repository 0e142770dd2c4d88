"""Opening aiokafka clients, with failures that say what to check."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from virgule import limits
from virgule.errors import BrokerError
from virgule.kafka.cluster import Cluster
from virgule.kafka.compat import mend_aiokafka

_CONNECT_S = 20
_CLOSE_S = 1

FETCH_OPTIONS = {"isolation_level": "read_committed", "enable_auto_commit": False, "fetch_max_wait_ms": 100}

mend_aiokafka()


def consumer(cluster: Cluster, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    """A consumer in no group, which reads only what transactions have committed."""
    client = AIOKafkaConsumer(
        **cluster.client_options, **FETCH_OPTIONS | {"auto_offset_reset": "earliest"} | options
    )
    return _opened(cluster, client, client.stop, client._client)


def producer(cluster: Cluster, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
    """A producer whose retries neither double nor reorder records. It partitions keys as Java's does."""
    defaults = {"enable_idempotence": True, "max_request_size": 2 * limits.RECORD_BYTES}
    client = AIOKafkaProducer(**cluster.client_options, **defaults | options)
    return _opened(cluster, client, lambda: _stop_producer(client), client.client)


def admin(cluster: Cluster) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
    client = AIOKafkaAdminClient(**cluster.client_options)
    return _opened(cluster, client, client.close, client._client)


@asynccontextmanager
async def _opened(
    cluster: Cluster, client: Any, stop: Callable[[], Awaitable[None]], connections: AIOKafkaClient
) -> AsyncIterator[Any]:
    """Start a client and close it at the end. Kafka's errors inside the block become `BrokerError`."""
    try:
        with _connection_failures() as failures:
            try:
                await asyncio.wait_for(client.start(), _CONNECT_S)
            except (KafkaError, OSError) as error:
                raise BrokerError(_diagnosis(cluster, [*failures, error])) from None
        yield client
    except KafkaError as error:
        raise BrokerError(f"Kafka at {cluster.brokers} failed: {error.__cause__ or error}") from error
    finally:
        # With the broker gone, aiokafka's `stop` may never return, or raise a `CancelledError` of its own.
        for step in (stop, connections.close):
            task = asyncio.ensure_future(step())
            task.add_done_callback(lambda it: it.cancelled() or it.exception())
            try:
                await asyncio.wait([task], timeout=_CLOSE_S)
            finally:
                task.cancel()


async def _stop_producer(client: AIOKafkaProducer) -> None:
    """With the broker gone, `stop` waits for unsent records for ever, and its tasks would outlive it."""
    try:
        await client.stop()
    finally:
        for task in asyncio.all_tasks():
            frame = getattr(task.get_coro(), "cr_frame", None)
            owner = frame and frame.f_locals.get("self")
            if owner is client._sender or owner is client._message_accumulator:
                task.cancel()


@contextmanager
def _connection_failures() -> Iterator[list[object]]:
    """aiokafka raises only `Unable to bootstrap`. The cause is in what it logs."""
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


def _diagnosis(cluster: Cluster, failures: list[object]) -> str:
    cause = " ".join(str(failures[0]).split()) or "no answer in time"
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        fix = "give the broker's authority with --tls-ca, and use a name that its certificate has"
    elif "authentic" in cause.lower() or "sasl" in cause.lower():
        fix = "check --sasl-mechanism, --sasl-username and the password"
    elif any(sign in cause for sign in ("Connect call failed", "Name or service", "name resolution")):
        fix = "check --broker, or start a local one with `make broker`"
    else:
        fix = "check --broker, and that the TLS and SASL options match its listener"
    return f"cannot connect to Kafka at {cluster.brokers} ({cause}); {fix}"
