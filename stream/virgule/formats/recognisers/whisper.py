"""The Whisper family is Whisper, faster-whisper, WhisperX, whisper.cpp, Transformers and OpenAI's API.

A message is a whole transcript, or one segment as faster-whisper yields them.
"""

import codecs
import re
from collections.abc import Iterator

from virgule.formats.fields import pick, seconds, warn_once
from virgule.formats.pieces import as_pieces, from_pieces
from virgule.formats.words import (
    likely_end,
    respelled,
    spread,
    tokens,
    with_times_filled,
    word_by_word,
    word_of,
)
from virgule.messages import Hypothesis, Word
from virgule.text.languages import primary_language
from virgule.wire import Json

_LIVE_FIELDS = "uid event event_id completed final is_final isFinal partial is_partial".split()
"""A live service has these. It may well restate its segments, which would then come out many times."""
_PLAIN_RESPONSE = frozenset(("text", "usage", "logprobs", "language", "languages", "duration", "task"))
_SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")
_SLACK_S = 0.5


def detect(message: Json) -> bool:
    if not message.keys().isdisjoint(_LIVE_FIELDS):
        return False
    if isinstance(message.get("segments"), list):
        is_live = "message" in message or "type" in message
        return not is_live and all(map(_is_segment, message["segments"][:1]))
    for name, times in (("chunks", "timestamp"), ("transcription", "offsets")):
        if isinstance(message.get(name), list):
            return all(times in stretch for stretch in message[name][:1])
    if message.keys() > {"text"} and _PLAIN_RESPONSE.issuperset(message):
        return True
    return message.keys() >= {"text", "start", "end"} or message.keys() >= {"text", "words", "duration"}


def _is_segment(segment: Json) -> bool:
    has_speech = segment.keys() >= {"text", "start", "end"} or "word" in segment["words"][0]
    return has_speech and segment.keys().isdisjoint(_LIVE_FIELDS)


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    named = message.get("language") or (message.get("result") or {}).get("language")
    language = primary_language(named)[:8] if named else None
    if "start" in message and not message.get("segments"):
        yield Hypothesis(segment_words(message), stream=stream, language=language)
    else:
        yield from word_by_word(_transcript(message, stream), stream, language)


def segment_words(segment: Json) -> list[Word]:
    """Return a segment's own `words`, or else those of its text with shares of its time."""
    start, end, speaker = seconds(segment.get("start")), seconds(segment.get("end")), segment.get("speaker")
    if segment.get("words"):
        return with_times_filled(_timed(segment["words"], speaker), start, end)
    return spread(segment["text"], start, end, speaker)


def _transcript(message: Json, stream: str) -> list[Word]:
    if "transcription" in message:
        return _joined([*_cpp_segments(message["transcription"], stream)])
    if "chunks" in message:
        return _joined([*map(_chunk, message["chunks"])])
    if message.get("words"):  # OpenAI's API lists words beside the segments, and without their marks
        return respelled(_timed(message["words"], None), message.get("text", ""))
    if message.get("segments") or ("segments" in message and not message.get("text")):
        return [word for segment in message["segments"] or () for word in segment_words(segment)]
    return [*map(Word, tokens(message["text"]))]


def _timed(items: list[Json], speaker: str | None) -> list[Word]:
    def piece(item: Json) -> Word:
        confidence, voice = pick(item, "probability", "score", "confidence"), item.get("speaker", speaker)
        return word_of(pick(item, "word", "text"), item.get("start"), item.get("end"), confidence, voice)

    return _joined([[piece(item)] for item in items])


def _chunk(chunk: Json) -> list[Word]:
    """Transformers gives no end to a chunk that the audio cut short."""
    text, (start, end) = chunk["text"], map(seconds, chunk["timestamp"])
    end = likely_end(text, start) if end is None and start is not None else end
    return as_pieces(spread(text, start, end, chunk.get("speaker")), text)


def _cpp_segments(segments: list[Json], stream: str) -> Iterator[list[Word]]:
    """whisper.cpp writes bytes, and may cut a letter in two wherever a token ends."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for segment in segments:
        text, (start, end) = decoder.decode(_bytes(segment)), _offsets(segment)
        speaker = None if segment.get("speaker") == "?" else segment.get("speaker")
        timed = from_pieces(_cpp_tokens(segment, speaker)) if text.strip() else []
        since, until = (timed[0].start or 0.0, timed[-1].end or 0.0) if timed else (start, end)
        # With `--vad`, tokens may be timed in the audio less its silences.
        if not (is_placed := start - _SLACK_S <= since and until <= end + _SLACK_S):
            warn_once(stream, "whisper.cpp's tokens lie outside their segment, whose own times are used")
        words = respelled(timed, text) if timed and is_placed else spread(text, start, end, speaker)
        yield as_pieces(words, f"{text} " if len(words) > 1 and not text[-1].isalnum() else text)
        if segment.get("speaker_turn_next"):
            yield [Word(" "), Word(">> ", end, end)]


def _cpp_tokens(segment: Json, speaker: str | None) -> list[Word]:
    """Return a segment's tokens, if they all have times."""
    items = [item for item in segment.get("tokens", ()) if not _SPECIAL_TOKEN.fullmatch(item["text"])]
    if not all("offsets" in item and min(_offsets(item)) >= 0 for item in items):
        return []
    return [
        word_of(_bytes(item).decode(errors="replace"), *_offsets(item), item.get("p"), speaker)
        for item in items
    ]


def _bytes(item: Json) -> bytes:
    return str.encode(item["text"], errors="surrogateescape")


def _offsets(item: Json) -> tuple[float, float]:
    return seconds(item["offsets"]["from"], 1000) or 0.0, seconds(item["offsets"]["to"], 1000) or 0.0


def _joined(stretches: list[list[Word]]) -> list[Word]:
    """Whisper marks a word's start with a space. WhisperX strips those, and has only whole words."""
    if any(pieces[0].word.startswith(" ") and pieces[0].word.strip() for pieces in stretches if pieces):
        return from_pieces(piece for pieces in stretches for piece in pieces)
    return [word for pieces in stretches for word in from_pieces(pieces)]
