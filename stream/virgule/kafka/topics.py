"""Creating the topics, and checking that existing ones will do."""

import asyncio
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidPartitionsError,
    InvalidReplicationFactorError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from virgule import limits
from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster, Topics, TopicSettings
from virgule.kafka.compat import describe_topics

_MIB = 1 << 20
_HOUR_MS = 3_600_000
_LONGEST_SEGMENT_MS = 600_000
_OUTPUT_BYTES, CHECKPOINT_BYTES = _MIB, 2 * _MIB
"""No update and no checkpoint is as large as these."""

Preferences = Mapping[str, Sequence[object]]
"""The values that would do for each of a topic's settings, best first. Managed clusters refuse some."""

# A worker reads a state partition whole when it takes it over, so old checkpoints must go quickly.
# Redpanda silently raises `segment.ms` to ten minutes, so there the segments' size is what bounds them.
_STATE_PREFERENCES: Preferences = {
    "max.message.bytes": [CHECKPOINT_BYTES],
    "segment.ms": [20_000, _LONGEST_SEGMENT_MS, 4 * _HOUR_MS],
    "segment.bytes": [4 * _MIB, 50 * _MIB],
    "min.cleanable.dirty.ratio": [0.01],
    "delete.retention.ms": [120_000],
}

log = logging.getLogger(__name__)


async def create_missing(cluster: Cluster, settings: TopicSettings) -> None:
    """Create those of the four topics that do not exist, and return once the brokers know of them."""
    topics = cluster.topics
    retention = {"retention.ms": [round(settings.retention_days * 24 * _HOUR_MS)]}
    preferences: dict[str, Preferences] = {
        topics.hypotheses: retention | {"max.message.bytes": [limits.RECORD_BYTES, 8 * _MIB, 2 * _MIB]},
        topics.updates: retention | {"max.message.bytes": [_OUTPUT_BYTES]},
        topics.rejected: retention | {"max.message.bytes": [_OUTPUT_BYTES]},
        topics.state: _STATE_PREFERENCES,
    }
    async with clients.admin(cluster) as admin:
        existing = await describe_topics(admin, topics.all())
        partitions = (
            existing[topics.hypotheses].partitions if topics.hypotheses in existing else settings.partitions
        )
        for name in preferences.keys() - existing.keys():
            replicas = settings.replication or await _most_replicas(admin, name)
            required = {"cleanup.policy": "compact" if name == topics.state else "delete"}
            wanted = {key: [value] for key, value in _durability(replicas).items()} | dict(preferences[name])
            await _create(admin, NewTopic(name, partitions, replicas, None, required), wanted)
        for _ in range(100):  # brokers learn of a new topic a moment after it is made
            if len(await describe_topics(admin, topics.all())) == len(preferences):
                break
            await asyncio.sleep(0.1)


def _durability(replicas: int) -> dict[str, object]:
    """The settings with which an acknowledged record is on a second broker, and on whichever leads next."""
    return {"min.insync.replicas": 2, "unclean.leader.election.enable": "false"} if replicas > 1 else {}


async def _most_replicas(admin: AIOKafkaAdminClient, name: str) -> int:
    """Ask by dry runs, since the list of brokers leaves out those that are down just now."""
    for replicas in (3, 2):
        [(_, code, _)] = (await admin.create_topics([NewTopic(name, 1, replicas)], None, True)).topic_errors
        if code != InvalidReplicationFactorError.errno:
            return replicas
    return 1


async def _create(admin: AIOKafkaAdminClient, topic: NewTopic, preferences: Preferences) -> None:
    """Create a topic with the best of each setting that the cluster allows, which dry runs find out."""

    async def refusal(config: Mapping[str, object], *, dry_run: bool = False) -> str | None:
        whole = topic.topic_configs | {key: str(value) for key, value in config.items()}
        request = NewTopic(topic.name, topic.num_partitions, topic.replication_factor, None, whole)
        [(_, code, reason)] = (await admin.create_topics([request], validate_only=dry_run)).topic_errors
        return None if code in (0, TopicAlreadyExistsError.errno) else reason or for_code(code).__name__

    if not await refusal({key: values[0] for key, values in preferences.items()}):
        return
    allowed: dict[str, object] = {}
    for key, values in preferences.items():
        for value in values:
            if not await refusal(allowed | {key: value}, dry_run=True):
                allowed[key] = value
                break
    if cause := await refusal(allowed):
        raise BrokerError(
            f"cannot create the topic {topic.name} ({cause}); create it, or check --replication"
        )
    for key, (best, *_) in preferences.items():
        if allowed.get(key) != best:
            instead = allowed.get(key, "the default")
            log.warning("the cluster refuses %s=%s, so %s has %s", key, best, topic.name, instead)


async def extend_state(cluster: Cluster) -> None:
    """Give the state topic a partition for each of the input's, after partitions were added to the input."""
    topics = cluster.topics
    async with clients.admin(cluster) as admin:
        counts = await _partition_counts(admin, topics)
        if not (shortage := _state_shortage(topics, counts)):
            return
        try:
            await admin.create_partitions({topics.state: NewPartitions(counts[topics.hypotheses])})
        except InvalidPartitionsError:
            return  # another worker was quicker
        except KafkaError as error:
            raise BrokerError(f"{shortage} ({type(error).__name__})") from None
    log.warning(
        "%s now has %d partitions, as %s has", topics.state, counts[topics.hypotheses], topics.hypotheses
    )


async def _partition_counts(admin: AIOKafkaAdminClient, topics: Topics) -> dict[str, int]:
    """The number of partitions in each of the topics that exists."""
    return {name: topic.partitions for name, topic in (await describe_topics(admin, topics.all())).items()}


class Survey(NamedTuple):
    """The cluster and those of the four topics that exist. Each fault and risk comes with its remedy."""

    brokers: int
    partitions: dict[str, int]
    faults: list[str]
    """What would keep a worker from running safely."""
    risks: list[str]
    """Settings that work until the day when they matter."""


async def survey(cluster: Cluster) -> Survey:
    topics, faults, risks = cluster.topics, [], []
    needs = {topics.updates: _OUTPUT_BYTES, topics.rejected: _OUTPUT_BYTES, topics.state: CHECKPOINT_BYTES}
    async with clients.admin(cluster) as admin:
        brokers = len((await admin.describe_cluster())["brokers"])
        counts = await _partition_counts(admin, topics)
        for topic in await admin.describe_topics(list(counts)) if counts else ():
            name, settings = topic["topic"], await _settings_of(admin, topic["topic"])
            replicas = min((len(partition["replicas"]) for partition in topic["partitions"]), default=brokers)
            found = _risks_of(settings, replicas, needs.get(name, 0), is_state=name == topics.state)
            risks += [f"{name} has {risk}" for risk in found]
            if replicas == 1 < brokers:
                risks.append(f"{name} has one replica, and loses words with its broker; reassign it to three")
            if name == topics.state and (policy := settings.get("cleanup.policy", "compact")) != "compact":
                faults.append(f"{name} has cleanup.policy={policy}, and would lose state; set it to compact")
    if shortage := _state_shortage(topics, counts):
        faults.append(shortage)
    return Survey(brokers, counts, faults, risks)


def _risks_of(settings: Mapping[str, str], replicas: int, need: int, *, is_state: bool) -> Iterator[str]:
    """A setting that we may not see, or that the cluster does not have, is taken to be right."""
    if int(limit := settings.get("max.message.bytes", need)) < need:
        yield f"max.message.bytes={limit}, and a larger record would stop its partition; set it to {need}"
    if not is_state and "compact" in (policy := settings.get("cleanup.policy", "")):
        yield f"cleanup.policy={policy}, which keeps only a stream's last record; set it to delete"
    if is_state and int(segment_ms := settings.get("segment.ms", 0)) > _LONGEST_SEGMENT_MS:
        yield (
            f"segment.ms={segment_ms}, so taking a partition over will grow slow; "
            f"set it to {_STATE_PREFERENCES['segment.ms'][0]}, or as low as the cluster allows"
        )
    for key, unsafe in (("min.insync.replicas", "1"), ("unclean.leader.election.enable", "true")):
        if replicas > 1 and settings.get(key) == unsafe:
            safe = _durability(replicas)[key]
            yield f"{key}={unsafe}, and can lose acknowledged words when a broker dies; set it to {safe}"


def _state_shortage(topics: Topics, counts: Mapping[str, int]) -> str | None:
    """What to do, if the state topic has fewer partitions than the input."""
    have, need = counts.get(topics.state, 0), counts.get(topics.hypotheses, 0)
    fault = f"{topics.state} has {have} partitions and {topics.hypotheses} has {need}"
    return f"{fault}; raise the first to {need}" if 0 < have < need else None


async def _settings_of(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    """Those of a topic's settings that we are allowed to see."""
    [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    [(*_, entries)] = response.resources
    return {key: value for key, value, *_ in entries if value is not None}
