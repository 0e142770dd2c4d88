"""Reading punctuated documents: the corpus format, plain text, or subtitles."""

import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from virgule.errors import InputError, quoted
from virgule.formats.files import Line, read_lines, uncompressed_name
from virgule.formats.recordings import read_file
from virgule.formats.registry import detect_lines
from virgule.messages import Hypothesis
from virgule_training.data.subtitles import speech_of

_INNER_BREAK = re.compile(r"(?<=\w)(--+|—|\.\.\.|…)(?=\w)")
_SNIFFED_LINES = 20
_DOCUMENT_BYTES = 1 << 30
_SUBTITLES = ("srt", "vtt")

Span = tuple[float | None, float | None]


class Edit(NamedTuple):
    """A spoken word and what a recogniser made of it. One side is empty for an insertion or a deletion."""

    said: str
    heard: str


@dataclass(frozen=True, slots=True)
class Document:
    """Tokens as written, with what is known about each."""

    tokens: list[str]
    line_starts: frozenset[int]
    """Tokens that open a paragraph or a speaker's turn."""
    times: list[Span] | None = None
    cased: bool = True
    id: str = ""
    misheard: frozenset[int] = frozenset()
    """Where the tokens are a recogniser's: those that it got wrong, whose right case is unknown."""
    edits: Sequence[Edit] = ()
    """Where the tokens are a recogniser's: their alignment with the transcript."""


def read_documents(path: Path, encoding: str | None = None) -> list[Document]:
    """The documents of one file. Its content tells its format, or else its suffix does."""
    suffix = uncompressed_name(path).suffix.lower().lstrip(".")
    with _naming(path), path.open("rb") as file:
        lines = (line for line in read_lines(file, encoding, longest=_DOCUMENT_BYTES) if line.raw.strip())
        head = list(islice(lines, _SNIFFED_LINES))
        sample = [line.raw.strip()[:1000] for line in head]
        if any("\0" in line for line in sample):
            raise InputError("not a text file; give plain text, SRT, WebVTT or the corpus format")
        if (format := detect_lines(sample) or suffix) in _SUBTITLES:
            words = (word for it in _hypotheses(path, format, encoding) for word in it.words)
            documents = [from_text("\n".join(speech_of(words)))]
        elif suffix in ("jsonl", "json") or (sample and sample[0].startswith("{")):
            documents = [_from_line(line) for line in chain(head, lines)]
        else:
            documents = [from_text("\n".join(map(_text_of, chain(head, lines))))]
    return [document for document in documents if document.tokens]


def read_hypotheses(path: Path, encoding: str | None = None) -> list[Hypothesis]:
    """A recogniser's saved output, in any format that Virgule reads."""
    with _naming(path):
        return list(_hypotheses(path, None, encoding))


def from_text(text: str, *, cased: bool | None = None, id: str = "") -> Document:
    tokens: list[str] = []
    line_starts = set()
    for line in _INNER_BREAK.sub(r"\1 ", _composed(text)).splitlines():
        line_starts.add(len(tokens))
        tokens += map(sys.intern, line.split())
    return Document(tokens, frozenset(line_starts), None, _has_case(text) if cased is None else cased, id)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}{' ' if str(error).startswith('line ') else ': '}{error}") from None


def _hypotheses(path: Path, format: str | None, encoding: str | None) -> Iterator[Hypothesis]:
    """Captions go on past a bad line. Training stops, since the file can be mended first."""
    for number, content, *_ in read_file(path, format=format, encoding=encoding):
        if isinstance(content, InputError):
            raise InputError(f"line {number}: {content}")
        yield content


def _text_of(line: Line) -> str:
    try:
        return line.text
    except InputError as error:
        raise InputError(f"line {line.number}: {error}") from None


def _from_line(line: Line) -> Document:
    try:
        return _from_record(orjson.loads(line.text))
    except orjson.JSONDecodeError as error:
        raise InputError(f"line {line.number}: not JSON ({error.msg}); give one document a line") from None
    except InputError as error:
        raise InputError(f"line {line.number}: {error}") from None


def _from_record(record: Any) -> Document:
    fields = record if isinstance(record, dict) else {}
    cased, id, words = fields.get("cased", True), str(fields.get("id", "")), fields.get("words")
    if not isinstance(cased, bool):
        raise InputError(f'"cased" must be true or false, not {quoted(cased)}')
    if words is None and isinstance(fields.get("text"), str):
        return from_text(fields["text"], cased=cased, id=id)
    if not isinstance(words, list):
        raise InputError('a document needs "text", or a list of "words"')
    for word in words:
        if not isinstance(word, dict) or not isinstance(word.get("word"), str):
            raise InputError(f'each of "words" must be an object with a "word", not {quoted(word)}')
    times = [(_seconds(word.get("start")), _seconds(word.get("end"))) for word in words]
    timed = any(start is not None for start, _ in times)
    tokens = [sys.intern(_composed(word["word"])) for word in words]
    return Document(tokens, _turns([it.get("speaker") for it in words]), times if timed else None, cased, id)


def _turns(speakers: Sequence[object]) -> frozenset[int]:
    return frozenset([0, *(at for at in range(1, len(speakers)) if speakers[at] != speakers[at - 1])])


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _has_case(text: str) -> bool:
    """Captions are often in capitals throughout, but for the odd `McDonald`. Those teach marks only."""
    return 0 < sum(map(str.isupper, text)) < sum(map(str.islower, text))


def _seconds(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"a word's time must be a number of seconds, not {quoted(value)}")
    return float(value)
