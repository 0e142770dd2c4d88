"""OpenAI's Realtime API transcribes each turn as an item: deltas add to its text, and then it is completed.

Items may complete out of order. `memory` has the `open` ones in the order in which they were spoken, and
the ids of the last that are `done`.
"""

from collections.abc import Iterator

from virgule.formats.words import reported, seconds, spread, untimed
from virgule.messages import Hypothesis
from virgule.wire import Json

_TOPICS = """
    conversation input_audio_buffer mcp_list_tools output_audio_buffer rate_limits response session
    transcription_session
""".split()
_DELTA = "conversation.item.input_audio_transcription.delta"
_COMPLETED = "conversation.item.input_audio_transcription.completed"
_TURN_EVENTS = tuple(
    f"input_audio_buffer.{name}" for name in ("speech_started", "speech_stopped", "committed")
)

_OPEN_ITEMS = 4
"""A turn that failed never completes, so with more than this many open the oldest is taken as it stands."""


def detect(message: Json) -> bool:
    topic, _, event = message["type"].partition(".")
    return topic in _TOPICS if event else topic == "error" and isinstance(message["error"], dict)


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    kind = message["type"]
    if kind == "error" or kind.endswith("transcription.failed"):
        raise reported(message["error"].get("message"))
    if kind not in (_DELTA, _COMPLETED, *_TURN_EVENTS) or message["item_id"] in memory.get("done", ()):
        return
    items = memory.setdefault("open", {})
    item = items.setdefault(message["item_id"], {"text": ""})
    item |= {
        name: seconds(message[name], 1000) for name in ("audio_start_ms", "audio_end_ms") if name in message
    }
    if kind in _TURN_EVENTS:
        return
    if kind == _COMPLETED:
        item.update(text=message["transcript"], is_completed=True)
    else:
        item["text"] += message.get("delta") or ""

    for id, oldest in list(items.items()):
        if not oldest.get("is_completed") and len(items) <= _OPEN_ITEMS:
            break
        del items[id]
        memory["done"] = [*memory.get("done", ()), id][-_OPEN_ITEMS:]
        words = spread(oldest["text"], oldest.get("audio_start_ms"), oldest.get("audio_end_ms"))
        yield Hypothesis(words, stream=stream)
    if words := untimed(" ".join(item["text"] for item in items.values())):
        yield Hypothesis(words, final=False, stream=stream)
