"""NVIDIA NeMo and its Parakeet models write finished transcripts in four shapes.

They are the manifest of `transcribe_speech.py`, a hypothesis's `timestamp`, the file that a diarised
session gives, and the sentences of subword tokens that parakeet-mlx writes.
"""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from virgule.formats.words import from_pieces, number, plus, seconds, tokens, word_by_word
from virgule.messages import Hypothesis, Word
from virgule.wire import Json


def detect(message: Json) -> bool:
    if "pred_text" in message or ("speaker_count" in message and "start_time" in message["words"][0]):
        return True
    if "sentences" in message:
        return "text" in message and all("tokens" in sentence for sentence in message["sentences"])
    return "start_offset" in _word_list(message)[0]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """Each line of a manifest is a recording of its own, such as `manifest/monday` for `monday.wav`."""
    if "audio_filepath" in message:
        stream = f"{stream}/{PureWindowsPath(message['audio_filepath']).stem}"  # either slash parts folders
    yield from word_by_word(_words(message), stream)
    if "audio_filepath" in message:
        yield Hypothesis(stream=stream, close=True)


def _word_list(message: Json) -> list[Json]:
    holder = message["timestamp"] if isinstance(message.get("timestamp"), dict) else message
    return holder.get("word") or holder.get("timestamps_word") or holder.get("words") or []


def _words(message: Json) -> list[Word]:
    """Older versions count only frames, whose length the file does not give, so their words are untimed."""
    offset = seconds(message.get("offset")) or 0.0

    def word(text: str, item: Json) -> Word:
        start, end = (
            plus(offset, seconds(item.get(name, item.get(f"{name}_time")))) for name in ("start", "end")
        )
        return Word(text, start, end, confidence=number(item.get("confidence")), speaker=item.get("speaker"))

    if items := _word_list(message):
        return [word(item["word"], item) for item in items]
    if "sentences" in message:
        pieces = (token for sentence in message["sentences"] for token in sentence["tokens"])
        return from_pieces(word(token["text"], token) for token in pieces)
    return [*map(Word, tokens(message["pred_text"]))]
