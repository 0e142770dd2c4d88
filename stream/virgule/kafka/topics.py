"""Creating the topics, and checking that existing ones will do."""

import asyncio
import logging
from collections.abc import Mapping, Sequence

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import InvalidPartitionsError, KafkaError, TopicAlreadyExistsError, for_code

from virgule import limits
from virgule.errors import BrokerError
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster, Topics, TopicSettings
from virgule.kafka.compat import describe_topics

_MIB = 1 << 20
_HOUR_MS = 3_600_000
_LONGEST_SEGMENT_MS = 600_000
_OUTPUT_BYTES, _CHECKPOINT_BYTES = _MIB, 2 * _MIB
"""The limits on input keep every update and every checkpoint below these sizes."""

Preferences = Mapping[str, Sequence[int | float]]
"""The values that would do for each of a topic's settings, best first. Managed clusters refuse some."""

# A worker reads a state partition whole when it takes it over, so old checkpoints must go quickly.
_STATE_PREFERENCES: Preferences = {
    "max.message.bytes": [_CHECKPOINT_BYTES],
    "segment.ms": [20_000, _LONGEST_SEGMENT_MS, 4 * _HOUR_MS],
    "segment.bytes": [50 * _MIB],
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
            replication = settings.replication or min(3, len((await admin.describe_cluster())["brokers"]))
            required = {"cleanup.policy": "compact"} if name == topics.state else {}
            await _create(admin, NewTopic(name, partitions, replication, None, required), preferences[name])
        for _ in range(100):  # brokers learn of a new topic a moment after it is made
            if len(await describe_topics(admin, topics.all())) == len(preferences):
                break
            await asyncio.sleep(0.1)


async def _create(admin: AIOKafkaAdminClient, topic: NewTopic, preferences: Preferences) -> None:
    """Create a topic with the best of each setting that the cluster allows, which dry runs find out."""

    async def refusal(config: Mapping[str, int | float], *, dry_run: bool = False) -> str | None:
        whole = topic.topic_configs | {key: str(value) for key, value in config.items()}
        request = NewTopic(topic.name, topic.num_partitions, topic.replication_factor, None, whole)
        [(_, code, reason)] = (await admin.create_topics([request], validate_only=dry_run)).topic_errors
        return None if code in (0, TopicAlreadyExistsError.errno) else reason or for_code(code).__name__

    if not await refusal({key: values[0] for key, values in preferences.items()}):
        return
    allowed: dict[str, int | float] = {}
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
        counts = await partition_counts(admin, topics)
        if not 0 < counts.get(topics.state, 0) < counts.get(topics.hypotheses, 0):
            return
        try:
            await admin.create_partitions({topics.state: NewPartitions(counts[topics.hypotheses])})
        except InvalidPartitionsError:
            return  # another worker was quicker
        except KafkaError as error:
            raise BrokerError(f"{_too_few_partitions(topics, counts)} ({type(error).__name__})") from None
    log.warning(
        "%s now has %d partitions, as %s has", topics.state, counts[topics.hypotheses], topics.hypotheses
    )


async def partition_counts(admin: AIOKafkaAdminClient, topics: Topics) -> dict[str, int]:
    """The number of partitions in each of the topics that exists."""
    return {name: topic.partitions for name, topic in (await describe_topics(admin, topics.all())).items()}


async def partitions_of(cluster: Cluster, topic: str) -> list[TopicPartition]:
    async with clients.admin(cluster) as admin:
        found = (await describe_topics(admin, [topic])).get(topic)
    if not found:
        raise BrokerError(f"there is no topic {topic}; check --topic-prefix, or start `virgule serve` first")
    return [TopicPartition(topic, number) for number in range(found.partitions)]


async def faults_in(cluster: Cluster) -> list[str]:
    """What would keep a worker from running safely on the topics that exist, each with its remedy."""
    topics = cluster.topics
    async with clients.admin(cluster) as admin:
        counts = await partition_counts(admin, topics)
        if topics.state not in counts:
            return []
        policy = await _setting(admin, topics.state, "cleanup.policy")
    faults = []
    if policy not in (None, "compact"):
        faults.append(f"{topics.state} has cleanup.policy={policy}, and would lose state; set it to compact")
    if counts[topics.state] < counts.get(topics.hypotheses, 0):
        faults.append(_too_few_partitions(topics, counts))
    return faults


async def risks_in(cluster: Cluster) -> list[str]:
    """Settings that work until the day when they matter, each with its remedy."""
    topics, risks = cluster.topics, []
    needs = {topics.updates: _OUTPUT_BYTES, topics.rejected: _OUTPUT_BYTES, topics.state: _CHECKPOINT_BYTES}
    async with clients.admin(cluster) as admin:
        existing = await partition_counts(admin, topics)
        for topic in filter(existing.__contains__, needs):
            if int(limit := await _setting(admin, topic, "max.message.bytes") or needs[topic]) < needs[topic]:
                risks.append(
                    f"{topic} has max.message.bytes={limit}, and a larger record would stop its partition; "
                    f"set it to {needs[topic]} or more"
                )
        segment_ms = await _setting(admin, topics.state, "segment.ms") if topics.state in existing else None
    if segment_ms and int(segment_ms) > _LONGEST_SEGMENT_MS:
        risks.append(
            f"{topics.state} has segment.ms={segment_ms}, so taking a partition over will grow slow; "
            f"set it to {_STATE_PREFERENCES['segment.ms'][0]}, or as low as the cluster allows"
        )
    return risks


def _too_few_partitions(topics: Topics, counts: dict[str, int]) -> str:
    have, need = counts[topics.state], counts[topics.hypotheses]
    return (
        f"{topics.state} has {have} partitions and {topics.hypotheses} has {need}; raise the first to {need}"
    )


async def _setting(admin: AIOKafkaAdminClient, topic: str, key: str) -> str | None:
    """The value of one of a topic's settings, or None if we are not allowed to see it."""
    [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic, {key: None})])
    [(*_, entries)] = response.resources
    return next((entry[1] for entry in entries if entry[0] == key), None)
