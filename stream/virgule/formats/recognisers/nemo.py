"""NVIDIA NeMo and its Parakeet models write finished transcripts in four shapes.

They are the manifest of `transcribe_speech.py`, a hypothesis's `timestamp`, the file that a diarised
session gives, and the sentences of subword tokens that parakeet-mlx writes.
"""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from virgule.errors import quoted
from virgule.formats.fields import pick, plus, seconds, warn_once
from virgule.formats.pieces import from_pieces
from virgule.formats.words import spread, word_by_word, word_of
from virgule.messages import Hypothesis, Word
from virgule.wire import Json


def detect(message: Json) -> bool:
    if _predictions(message) or ("speaker_count" in message and "start_time" in message["words"][0]):
        return True
    if "sentences" in message:
        return "text" in message and all("tokens" in sentence for sentence in message["sentences"])
    return "start_offset" in _word_list(message)[0]


def decode(message: Json, stream: str, memory: Json) -> Iterator[Hypothesis]:
    """Each audio file of a manifest is a recording, such as `manifest/monday` for `monday.wav`.

    Lines with an `offset` are parts of their file, which stays `open` in `memory` until another follows.
    """
    words, path = _words(message), message.get("audio_filepath")
    if len(names := _predictions(message)) > 1:
        warn_once(stream, f"of several models' texts the last, {quoted(names[-1])}, is read")
    if _word_list(message) and words[0].start is None:
        warn_once(stream, "NeMo's words are timed only in frames, and so are read without times")
    if (earlier := memory.pop("open", None)) and (earlier[0] != path or "offset" not in message):
        yield Hypothesis(stream=earlier[1], close=True)
    if path:
        stream = f"{stream}/{PureWindowsPath(path).stem}"  # either slash parts folders
    yield from word_by_word(words, stream)
    if path and "offset" in message:
        memory["open"] = [path, stream]
    elif path:
        yield Hypothesis(stream=stream, close=True)


def _predictions(message: Json) -> list[str]:
    """With `append_pred`, each run adds a field that is named after its model."""
    return [name for name in message if name.startswith("pred_text")]


def _word_list(message: Json) -> list[Json]:
    holder = message["timestamp"] if isinstance(message.get("timestamp"), dict) else message
    return holder.get("word") or holder.get("timestamps_word") or holder.get("words") or []


def _words(message: Json) -> list[Word]:
    """Older versions count only frames, whose length the file does not give, so their words are untimed."""
    offset = seconds(message.get("offset")) or 0.0

    def word(text: str, item: Json) -> Word:
        start, end = (plus(offset, seconds(pick(item, name, f"{name}_time"))) for name in ("start", "end"))
        return word_of(text, start, end, item.get("confidence"), item.get("speaker"))

    if items := _word_list(message):
        return [word(item["word"], item) for item in items]
    if "sentences" in message:
        pieces = (token for sentence in message["sentences"] for token in sentence["tokens"])
        return from_pieces(word(token["text"], token) for token in pieces)
    end = plus(offset, seconds(message.get("duration"))) if "offset" in message else None
    return spread(message[_predictions(message)[-1]], None if end is None else offset, end)
