"""The Whisper family: Whisper, faster-whisper, WhisperX, whisper.cpp, Transformers and OpenAI's API.

A message is a whole transcript, or one segment as faster-whisper yields them.
"""

from collections.abc import Iterator
from dataclasses import replace

from virgule.formats.words import joined, number, respelled, seconds, spread, word_by_word
from virgule.messages import Hypothesis, Word
from virgule.text.languages import primary_language
from virgule.wire import Json


def detect(message: Json) -> bool:
    if any(isinstance(message.get(name), list) for name in ("segments", "chunks", "transcription")):
        return True
    return message.keys() >= {"text", "start", "end"} or message.keys() >= {"text", "words", "duration"}


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    if "start" in message:
        yield Hypothesis(_segment(message), stream=stream, language=_language(message))
    else:
        yield from word_by_word(_transcript(message), stream, _language(message))


def _language(message: Json) -> str | None:
    language: str | None = message.get("language") or (message.get("result") or {}).get("language")
    return primary_language(language)[:8] if language else None


def _transcript(message: Json) -> list[Word]:
    if "transcription" in message:
        return _pieces(
            [
                (it["text"], seconds(it["offsets"]["from"], 1000), seconds(it["offsets"]["to"], 1000))
                for it in message["transcription"]
            ]
        )
    if "chunks" in message:
        return _pieces(
            [
                (it["text"], seconds(it["timestamp"][0]), seconds(it["timestamp"][1]))
                for it in message["chunks"]
            ]
        )
    if message.get("words"):  # OpenAI's API lists words beside the segments, and without their marks
        return respelled(_timed(message["words"], None), message.get("text", ""))
    return [word for segment in message["segments"] for word in _segment(segment)]


def _segment(segment: Json) -> list[Word]:
    speaker = segment.get("speaker")
    if segment.get("words"):
        return _timed(segment["words"], speaker)
    return spread(segment["text"], seconds(segment.get("start")), seconds(segment.get("end")), speaker)


def _timed(items: list[Json], speaker: str | None) -> list[Word]:
    """Whisper marks a word's start with a space. WhisperX strips those, and has only whole words."""
    texts = [item["word"] if "word" in item else item["text"] for item in items]
    is_spaced = any(text.startswith(" ") for text in texts)
    words: list[Word] = []
    for text, item in zip(texts, items, strict=True):
        confidence = number(item.get("probability", item.get("score", item.get("confidence"))))
        times = seconds(item.get("start")), seconds(item.get("end"))
        piece = Word(text.strip(), *times, confidence=confidence, speaker=item.get("speaker", speaker))
        _add(words, [piece] if piece.word else [], continues=is_spaced and not text.startswith(" "))
    return words


def _pieces(stretches: list[tuple[str, float | None, float | None]]) -> list[Word]:
    """Words out of timed stretches of text, each of which may be a sentence, a word or part of one."""
    is_spaced = any(text.startswith(" ") for text, _, _ in stretches)
    words: list[Word] = []
    for text, start, end in stretches:
        _add(words, spread(text, start, end), continues=is_spaced and not text.startswith(" "))
    return words


def _add(words: list[Word], new: list[Word], *, continues: bool) -> None:
    if continues and words and new and not _is_unspaced(new[0].word):
        is_mark = not any(map(str.isalnum, new[0].word))
        words[-1] = joined(words[-1], replace(new[0], end=None) if is_mark else new[0])
        new = new[1:]
    words += new


def _is_unspaced(text: str) -> bool:
    """Whether this is in a script that has no spaces, where joining would make a sentence one word."""
    return "\u0e00" <= text[0] <= "\u109f" or "\u3040" <= text[0] <= "\u9fff"
