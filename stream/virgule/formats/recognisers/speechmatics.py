"""Speechmatics sends realtime messages, the segments of its Voice SDK, or a batch job's transcript.

Marks are results of their own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from virgule.formats.fields import channel_stream, plus, reported, seconds
from virgule.formats.pieces import add_mark, joined
from virgule.formats.words import spread, untimed, word_by_word, word_of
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
        return (
            isinstance(message.get("results"), list) or not message["words"] or "name" in message["words"][0]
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
        is_final, metadata = kind in ("AddTranscript", "AddSegment"), message.get("metadata") or {}
        if kind in _SEGMENTS:
            words = [word for segment in message["segments"] for word in _segment(segment, message, is_final)]
        else:
            words = _words(message.get("results") or (), is_final) or untimed(metadata.get("transcript", ""))
        time = seconds(metadata.get("end_time"))
        yield Hypothesis(words, final=is_final, time=time, stream=_stream(stream, message.get("channel")))


def _is_followed(kind: str, memory: Json) -> bool:
    """The Voice SDK can send the same words as results and as segments. Whichever comes first is followed."""
    is_segment = kind in _SEGMENTS
    return (is_segment or kind in _RESULTS) and memory.setdefault("segments", is_segment) == is_segment


def _segment(segment: Json, message: Json, is_final: bool) -> list[Word]:
    speaker = _known(segment.get("speaker_id"))
    if fragments := segment.get("fragments"):
        return _words(
            part | {"alternatives": [{"content": part["content"], "speaker": speaker}]} for part in fragments
        )
    if not is_final:
        return untimed(segment["text"], speaker)
    span = segment.get("metadata") or (message.get("metadata", {}) if len(message["segments"]) == 1 else {})
    return spread(segment["text"], seconds(span.get("start_time")), seconds(span.get("end_time")), speaker)


def _known(speaker: str | None) -> str | None:
    return None if speaker == "UU" else speaker


def _stream(stream: str, channel: str | None) -> str:
    return channel_stream(stream, channel.removeprefix("channel_") if channel else None, counted_from=1)


def _words(results: Iterable[Json], is_final: bool = True) -> list[Word]:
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
        elif new := _spoken(result, is_final):
            words += [joined(words.pop(), new[0]), *new[1:]] if is_open else new
            is_open = False
    return words


def _spoken(result: Json, is_final: bool) -> list[Word]:
    """Return a word, or the words of an entity such as `$5 million`. A partial's confidences mean nothing."""
    best, start, end = result["alternatives"][0], result.get("start_time"), result.get("end_time")
    text, speaker = best["content"], _known(best.get("speaker"))
    if " " not in text:
        return [word_of(text, start, end, best.get("confidence") if is_final else None, speaker)]
    written = _words(result.get("written_form") or (), is_final)
    return written or spread(text, seconds(start), seconds(end), speaker)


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
        end = plus(start, seconds(item["duration"]))
        words.append(word_of(item["name"], start, end, item.get("confidence"), _known(speaker)))
    return word_by_word(words, stream, message["job"].get("lang"))
