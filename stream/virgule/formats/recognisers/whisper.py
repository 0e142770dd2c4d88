"""The Whisper family is Whisper, faster-whisper, WhisperX, whisper.cpp, Transformers and OpenAI's API.

A message is a whole transcript, or one segment as faster-whisper yields them.
"""

from collections.abc import Iterator
from dataclasses import replace

from virgule.formats.words import (
    from_pieces,
    number,
    respelled,
    seconds,
    spread,
    tokens,
    with_times_filled,
    word_by_word,
)
from virgule.messages import Hypothesis, Word
from virgule.text.languages import primary_language
from virgule.wire import Json

_LIVE_FIELDS = "uid event event_id completed final is_final isFinal partial is_partial".split()
"""A live service has these. It may well restate its segments, which would then come out many times."""
_PLAIN_RESPONSE = frozenset(("text", "usage", "logprobs", "language", "languages", "duration", "task"))


def detect(message: Json) -> bool:
    if not message.keys().isdisjoint(_LIVE_FIELDS):
        return False
    if isinstance(message.get("segments"), list):
        return message.keys().isdisjoint(("message", "type")) and all(
            map(_is_segment, message["segments"][:1])
        )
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
        yield from word_by_word(_transcript(message), stream, language)


def segment_words(segment: Json) -> list[Word]:
    """Return a segment's own `words`, or else those of its text with shares of its time."""
    start, end, speaker = seconds(segment.get("start")), seconds(segment.get("end")), segment.get("speaker")
    if segment.get("words"):
        return with_times_filled(_timed(segment["words"], speaker), start, end)
    return spread(segment["text"], start, end, speaker)


def _transcript(message: Json) -> list[Word]:
    if "transcription" in message:
        return _joined(
            [
                _stretch(part["text"], *(seconds(part["offsets"][edge], 1000) for edge in ("from", "to")))
                for part in message["transcription"]
            ]
        )
    if "chunks" in message:
        return _joined(
            [_stretch(part["text"], *map(seconds, part["timestamp"])) for part in message["chunks"]]
        )
    if message.get("words"):  # OpenAI's API lists words beside the segments, and without their marks
        return respelled(_timed(message["words"], None), message.get("text", ""))
    if message.get("segments") or ("segments" in message and not message.get("text")):
        return [word for segment in message["segments"] or () for word in segment_words(segment)]
    return [*map(Word, tokens(message["text"]))]


def _timed(items: list[Json], speaker: str | None) -> list[Word]:
    def piece(item: Json) -> Word:
        return Word(
            item["word"] if "word" in item else item["text"],
            seconds(item.get("start")),
            seconds(item.get("end")),
            confidence=number(item.get("probability", item.get("score", item.get("confidence")))),
            speaker=item.get("speaker", speaker),
        )

    return _joined([[piece(item)] for item in items])


def _stretch(text: str, start: float | None, end: float | None) -> list[Word]:
    """Split a timed text, which may be a sentence, a word or part of one. Its leading space is kept."""
    words = spread(text, start, end)
    return [
        replace(word, word=f" {word.word}") if at or text[0] == " " else word for at, word in enumerate(words)
    ]


def _joined(stretches: list[list[Word]]) -> list[Word]:
    """Whisper marks a word's start with a space. WhisperX strips those, and has only whole words."""
    if any(pieces[0].word.startswith(" ") for pieces in stretches if pieces):
        return from_pieces(piece for pieces in stretches for piece in pieces)
    return [word for pieces in stretches for word in from_pieces(pieces)]
