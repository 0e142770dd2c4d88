"""What the worker stores in Kafka besides updates: checkpoints, its position, and rejected records.

A state partition has three kinds of key. Each stream has a record to itself, so that no record grows with
the number of channels that a recogniser sends.

    position        every input record before `offset` has been dealt with; `input`, if present, has the
                    input topic's `id`, and the number of `partitions` by which its streams were placed
    source/NAME     one recogniser's last applied `offset`, and its decoder's `memory`
    stream/NAME     one open stream's `state`, and the `source` that feeds it
"""

import base64
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from virgule.core import snapshot
from virgule.core.state import StreamState
from virgule.errors import BrokerError, quoted
from virgule.kafka.compat import TopicInfo
from virgule.wire import Json, dump_json, load_json

FORMAT_VERSION = 1

POSITION_KEY = b"position"
QUOTED_KEY_BYTES = 1024
_QUOTED_VALUE_BYTES = 128 * 1024
"""Even if JSON takes six bytes for each, a rejection fits Kafka's default limit."""

log = logging.getLogger(__name__)


class KafkaRecord(NamedTuple):
    """A record of the hypotheses topic, as Kafka holds it."""

    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()
    sent_at: float = 0.0
    """Kafka's timestamp, in seconds since 1970."""

    @property
    def size(self) -> int:
        size = len(self.key or b"") + len(self.value or b"")
        return (
            size + sum(len(name) + len(value or b"") for name, value in self.headers)
            if self.headers
            else size
        )


@dataclass(slots=True)
class SourceCheckpoint:
    """One recogniser's decoder, as it stood after the record at `offset`."""

    offset: int
    memory: Json


@dataclass(slots=True)
class Checkpoints:
    """All that a state partition holds."""

    position: int | None = None
    input: TopicInfo | None = None
    sources: dict[str, SourceCheckpoint] = field(default_factory=dict)
    streams: dict[str, tuple[str, StreamState]] = field(default_factory=dict)
    """Each open stream's source and state, by the stream's name."""
    unusable: list[bytes] = field(default_factory=list)
    """The keys of records that could not be read, and are to be deleted."""


def source_key(name: str) -> bytes:
    return f"source/{name}".encode()


def stream_key(name: str) -> bytes:
    return f"stream/{name}".encode()


def dump_position(offset: int, input: TopicInfo) -> bytes:
    return dump_json({"version": FORMAT_VERSION, "offset": offset, "input": input._asdict()})


def dump_source(source: SourceCheckpoint) -> bytes:
    return dump_json({"version": FORMAT_VERSION, "offset": source.offset, "memory": source.memory})


def dump_stream(source: str, state: StreamState) -> bytes:
    return dump_json({"version": FORMAT_VERSION, "source": source, "state": snapshot.save_state(state)})


def load_checkpoints(stored: Mapping[bytes, bytes]) -> Checkpoints:
    """One damaged checkpoint costs its stream's context. It must not silence the partition's others."""
    checkpoints = Checkpoints()
    for key, value in stored.items():
        try:
            _load_into(checkpoints, key, load_json(value))
        except (ValueError, LookupError, TypeError, AttributeError):  # their messages quote the transcript
            log.error("the state topic's record %s is damaged, and is dropped", quoted(key))
            checkpoints.unusable.append(key)
    return checkpoints


def _load_into(checkpoints: Checkpoints, key: bytes, record: Json) -> None:
    kind, _, name = key.decode().partition("/")
    if record["version"] > FORMAT_VERSION or (
        kind == "stream" and record["state"]["version"] > snapshot.FORMAT_VERSION
    ):
        raise BrokerError(f"a later Virgule wrote the checkpoint {quoted(key)}; upgrade this worker")
    if kind == "position":
        checkpoints.position = int(record["offset"])
        if input := record.get("input"):
            checkpoints.input = TopicInfo(int(input["partitions"]), input["id"])
    elif kind == "source":
        checkpoints.sources[name] = SourceCheckpoint(int(record["offset"]), dict(record["memory"]))
    else:
        checkpoints.streams[name] = (str(record["source"]), snapshot.load_state(record["state"]))


def dump_rejection(record: KafkaRecord, topic: str, partition: int, reason: str) -> bytes:
    """A long record is quoted in part. The whole of it is still in its topic, at the position given."""
    rejection: Json = {"version": FORMAT_VERSION, "reason": reason[:2000].encode(errors="replace").decode()}
    rejection |= {"topic": topic, "partition": partition, "offset": record.offset}
    quotes = (("key", record.key, QUOTED_KEY_BYTES), ("value", record.value, _QUOTED_VALUE_BYTES))
    for name, content, limit in quotes:
        if content and len(content) > limit:
            content, rejection["truncated"] = content[:limit], True
        try:
            rejection[name] = None if content is None else content.decode()
        except UnicodeDecodeError:
            rejection[f"{name}_base64"] = base64.b64encode(content or b"").decode()
    return dump_json(rejection)
