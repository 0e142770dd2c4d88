"""OpenAI's Realtime API transcribes each turn as an item: deltas add to its text, and then it is completed.

Items may complete out of order. `memory` has the `open` ones in the order in which they were spoken, and
the ids of the last that are `done`. GPT-Live has no turns, only timed pieces of the input's text.
"""

import re
from collections.abc import Iterator

from virgule.errors import InputError, quoted
from virgule.formats.fields import first, pick, reported, seconds, warn_once
from virgule.formats.pieces import as_pieces, finished_words
from virgule.formats.words import respelled, spread, untimed
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_TOPICS = """
    conversation input_audio_buffer mcp_list_tools output_audio_buffer rate_limits response session
    transcription_session
""".split()
_TURN_EVENT = re.compile(r"input_audio_buffer\.(?:speech_started|speech_stopped|committed)")
_TEXT_EVENT = re.compile(r"conversation\.item\.input_audio_transcription\.(delta|segment|completed|failed)")

_OPEN_ITEMS = 4
"""A turn may never complete, so with more than this many open the oldest is taken as it stands."""


def detect(message: Json) -> bool:
    topic, _, event = message["type"].partition(".")
    return topic in _TOPICS if event else topic == "error" and isinstance(message["error"], dict)


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    kind = message["type"]
    if kind == "error":
        raise reported(message["error"].get("message"))
    if kind == "session.input_transcript.delta":
        yield from _piece(message, stream, memory.setdefault("pieces", {}))
    elif not (event := _TEXT_EVENT.fullmatch(kind)) and not _TURN_EVENT.fullmatch(kind):
        if "input" in kind and pick(message, "delta", "text", "transcript"):
            raise InputError(f"{quoted(kind)} has words, but is an event that Virgule does not know")
    elif message["item_id"] not in memory.get("done", ()):
        item = memory.setdefault("open", {}).setdefault(message["item_id"], {"text": ""})
        for name in message.keys() & {"audio_start_ms", "audio_end_ms"}:
            item[name] = seconds(message[name], 1000)
        if event:
            _note(event[1], message, item, stream)
            yield from _turns(stream, memory)


def _piece(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    text, (start, end) = message["delta"], (seconds(message.get(f"{at}_ms"), 1000) for at in ("start", "end"))
    words, open_words = finished_words(as_pieces(spread(text, start, end), text), memory)
    if words:
        yield Hypothesis(words, stream=stream)
    if open_words:
        yield Hypothesis(open_words, final=False, stream=stream)


def _note(event: str, message: Json, item: Json, stream: str) -> None:
    match event:
        case "delta":
            item["text"] += message.get("delta") or ""
        case "segment":
            times = seconds(message["start"]), seconds(message["end"])
            item.setdefault("segments", []).append([message["text"], *times, message.get("speaker")])
        case "completed":
            language = first(message.get("languages")).get("code")
            item.update(text=message["transcript"], language=language, is_completed=True)
        case "failed":  # to refuse the message would leave the item open, and hold up those after it
            item["is_completed"], reason = True, reported(message["error"].get("message"))
            warn_once(stream, f"{quoted(message['item_id'])} failed: {reason}")


def _turns(stream: str, memory: Json) -> Iterator[Hypothesis]:
    items = memory["open"]
    for id, oldest in list(items.items()):
        if not oldest.get("is_completed") and len(items) <= _OPEN_ITEMS:
            break
        del items[id]
        memory["done"] = [*memory.get("done", ()), id][-_OPEN_ITEMS:]
        yield Hypothesis(_timed(oldest), stream=stream, language=oldest.get("language"))
    texts = (own["text"] or " ".join(part[0] for part in own.get("segments", ())) for own in items.values())
    if words := untimed(" ".join(texts)):
        yield Hypothesis(words, final=False, stream=stream)


def _timed(item: Json) -> list[Word]:
    """Segments that begin before their turn does are counted from its start, and not from the session's."""
    start, segments = item.get("audio_start_ms"), item.get("segments")
    if not segments:
        return spread(item["text"], start, item.get("audio_end_ms"))
    shift = start if start and segments[0][1] < start else 0.0
    parts = (spread(text, since + shift, until + shift, speaker) for text, since, until, speaker in segments)
    return respelled([word for part in parts for word in part], item["text"])
