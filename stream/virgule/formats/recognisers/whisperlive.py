"""Collabora's WhisperLive restates its last completed segments in every message, and then the open one."""

from collections.abc import Iterator

from virgule.formats.fields import count_through, flag, reported, seconds
from virgule.formats.recognisers.whisper import segment_words
from virgule.formats.words import untimed
from virgule.messages import Hypothesis
from virgule.wire import Json

_BESIDE_UID = ("segments", "translated_segments", "status", "message", "language_prob")


def detect(message: Json) -> bool:
    if "uid" in message:
        return not message.keys().isdisjoint(_BESIDE_UID)
    return any("completed" in segment for segment in message["segments"])


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """`memory` has the `last` segment that was sent as a final, and the `language` that the server heard."""
    if message.get("status") == "ERROR":
        raise reported(message.get("message"))
    if message.get("language"):
        memory["language"] = message["language"]
    segments = message.get("segments", []) if "uid" in message else message["segments"]
    # A segment is known by its start. The TensorRT server gives none, so there the text before it must do.
    texts = ["", *(segment["text"].strip() for segment in segments)]
    keys = [
        [message.get("uid"), segment.get("start", texts[at]), texts[at + 1]]
        for at, segment in enumerate(segments)
    ]
    language = memory.get("language")
    for at in range(count_through(keys, memory.get("last")), len(segments)):
        segment = segments[at]
        # Older servers, and the TensorRT one, have no flag: their last segment is the open one.
        if is_final := flag(segment.get("completed", at < len(segments) - 1)):
            memory["last"] = keys[at]
        # Shares of an open segment's time would move with each message, so its words get none.
        words = segment_words(segment) if is_final or segment.get("words") else untimed(segment["text"])
        time = seconds(segment.get("end"))
        yield Hypothesis(words, final=is_final, time=time, stream=stream, language=language)
