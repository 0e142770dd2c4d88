"""The corpus format has one document a line, with an `id` and either `words` or `text`."""

from collections.abc import Sequence
from typing import Any

from virgule.errors import InputError
from virgule.formats.recognisers import nemo, soniox
from virgule.formats.registry import claims
from virgule.formats.words import tokens, word_by_word
from virgule.messages import Hypothesis, Word
from virgule.wire import Json, hypothesis_from_json

# These belong to hypotheses, and to recognisers that also number their messages.
_FOREIGN_FIELDS = ("stream", "final", "time", "break", "close", "start", "segments", "status", "type")


def detect(record: object) -> bool:
    return (
        isinstance(record, dict)
        and "id" in record
        and ("words" in record or "text" in record)
        and record.keys().isdisjoint(_FOREIGN_FIELDS)
        and not (claims(soniox, record) or claims(nemo, record))
    )


def read(record: Any, name: str) -> list[Hypothesis]:
    """Return a document's words as finals. It is a whole recording, so a close follows them."""
    content, stream = content_of(record), id_of(record, name)
    if isinstance(content, str):
        words: Sequence[Word] = [*map(Word, tokens(content))]
    else:
        words = hypothesis_from_json({"words": content}).words
    return [*word_by_word(words, stream, record.get("language")), Hypothesis(stream=stream, close=True)]


def content_of(record: Any) -> list[Json] | str:
    words, text = (record.get("words"), record.get("text")) if isinstance(record, dict) else (None, None)
    if not isinstance(words, list):
        if isinstance(text, str):
            return text
        raise InputError('a document needs a list of "words" or a "text"')
    if not all(isinstance(word, dict) and isinstance(word.get("word"), str) for word in words):
        hypothesis_from_json({"words": words})  # says which word is wrong, and how
    return words


def id_of(record: Json, default: str) -> str:
    return default if record.get("id") in (None, "") else str(record["id"])
