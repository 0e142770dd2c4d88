"""Bytes become lines here, whether a file is compressed or not, and whatever its encoding and line ends."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from xopen import xopen

from virgule import limits
from virgule.errors import InputError, SettingsError, quoted

STDIN = Path("-")

NOT_UTF8 = "not valid UTF-8; convert it, or pass --encoding with its encoding, such as windows-1252"

_BLOCK_BYTES = 64 * 1024
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_BINARY = re.compile("[\x00-\x08]")
_TERMINAL_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_UNDECODED = re.compile("[\udc80-\udcff]")
_OPENS_JSON = re.compile(rb'[\s\[]*\{\s*"')


class OverlongError(InputError):
    """Part of a file is past a limit. The reading ends there, since to pass over it could take minutes."""


class Line(NamedTuple):
    """Holds a line of input, or several that follow one another, under the number of the first."""

    number: int
    raw: str
    """The text has no last line end. Bytes that did not decode are still in it, as surrogates."""
    fault: InputError | None = None

    @property
    def is_undecoded(self) -> bool:
        return not self.raw.isascii() and bool(_UNDECODED.search(self.raw))

    @property
    def text(self) -> str:
        """Return the text, or raise `InputError` if it cannot be used."""
        if self.fault:
            raise self.fault
        if self.is_undecoded:
            raise InputError(NOT_UTF8)
        return self.raw


def standard_input() -> BinaryIO:
    """Open a reader of our own, since Python cannot shut down while a thread waits in `sys.stdin`."""
    return open(sys.stdin.fileno(), "rb", closefd=False)


def open_input(path: Path) -> BinaryIO:
    if path == STDIN:
        return standard_input()
    file = io.FileIO(path)
    file.name = ""  # xopen would trust a suffix, and browsers unpack downloads but keep the `.gz`
    return io.BufferedReader(file)


def uncompressed_name(path: Path) -> Path:
    """Return `news.ctm` for `news.ctm.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED_SUFFIXES else path


def check_encoding(name: str) -> str:
    try:
        "text".encode(name).decode(name)
    except (LookupError, UnicodeError):
        raise SettingsError(f"there is no encoding {quoted(name)}; try windows-1252") from None
    return name


def check_text(head: Iterable[str]) -> None:
    """Raise `InputError` if a file's first lines show it to be audio, a spreadsheet or the like."""
    if any(map(_BINARY.search, head)):
        raise InputError("not a text file; give text, as it is or packed with gzip or xz")


def read_lines(source: BinaryIO, encoding: str | None = None) -> Iterator[Line]:
    """Yield each line as soon as it has arrived."""
    return split_lines(read_blocks(source, encoding))


@contextmanager
def opened_lines(path: Path, encoding: str | None = None) -> Iterator[Iterator[Line]]:
    """Give a file's lines. An `InputError` inside the block gets its name and the line last read."""
    place = str(path)

    def lines(file: BinaryIO) -> Iterator[Line]:
        nonlocal place
        for line in read_lines(file, encoding):
            place = f"{path} line {line.number}"
            yield line

    try:
        with open_input(path) as file:
            yield lines(file)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def split_lines(blocks: Iterable[Line]) -> Iterator[Line]:
    for block in blocks:
        yield from [block] if block.fault else map(Line, count(block.number), block.raw.split("\n"))


def read_blocks(
    source: BinaryIO, encoding: str | None = None, *, longest: int = limits.RECORD_BYTES
) -> Iterator[Line]:
    """Yield the whole lines that have arrived, many at a time, so that this serves a live pipe too.

    A line of more than `longest` bytes comes as a fault. A live input goes on after it. A file, or anything
    compressed, ends there, since the rest of the line could take minutes to pass over.
    """
    packed = source if hasattr(source, "peek") else io.BufferedReader(cast(io.RawIOBase, source))
    data = cast(io.BufferedReader, xopen(packed, "rb", threads=0))
    pieces = _as_utf8(data, encoding)
    number, held = 1, bytearray()
    for piece in pieces:
        if len(held) + len(piece.partition(b"\n")[0]) > longest:
            held.clear()
            is_last = longest > limits.RECORD_BYTES or data is not packed
            yield too_long(number, "line", longest, is_last=is_last)
            if is_last:
                return
            ending = next((later for later in chain([piece], pieces) if b"\n" in later), b"")
            number, piece = number + 1, ending.partition(b"\n")[2]
        whole, line_end, rest = piece.rpartition(b"\n")
        held += whole
        if line_end:
            block, held = _text(held), bytearray()
            yield Line(number, block)
            number += block.count("\n") + 1
        held += rest
    if held:
        yield Line(number, _text(held))


def too_long(number: int, what: str, longest: int, *, is_last: bool) -> Line:
    remedy = "split it, since nothing after it was read" if is_last else "it is left out"
    return Line(number, "…", InputError(f"the {what} is longer than the limit of {longest} bytes; {remedy}"))


def _as_utf8(data: io.BufferedReader, encoding: str | None) -> Iterator[bytes]:
    """Yield the input as it arrives, in UTF-8 and with Unix line ends.

    `encoding` gives way to a byte-order mark, and to JSON, which is Unicode by its standard.
    """
    try:
        form: str = json.detect_encoding(head := data.peek(4))
        if encoding and form == "utf-8" and not _OPENS_JSON.match(head):
            form = encoding
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(form)("surrogateescape"), True)
        while piece := data.read1(_BLOCK_BYTES):
            yield decoder.decode(piece).encode(errors="surrogateescape")
        yield decoder.decode(b"", final=True).encode(errors="surrogateescape")
    except UnicodeError:
        raise InputError("not a text file, or damaged or cut short, or not in the --encoding given") from None
    except Exception as error:  # each of the decompressors has errors of its own
        raise InputError(f"damaged or cut short: {error}") from None


def _text(block: bytearray) -> str:
    """Drop terminal colours, and the byte-order marks of files that were joined end to end."""
    text = _TERMINAL_COLOUR.sub("", block.decode(errors="surrogateescape"))
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
