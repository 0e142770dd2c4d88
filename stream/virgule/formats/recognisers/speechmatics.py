"""Speechmatics sends realtime messages, the segments of its Voice SDK, or a batch job's transcript.

Marks are results of their own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from virgule.formats.words import (
    add_mark,
    channel_stream,
    joined,
    number,
    plus,
    reported,
    seconds,
    spread,
    untimed,
    word_by_word,
)
from virgule.messages import Hypothesis, Word
from virgule.wire import Json

_RESULTS = ("AddTranscript", "AddPartialTranscript")
_SEGMENTS = ("AddSegment", "AddPartialSegment")
_OTHERS = """
    EndOfUtterance RecognitionStarted AudioAdded ChannelAudioAdded EndOfTranscript AddTranslation
    AddPartialTranslation AudioEventStarted AudioEventEnded SpeakersResult Info Warning Error Diagnostics
    SpeakerStarted SpeakerEnded VadStatus StartOfTurn EndOfTurnPrediction EndOfTurn SmartTurnResult
    SessionMetrics SpeakerMetrics
""".split()
_RESULT_TYPES = ("word", "punctuation", "entity", "speaker_change")


def detect(message: Json) -> bool:
    if "audio_ts" in message:  # the Voice SDK's log, which has its settings among the messages
        return "message" in message["payload"]
    message = message.get("payload", message)
    if "message" in message:
        return message["message"] in (*_RESULTS, *_SEGMENTS, *_OTHERS)
    if "job" in message:
        return isinstance(message.get("results"), list) or all(
            "name" in word for word in message["words"][:1]
        )
    return message["results"][0]["type"] in _RESULT_TYPES


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    message = message.get("payload", message)
    kind = message.get("message")
    if kind is None:
        yield from _job_v1(message, stream) if "words" in message else _job(message, stream)
    elif kind == "Error":
        raise reported(message.get("reason", message))
    elif kind == "RecognitionStarted":
        memory.clear()
    elif kind == "EndOfUtterance" or _is_followed(kind, memory):
        is_final = kind in ("AddTranscript", "AddSegment")
        words = _segments(message, is_final) if kind in _SEGMENTS else _words(message.get("results") or ())
        yield Hypothesis(
            words if is_final else [replace(word, confidence=None) for word in words],
            final=is_final,
            time=seconds((message.get("metadata") or {}).get("end_time")),
            stream=_stream(stream, message.get("channel")),
        )


def _is_followed(kind: str, memory: Json) -> bool:
    """The Voice SDK can send the same words as results and as segments. Whichever comes first is followed."""
    return kind in _RESULTS + _SEGMENTS and memory.setdefault("segments", kind in _SEGMENTS) == (
        kind in _SEGMENTS
    )


def _segments(message: Json, is_final: bool) -> list[Word]:
    words: list[Word] = []
    for segment in message["segments"]:
        speaker = None if segment.get("speaker_id") == "UU" else segment.get("speaker_id")
        span = segment.get("metadata") or (
            message.get("metadata", {}) if len(message["segments"]) == 1 else {}
        )
        if fragments := segment.get("fragments"):
            words += _words(
                fragment | {"alternatives": [{"content": fragment["content"], "speaker": speaker}]}
                for fragment in fragments
            )
        elif is_final:
            words += spread(
                segment["text"], seconds(span.get("start_time")), seconds(span.get("end_time")), speaker
            )
        else:
            words += untimed(segment["text"], speaker)
    return words


def _stream(stream: str, channel: str | None) -> str:
    return channel_stream(stream, channel.removeprefix("channel_") if channel else None, counted_from=1)


def _words(results: Iterable[Json]) -> list[Word]:
    words: list[Word] = []
    is_open = False  # the last mark, such as `¿` or a hyphen, holds on to the next word
    for result in results:
        if not result.get("alternatives"):
            continue
        if result.get("type") == "punctuation":
            mark, side = result["alternatives"][0]["content"], result.get("attaches_to") or "previous"
            if is_open or side in ("previous", "both"):
                add_mark(words, mark)
            else:
                words.append(Word(mark))
            is_open = side in ("next", "both")
        elif new := _spoken(result):
            words += [joined(words.pop(), new[0]), *new[1:]] if is_open else new
            is_open = False
    return words


def _spoken(result: Json) -> list[Word]:
    """Return a word, or the words in which an entity such as `$5 million` is written."""
    best = result["alternatives"][0]
    start, end = seconds(result.get("start_time")), seconds(result.get("end_time"))
    speaker = None if best.get("speaker") == "UU" else best.get("speaker")
    if " " in best["content"]:
        return _words(result.get("written_form") or ()) or spread(best["content"], start, end, speaker)
    return [Word(best["content"], start, end, confidence=number(best.get("confidence")), speaker=speaker)]


def _job(message: Json, stream: str) -> Iterator[Hypothesis]:
    language = ((message.get("metadata") or {}).get("transcription_config") or {}).get("language")
    channels = defaultdict[str, list[Json]](list)
    for result in message["results"]:
        channels[_stream(stream, result.get("channel"))].append(result)
    for name, results in channels.items():
        yield from word_by_word(_words(results), name, None if language in ("auto", "multi") else language)


def _job_v1(message: Json, stream: str) -> Iterator[Hypothesis]:
    """Version 1 calls a word's text its `name`, and lists the speakers' turns apart from the words."""
    turns = message.get("speakers") or []
    turn_starts = [seconds(turn["time"]) or 0.0 for turn in turns]
    words: list[Word] = []
    for item in message["words"]:
        if not item["name"].strip(".,?!"):
            add_mark(words, item["name"])
            continue
        start = seconds(item["time"])
        speaker = turns[max(0, bisect_right(turn_starts, start or 0.0) - 1)]["name"] if turns else "UU"
        end, confidence = plus(start, seconds(item["duration"])), number(item.get("confidence"))
        words.append(
            Word(
                item["name"], start, end, confidence=confidence, speaker=None if speaker == "UU" else speaker
            )
        )
    return word_by_word(words, stream, message["job"].get("lang"))
