"""Subword pieces, and marks that come on their own, are joined into words here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from virgule.formats.words import word_of
from virgule.messages import Word
from virgule.wire import Json, word_from_json, word_to_json

UNSPACED_SCRIPT = re.compile("[\u0e00-\u109f\u3040-\u9fff]")
"""In Thai, Chinese and the like, joining pieces would make a whole sentence one word."""


def joined(*pieces: Word) -> Word:
    """Make one word out of pieces, such as `well` and `-known`. A mark adds no time."""
    text, start, end, speaker, confidences = "", None, None, None, []
    for piece in pieces:
        text += piece.word.strip()
        start = piece.start if start is None else start
        speaker = piece.speaker if speaker is None else speaker
        if piece.end is not None and (end is None or any(map(str.isalnum, piece.word))):
            end = piece.end
        if piece.confidence is not None:
            confidences.append(piece.confidence)
    return word_of(text, start, end, min(confidences, default=None), speaker, pieces[0].stable)


def add_mark(words: list[Word], mark: str) -> None:
    """Put a mark on the last word. With none it stands alone, for the core to give to an earlier one."""
    words[-1:] = [joined(*words[-1:], word_of(mark))]


def as_pieces(words: Sequence[Word], text: str) -> list[Word]:
    """Give a text's words their spaces back, so that `from_pieces` can join it to the texts around it."""
    pieces = [replace(word, word=f" {word.word}") for word in words]
    if not text[:1].isspace():
        pieces[:1] = words[:1]
    return [*pieces, Word(" ")] if text[-1:].isspace() else pieces


def from_pieces(pieces: Iterable[Word]) -> list[Word]:
    """Join subword pieces, between which only white space starts a new word."""
    words: list[list[Word]] = []
    is_open = False
    for piece in pieces:
        if text := piece.word.strip():
            if not is_open or piece.word[0].isspace() or UNSPACED_SCRIPT.match(text):
                words.append([])
            words[-1].append(piece)
        is_open = not piece.word[-1].isspace() if piece.word else is_open
    return [joined(*word) for word in words]


def finished_words(
    pieces: Iterable[Word], memory: Json, is_last: bool = False
) -> tuple[list[Word], list[Word]]:
    """Join a live message's pieces. The next may go on with the last word, which stays `open` in `memory`."""
    pieces = [*map(word_from_json, memory.pop("open", ())), *pieces]
    words = from_pieces(pieces)
    if is_last or not words or pieces[-1].word[-1:].isspace():
        return words, []
    memory["open"] = [word_to_json(words[-1])]
    return words[:-1], words[-1:]
