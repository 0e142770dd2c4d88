"""Reading whole files and pipes into records, in whichever format they turn out to be."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import chain
from pathlib import Path

from virgule import limits
from virgule.errors import InputError
from virgule.formats.clocks import FileClock
from virgule.formats.files import (
    NOT_UTF8,
    STDIN,
    Line,
    OverlongError,
    check_text,
    open_input,
    read_blocks,
    split_lines,
    uncompressed_name,
)
from virgule.formats.foreign import check_signature, check_untimed
from virgule.formats.json_records import (
    is_comment,
    json_records,
    looks_like_json,
    parse_record,
    record_batches,
)
from virgule.formats.live import decode, parse_line, source_of
from virgule.formats.registry import CORPUS, LineFormat, detect_lines, line_formats
from virgule.formats.transcripts import corpus
from virgule.messages import Hypothesis
from virgule.records import DecodedRecord, Record
from virgule.wire import Json

_SNIFFED_LINES = 20
_JSON = "json"
_SUFFIXES = dict.fromkeys((".json", ".jsonl", ".ndjson"), _JSON)
_SUFFIXES |= {f".{name}": name for name in ("ctm", "lrc", "nlp", "sbv", "srt", "vtt")}


def stream_name(path: Path) -> str:
    """Return the stream name for a file's words, where the file gives none."""
    name = "default" if path == STDIN else uncompressed_name(path).stem
    return name.encode(errors="replace").decode()[: limits.NAME_CHARACTERS // 2]


def read_file(
    path: Path,
    name: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    *,
    content: bytes | None = None,
) -> Iterator[DecodedRecord]:
    """Read the recording at a path, whose suffix counts where the content leaves the format in doubt."""
    with open_input(path) if content is None else BytesIO(content) as file:
        lines = read_blocks(file, encoding, longest=limits.DOCUMENT_BYTES)
        yield from read_recording(lines, name or stream_name(path), format, uncompressed_name(path).suffix)


def read_recording(
    lines: Iterable[Line], name: str, format: str | None = None, suffix: str = ""
) -> Iterator[DecodedRecord]:
    """Decode a file's lines. Words keep their marks, and `name` is for a stream that the file does not name.

    A bad line gives a record that holds the error. A file that cannot be read at all raises `InputError`.
    """
    head, lines = _peek(iter(lines), _SNIFFED_LINES)
    check_text(head)
    is_named, format = bool(format), format or detect_format(head, suffix)
    if format in line_formats():
        checked = _checked(split_lines(lines), is_guess=format == "text" and not is_named)
        return _read_lines(checked, line_formats()[format](name))
    return map(_composed, _read_json(json_records(lines, limits.DOCUMENT_BYTES), name, format))


def read_pipe(
    lines: Iterable[Line], name: str, format: str | None = None
) -> Iterator[Sequence[Line | DecodedRecord]]:
    """Read input as it arrives, in batches. JSON comes as whole, unparsed records, and the rest decoded.

    Only the first line is waited for, and nothing is taken for plain text unless `format` says so.
    """
    head, lines = _peek(iter(lines), 1)
    if format is None and head and head[0].isdecimal():  # the number of a subtitle, if times follow
        head, lines = _peek(lines, 2)
    if format is None and head and not looks_like_json(head[0]):
        try:
            check_signature(head)
            format = detect_lines(head)
        except InputError as error:  # the pipe goes on, since messages may yet follow
            yield [Record(1, error)]
    if format in line_formats():
        yield from zip(_read_lines(split_lines(lines), line_formats()[format](name)))
    elif format == CORPUS:
        yield from zip(_read_json(json_records(lines), name, format))
    else:
        yield from filter(None, record_batches(lines))


def usable(records: Iterable[DecodedRecord]) -> Iterator[Hypothesis]:
    """Pass on the hypotheses, and raise at the first line that could not be read."""
    for record in records:
        if isinstance(record.content, InputError):
            raise InputError(f"line {record.offset}: {record.content}")
        yield record.content


def read_as_it_comes(lines: Iterable[Line], name: str, format: str | None = None) -> Iterator[DecodedRecord]:
    """Read input that is still arriving, and decode its JSON records too."""
    return _read_json(chain.from_iterable(read_pipe(lines, name, format)), name, format, live=True)


def _peek(lines: Iterator[Line], count: int) -> tuple[list[str], Iterator[Line]]:
    """Return the first lines that are neither blank nor comments, and all the lines once more."""
    head: list[str] = []
    seen, size = [], 0
    for block in lines:
        seen.append(block)
        size += len(block.raw) + 1
        starts = (line.lstrip()[:10_000].rstrip() for line in block.raw.split("\n"))
        head += (line for line in starts if line and not is_comment(line))
        if len(head) >= count or size > limits.RECORD_BYTES // 16:
            break
    return head[:count], chain(seen, lines)


def detect_format(head: Sequence[str], suffix: str = "") -> str:
    """Return `json` or a format of lines, given a file's first lines, or raise `InputError` to refuse it."""
    if head and (looks_like_json(head[0]) or 2 * sum(map(looks_like_json, head)) >= len(head)):
        return _JSON
    check_signature(head)
    if format := detect_lines(head):
        return format
    if suffix.lower() not in _SUFFIXES:
        check_untimed(head)
    return _SUFFIXES.get(suffix.lower(), "text")


def _checked(lines: Iterator[Line], *, is_guess: bool) -> Iterator[Line]:
    """Refuse a file as a whole if it is in a legacy encoding, or if what seemed plain text has times."""
    for line in lines:
        try:
            if line.is_undecoded:
                raise InputError(NOT_UTF8)
            if is_guess:
                check_untimed([line.raw])
        except InputError as error:
            raise InputError(f"line {line.number}: {error}") from None
        yield line if line.raw.isascii() else line._replace(raw=unicodedata.normalize("NFC", line.raw))


def _read_lines(lines: Iterable[Line], reader: LineFormat) -> Iterator[DecodedRecord]:
    clocks = defaultdict[str, FileClock](FileClock)
    number = 0
    for line in chain(lines, [None]):
        number = line.number if line else number
        try:
            for content in reader.read(line.text) if line else reader.finish():
                if isinstance(content, Hypothesis):
                    content = clocks[content.stream].steadied(content)
                    if content.close:
                        del clocks[content.stream]
                yield Record(number, content)
        except OverlongError as error:
            raise InputError(f"line {number}: {error}") from None
        except InputError as error:
            yield Record(number, error)


def _read_json(
    lines: Iterable[Line | DecodedRecord], name: str, format: str | None, *, live: bool = False
) -> Iterator[DecodedRecord]:
    """A `live` message has the limits of one on a topic, whereas a file's record may be a whole document."""
    memories = defaultdict[str, Json](dict)
    for line in lines:
        if not isinstance(line, Line):
            yield line
            continue
        try:
            message = parse_line(line, name).content if live else parse_record(line)
            if isinstance(message, InputError):
                raise message
            if format == CORPUS or (format == _JSON and corpus.detect(message)):
                hypotheses = corpus.read(message, name)
            else:
                source = source_of(message, name)
                hypotheses = decode(message, source, memories[source], format)
        except InputError as error:
            yield Record(line.number, error)
        else:
            yield from (Record(line.number, hypothesis) for hypothesis in hypotheses)


def _composed(record: DecodedRecord) -> DecodedRecord:
    """Write accents as single characters, so that a file saved on a Mac gives the same bytes."""
    hypothesis = record.content
    if isinstance(hypothesis, InputError) or all(word.word.isascii() for word in hypothesis.words):
        return record
    words = [replace(word, word=unicodedata.normalize("NFC", word.word)) for word in hypothesis.words]
    return Record(record.offset, replace(hypothesis, words=words))
