"""A record of the rejected topic: the reason, the input's place, and the input itself."""

from virgule.kafka.history import RecordedInput, bytes_to_json
from virgule.wire import Json, dump_json

FORMAT_VERSION = 1

_QUOTED_KEY_BYTES = 1024
_QUOTED_VALUE_BYTES = 128 * 1024
"""Even if JSON takes six bytes for each, a rejection fits Kafka's default limit."""


def dump_rejection(record: RecordedInput, topic: str, reason: str) -> tuple[bytes | None, bytes]:
    """The key and the value. A long record is quoted in part, and is still whole in its own topic."""
    rejection: Json = {"version": FORMAT_VERSION, "reason": reason[:2000].encode(errors="replace").decode()}
    rejection |= {"topic": topic, "partition": record.partition, "offset": record.offset}
    quotes = (("key", record.key, _QUOTED_KEY_BYTES), ("value", record.value, _QUOTED_VALUE_BYTES))
    for name, content, limit in quotes:
        if content and len(content) > limit:
            content, rejection["truncated"] = content[:limit], True
        rejection |= {name: None} if content is None else bytes_to_json(name, content)
    return record.key and record.key[:_QUOTED_KEY_BYTES], dump_json(rejection)
