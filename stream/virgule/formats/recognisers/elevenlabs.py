"""ElevenLabs' Scribe sends realtime transcripts, or one finished transcript for each channel."""

import math
from collections.abc import Iterator

from virgule.formats.fields import channel_stream, flag, number, reported
from virgule.formats.words import by_channel, untimed, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_UNTIMED = ("committed_transcript", "final_transcript")
_TIMED = tuple(f"{kind}_with_timestamps" for kind in _UNTIMED)
_OTHERS = ("partial_transcript", "session_started", "committed_transcript_entities", "warning")
_TWIN_OPTIONS = ("include_timestamps", "include_language_detection")


def detect(message: Json) -> bool:
    if "message_type" in message:
        return message["message_type"] in _UNTIMED + _TIMED + _OTHERS or "error" in message
    transcript: Json = message.get("transcripts", [message])[0]
    return transcript.keys() >= {"language_code", "language_probability", "words"}


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "message_type" not in message:
        yield from by_channel(
            stretch for part in message.get("transcripts", [message]) for stretch in _finished(part, stream)
        )
    elif "error" in message:
        raise reported(message["error"])
    elif message["message_type"] == "session_started":
        config = message.get("config") or {}
        memory["untimed"] = not any(flag(config.get(name, True)) for name in _TWIN_OPTIONS)
    elif message["message_type"] in ("partial_transcript", *_UNTIMED, *_TIMED):
        yield from _live(message, stream, memory)


def _finished(transcript: Json, stream: str) -> Iterator[tuple[str, list[Word], str]]:
    for item in transcript["words"] or [{"text": token} for token in transcript["text"].split()]:
        channel = item.get("channel_index") or transcript.get("channel_index")
        yield channel_stream(stream, channel, counted_from=0), _words([item]), transcript["language_code"]


def _live(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """A segment may end twice, the second time with its times or its language.

    So its first ending is `held` as a partial. `memory` has the last ending's `text`, and the `kinds` of
    message that have brought it.
    """
    kind, text, is_held = message["message_type"], message["text"], memory.pop("held", False)
    is_same = text == memory.get("text") or (is_held and kind in _TIMED)
    is_echo = kind != "partial_transcript" and is_same and kind not in memory["kinds"]
    if is_held and not is_echo:
        yield Hypothesis(untimed(memory["text"]), stream=stream)
    if kind == "partial_transcript":
        yield Hypothesis(untimed(text), final=False, stream=stream)
        return
    memory.update(text=text, kinds=[*(memory["kinds"] if is_echo else ()), kind])
    language = message.get("language_code")
    if is_held or not is_echo:
        memory["held"] = kind in _UNTIMED and not memory.get("untimed")
        words = _words(message.get("words") or []) or untimed(text)
        yield Hypothesis(words, final=not memory["held"], stream=stream, language=language)


def _words(items: list[Json]) -> list[Word]:
    return [_word(item) for item in items if (item.get("text") or "").strip()]


def _word(item: Json) -> Word:
    confidence = None if (logprob := number(item.get("logprob"))) is None else math.exp(logprob)
    return word_of(
        item["text"].strip(), item.get("start"), item.get("end"), confidence, item.get("speaker_id")
    )
