"""A range kept in a file, so that it outlives the topic's retention. docs/evaluation.md has the format."""

import base64
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from virgule.errors import InputError
from virgule.formats.files import Line
from virgule.kafka.history import Event, Notice, RecordedInput, RecordedUpdate, bytes_to_json
from virgule.storage import check_version
from virgule.wire import Json, dump_json, load_json, update_from_json, update_to_json

FORMAT_VERSION = 1
HEADER_KEY = "virgule_range"


def saving(events: Iterable[Event], file: BinaryIO) -> Iterator[Event]:
    """Pass the events on, writing each one. The last line tells a whole file from one that was cut short."""
    file.write(dump_json({HEADER_KEY: FORMAT_VERSION}) + b"\n")
    for event in events:
        file.write(dump_json(_to_json(event)) + b"\n")
        yield event
    file.write(dump_json({"end": True}) + b"\n")


def read_saved(lines: Iterable[Line]) -> Iterator[Event]:
    is_whole = False
    for line in lines:
        if not line.raw.strip():
            continue
        try:
            record = load_json(line.text)
            is_whole = "end" in record
            if HEADER_KEY in record:
                check_version(record[HEADER_KEY], FORMAT_VERSION, "the range")
            elif not is_whole:
                yield _from_json(record)
        except InputError as error:
            raise InputError(f"line {line.number}: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"line {line.number}: not a line of a saved range; save it again") from None
    if not is_whole:
        yield Notice("the saved range is cut short; save it again to have all of it")


def _to_json(event: Event) -> Json:
    if isinstance(event, Notice):
        return {"notice": event.text}
    record: Json = {"partition": event.partition} | ({"warm_up": True} if event.warm_up else {})
    if isinstance(event, RecordedUpdate):
        return record | {"update": update_to_json(event.update)}
    key = {} if event.key is None else bytes_to_json("key", event.key)
    record |= {"offset": event.offset} | key | bytes_to_json("value", event.value)
    return record | ({"headers": event.headers} if event.headers else {})


def _from_json(record: Json) -> Event:
    if "notice" in record:
        return Notice(str(record["notice"]))
    partition, warm_up = int(record["partition"]), bool(record.get("warm_up"))
    if "update" in record:
        return RecordedUpdate(partition, update_from_json(record["update"]), warm_up)
    key = _decoded("key", record) if record.keys() & {"key", "key_base64"} else None
    headers = {name: str(value) for name, value in record.get("headers", {}).items()}
    return RecordedInput(partition, int(record["offset"]), key, _decoded("value", record), headers, warm_up)


def _decoded(name: str, record: Json) -> bytes:
    return str.encode(record[name]) if name in record else base64.b64decode(record[f"{name}_base64"])
