"""The corpus format has one document a line, with an `id` and either `words` or `text`.

The commands read a document as hypotheses, and training reads it as a `Document`.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, Self

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.fields import number
from virgule.formats.files import (
    check_text,
    open_input,
    read_blocks,
    split_lines,
    uncompressed_name,
)
from virgule.formats.json_records import json_records, looks_like_json, parse_record
from virgule.formats.recognisers import nemo, soniox
from virgule.formats.registry import claims
from virgule.formats.words import tokens, word_by_word
from virgule.messages import Hypothesis, Word
from virgule.wire import Json, word_from_json

Span = tuple[float | None, float | None]

# These belong to hypotheses, and to recognisers that also number their messages.
_FOREIGN_FIELDS = ("stream", "final", "time", "break", "close", "start", "segments", "status", "type")
_INNER_BREAK = re.compile(r"(?<=\w)(--+|—|\.\.\.|…)(?=\w)")


@dataclass(frozen=True, slots=True)
class Document:
    """A punctuated text as columns, which take far less time and memory than a `Word` for each token."""

    tokens: list[str]
    """The words as they are written, with their marks, and with accents composed."""
    line_starts: frozenset[int]
    """The positions of the tokens that open a paragraph or a speaker's turn."""
    times: list[Span] | None = None
    cased: bool = True
    """Whether the capitals can be trusted."""
    id: str = ""
    speakers: list[str | int | None] | None = None

    @classmethod
    def from_text(cls, text: str, *, cased: bool | None = None, id: str = "") -> Self:
        """Unless `cased` says otherwise, text that is mostly in capitals or has none counts as uncased."""
        written: list[str] = []
        line_starts = set()
        for line in _INNER_BREAK.sub(r"\1 ", unicodedata.normalize("NFC", text)).splitlines():
            line_starts.add(len(written))
            written += map(sys.intern, line.split())
        if cased is None:
            cased = 0 < sum(map(str.isupper, text)) < sum(map(str.islower, text))
        return cls(written, frozenset(line_starts), None, cased, id)

    @classmethod
    def from_json(cls, record: Any) -> Self:
        content, id, cased = _content(record), _id(record, ""), record.get("cased", True)
        if not isinstance(cased, bool):
            raise InputError(f'"cased" must be true or false, not {quoted(cased)}')
        if isinstance(content, str):
            return cls.from_text(content, cased=cased, id=id)
        times = [(number(word.get("start")), number(word.get("end"))) for word in content]
        speakers = [word.get("speaker") for word in content]
        return cls(
            [sys.intern(unicodedata.normalize("NFC", word["word"])) for word in content],
            frozenset([0, *(at for at in range(1, len(speakers)) if speakers[at] != speakers[at - 1])]),
            times if any(start is not None for start, _ in times) else None,
            cased,
            id,
            speakers if any(speaker is not None for speaker in speakers) else None,
        )


def read_documents(path: Path, encoding: str | None = None) -> Iterator[Document]:
    """Yield a corpus file's documents. A file of plain text is one document. An error names its line."""
    with open_input(path) as file:
        blocks = read_blocks(file, encoding, longest=limits.DOCUMENT_BYTES)
        head = list(islice(dropwhile(lambda block: not block.raw.strip(), blocks), 1))
        check_text(block.raw[:10_000] for block in head)
        suffix = uncompressed_name(path).suffix.lower()
        is_json = suffix in (".json", ".jsonl") or any(looks_like_json(block.raw) for block in head)
        lines, text = chain(head, blocks), []
        for line in json_records(lines, limits.DOCUMENT_BYTES) if is_json else split_lines(lines):
            try:
                if is_json:
                    yield Document.from_json(parse_record(line))
                else:
                    text.append(line.text)
            except InputError as error:
                raise InputError(f"line {line.number}: {error}") from None
        if text:
            yield Document.from_text("\n".join(text))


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
    content, stream = _content(record), _id(record, name)
    words = (
        [*map(Word, tokens(content))]
        if isinstance(content, str)
        else [*map(_word, content, range(len(content)))]
    )
    return [*word_by_word(words, stream, record.get("language")), Hypothesis(stream=stream, close=True)]


def _content(record: Any) -> list[Json] | str:
    words, text = (record.get("words"), record.get("text")) if isinstance(record, dict) else (None, None)
    if not isinstance(words, list):
        if isinstance(text, str):
            return text
        raise InputError('a document needs a list of "words" or a "text"')
    for at, word in enumerate(words):
        if not isinstance(word, dict) or not isinstance(word.get("word"), str):
            _word(word, at)  # says what is wrong with it
    return words


def _id(record: Json, default: str) -> str:
    return default if record.get("id") is None else str(record["id"])


def _word(item: object, at: int) -> Word:
    try:
        return word_from_json(item)
    except InputError as error:
        raise InputError(f"word {at + 1}: {error}") from None
