"""What the worker stores in the state topic: its position, and its sources' and streams' checkpoints.

A state partition has three kinds of key. Each stream has a record to itself, so that no record grows with
the number of channels that a recogniser sends.

    position        all is saved of the input records before `offset`; `input`, if present, has the
                    input topic's `id`, and the number of `partitions` by which its streams were placed
    source/NAME     one recogniser's last applied `offset`, and its decoder's `memory`
    stream/NAME     one open stream's `state`, and the `source` that feeds it
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from orjson import Fragment

from virgule.core import snapshot
from virgule.core.stream import Stream
from virgule.errors import BrokerError, quoted
from virgule.kafka.compat import TopicInfo
from virgule.wire import Json, dump_json, load_json

FORMAT_VERSION = 1

POSITION_KEY = b"position"

log = logging.getLogger(__name__)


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
    streams: dict[str, tuple[str, Stream]] = field(default_factory=dict)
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


def dump_stream(source: str, stream: Stream) -> bytes:
    return dump_json(
        {"version": FORMAT_VERSION, "source": source, "state": Fragment(snapshot.save_state(stream))}
    )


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
