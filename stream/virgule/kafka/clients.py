"""Opening aiokafka clients, with failures that say what to check, and reading a fixed range of records."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from virgule import limits
from virgule.errors import BrokerError
from virgule.kafka import compat
from virgule.kafka.cluster import OAUTHBEARER, Cluster

REQUEST_BYTES = 1_000_000
"""The most that a producer may have unconfirmed. Event Hubs hangs up on a request of over 1,046,528 bytes."""
RECORD_OVERHEAD_BYTES = 100

_CONNECT_S = 30
_STALL_S = 30

FETCH_OPTIONS = {"isolation_level": "read_committed", "enable_auto_commit": False, "fetch_max_wait_ms": 100}

compat.mend_aiokafka()


def consumer(cluster: Cluster, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    """A consumer in no group, which reads only what transactions have committed."""
    defaults = cluster.client_options | FETCH_OPTIONS | {"auto_offset_reset": "earliest"}
    return _opened(cluster, AIOKafkaConsumer(**defaults | options))


def producer(cluster: Cluster, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
    """A producer whose retries neither double nor reorder records. It partitions keys as Java's does."""
    defaults = cluster.client_options | {
        "enable_idempotence": True,
        "max_request_size": 2 * limits.RECORD_BYTES,
        "compression_type": None if cluster.compression == "none" else cluster.compression,
    }
    return _opened(cluster, AIOKafkaProducer(**defaults | options))


def admin(cluster: Cluster, **options: Any) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
    return _opened(cluster, AIOKafkaAdminClient(**cluster.client_options | options))


@asynccontextmanager
async def _opened(cluster: Cluster, client: compat.Client) -> AsyncIterator[Any]:
    """Start a client and close it at the end. Kafka's errors inside the block become `BrokerError`."""
    try:
        with compat.connection_failures() as failures:
            try:
                await asyncio.wait_for(client.start(), _CONNECT_S)
            except (KafkaError, OSError) as error:
                raise BrokerError(_diagnosis(cluster, [*failures, error][0])) from None
        yield client
    except KafkaError as error:
        raise BrokerError(f"Kafka at {cluster.brokers} failed: {error.__cause__ or error}") from error
    finally:
        await compat.close(client)


def _diagnosis(cluster: Cluster, failure: object) -> str:
    cause = " ".join(str(failure).split()) or "no answer in time"
    if "--sasl-token" in cause:
        return cause
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        fix = "give the broker's authority with --tls-ca, and use a name that its certificate has"
    elif any(sign in cause for sign in ("Connect call failed", "Name or service", "name resolution")):
        fix = "check --broker, or start a local one with `make broker`"
    elif cluster.sasl_mechanism == OAUTHBEARER:
        fix = "check that the token is valid there, with its scope and extensions, and the TLS options"
    elif "authentic" in cause.lower() or "sasl" in cause.lower():
        fix = "check --sasl-mechanism, --sasl-username and the password"
    else:
        fix = "check --broker, and that the TLS and SASL options match its listener"
    return f"cannot connect to Kafka at {cluster.brokers} ({cause}); {fix}"


async def read_range(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """Batches of the records from offset `start` up to `end`, less any that retention has removed."""
    if start >= end:
        return
    consumer.assign([partition])
    consumer.seek(partition, start)
    position, moved_at = start, time.monotonic()
    try:
        while position < end:
            batch = (await consumer.getmany(partition, timeout_ms=20, max_records=2000)).get(partition, [])
            # Transactions leave gaps in the offsets, so the end may be passed with no record to show it.
            if (latest := await consumer.position(partition)) != position:
                position, moved_at = latest, time.monotonic()
            elif time.monotonic() - moved_at > _STALL_S:
                raise BrokerError(f"{partition.topic} gave no record for {_STALL_S} s; check the broker")
            if records := [record for record in batch if record.offset < end]:
                yield records
                moved_at = time.monotonic()
    finally:
        consumer.pause(partition)  # unsubscribing would fetch the metadata of every topic in the cluster
