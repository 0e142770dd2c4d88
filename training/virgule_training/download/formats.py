"""One reader for each format, from a file's bytes to documents."""

import csv
import hashlib
import html
import io
import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from virgule.formats.recordings import read_file, usable
from virgule.wire import Json, word_to_json
from virgule_training.download.cleaning import clean
from virgule_training.download.sources import PublicSource

_Texts = Iterator[tuple[str, list[str]]]
"""Each document's id, where it has one of its own, and its paragraphs."""

_BLOCK_WORDS = 1500
_HTML_BREAKS = r"p|br|div|li|h\d|tr"
_TAG_OR_SIGN = re.compile(r"(?:<.*>|['*/+-])(?P<marks>\W*)")
_IWSLT_MARKS = {"O": "", "COMMA": ",", "PERIOD": ".", "QUESTION": "?"}


def read_documents(path: str, content: bytes, source: PublicSource) -> Iterator[Json]:
    """Yield the file's documents in the corpus format."""
    name = Path(path).name.partition(".")[0]
    if source.format == "rev":
        yield {"id": name, "words": _rev_words(Path(path), content)}
    elif source.format == "iwslt":
        yield {"id": source.name.partition("/")[2], "text": _iwslt_text(content.decode())}
    else:
        for own_name, paragraphs in _READERS[source.format](_text_of(path, content, source), source):
            kept = clean(paragraphs, source)
            kept = sorted(set(kept), key=hashed) if source.loose else kept
            for number, block in enumerate(_blocks(kept) if source.blocks else filter(None, [kept])):
                yield {"id": own_name or name + f"-{number:04d}" * source.blocks, "text": "\n".join(block)}


def hashed(name: str) -> int:
    return int(hashlib.sha1(name.encode()).hexdigest(), 16)


def _text_of(path: str, content: bytes, source: PublicSource) -> str:
    if source.encoding == "python":  # a page that was saved as a bytes literal
        text = content.decode("unicode_escape").encode("latin-1", "replace").decode(errors="replace")
    else:
        text = _unpacked(path, content, source.member).decode(source.encoding, "replace")
    text = text.replace("\r\n", "\n")
    if not re.search(source.needs, text):
        return ""
    if source.body:
        text = "\n".join(re.findall(source.body, text))
    for pattern, replacement in source.edits:
        text = re.sub(pattern, replacement, text)
    return text


def _unpacked(path: str, content: bytes, member: str) -> bytes:
    if path.endswith(".docx"):
        return zipfile.ZipFile(io.BytesIO(content)).read(member)
    if path.endswith(".xlsx"):
        return _sheet(zipfile.ZipFile(io.BytesIO(content))).encode()
    if path.endswith(".tar.gz"):
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            files = (archive.extractfile(entry) for entry in archive if re.fullmatch(member, entry.name))
            return b"\n".join(file.read() for file in files if file)
    if path.endswith(".7z"):  # of one file: an LZMA stream after a header of 32 bytes, which gives its length
        filters = [{"id": lzma.FILTER_LZMA1, "dict_size": 1 << 25, "lc": 3, "lp": 0, "pb": 2}]
        stream = content[32 : 32 + int.from_bytes(content[12:20], "little")]
        return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=filters).decompress(stream)
    return content


def _sheet(book: zipfile.ZipFile) -> str:
    """The first sheet's cells of text, with tabs between them."""
    strings = ["".join(item.itertext()) for item in ElementTree.fromstring(book.read("xl/sharedStrings.xml"))]
    rows = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml")).iterfind(".//{*}row")
    cells = (row.iterfind("{*}c[@t='s']/{*}v") for row in rows)
    return "\n".join("\t".join(strings[int(cell.text or 0)] for cell in row) for row in cells)


def _lines(text: str, source: PublicSource) -> _Texts:
    yield "", text.split("\n")


def _markup(text: str, source: PublicSource) -> _Texts:
    """HTML or XML, read by pattern since much of it is not well formed."""
    parts = re.split(rf"</?(?:{source.key or _HTML_BREAKS})(?:[\s/][^>]*)?>", text)
    yield "", [html.unescape(re.sub(r"<[^>]*>", "", part)) for part in parts]


def _json(text: str, source: PublicSource) -> _Texts:
    """The field's text, wherever it occurs."""
    found: list[str] = []

    def note(record: dict[str, Any]) -> None:
        found.extend(html.unescape(record.get(source.key) or "").split("\n"))

    json.loads(text, object_hook=note)
    yield "", found


def _csv(text: str, source: PublicSource) -> _Texts:
    csv.field_size_limit(1 << 24)
    rows = csv.DictReader(io.StringIO(text))
    if source.id_key:
        yield from ((row[source.id_key].rpartition("/")[2], row[source.key].split("\n")) for row in rows)
    else:
        yield "", [row[source.key] for row in rows]


def _tokens(text: str, source: PublicSource) -> _Texts:
    """A token first on each line, and a blank line after each sentence. The annotations are not read."""
    yield "", [" ".join(re.findall(r"(?m)^\S+", sentence)) for sentence in re.split(r"\n\s*\n", text)]


_READERS = {"lines": _lines, "markup": _markup, "json": _json, "csv": _csv, "tokens": _tokens}


def _blocks(paragraphs: list[str]) -> Iterator[list[str]]:
    start = words = 0
    for end, paragraph in enumerate(paragraphs, 1):
        words += paragraph.count(" ") + 1
        if words >= _BLOCK_WORDS or end == len(paragraphs):
            yield paragraphs[start:end]
            start, words = end, 0


def _rev_words(path: Path, content: bytes) -> list[Json]:
    """The words of Rev's `.nlp` or of a CTM file, without tags such as `<inaudible>`."""
    words = []
    for word in (word for said in usable(read_file(path, content=content)) for word in said.words):
        if not (no_word := _TAG_OR_SIGN.fullmatch(word.word)):
            words.append(word)
        elif words and words[-1].word[-1].isalnum():  # its marks close the word before it
            words[-1] = replace(words[-1], word=words[-1].word + no_word["marks"])
    if len({word.speaker for word in words}) == 1:  # a placeholder, from a recogniser with no diariser
        words = [replace(word, speaker=None) if word.speaker is not None else word for word in words]
    return [word_to_json(word) for word in words]


def _iwslt_text(text: str) -> str:
    """A token and its label on each line. Clitics such as `'s` go back on their words."""
    words: list[tuple[str, str]] = []
    for line in text.splitlines():
        token, _, label = line.partition("\t")
        if words and (token.startswith("'") or token == "n't"):
            token = words.pop()[0] + token
        words.append((token, _IWSLT_MARKS[label]))
    return " ".join(map("".join, words))
