"""JSON input is framed here: one object a line, objects indented over many lines, or an array of them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from typing import Any

import orjson

from virgule import limits
from virgule.errors import InputError
from virgule.formats.files import Line, too_long
from virgule.formats.recognisers import whisper

_OPENS_OBJECT = re.compile(r'\s*\{\s*(?:["}]|$)')
_OPENS_ARRAY = re.compile(r"\s*\[\s*(?=[{\]]|$)")
_COMMENT = re.compile(r"\n[ \t]*(?:#|//).*")
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")
_ONE_LINE_OBJECT = re.compile(r"\{.*\}[^\S\n]*\n")
_INDENTED_OBJECT = re.compile(rb"([ \t]*)\{[^\n]*\n+\1[ \t]")

_MESSAGE_BYTES = 16 * 1024
_SKIMMED_BYTES = 4 * 1024 * 1024

_skim = json.JSONDecoder(object_pairs_hook=len, parse_int=len).raw_decode
"""Find where a value ends, without keeping what it holds."""


def looks_like_json(line: str) -> bool:
    """Tell whether a line opens an object or an array of them, as `[music] welcome back` does not."""
    return bool(_OPENS_OBJECT.match(line) or _OPENS_ARRAY.match(line))


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//"))


def parse_record(record: Line) -> Any:
    if record.fault:
        raise record.fault
    try:
        return orjson.loads(record.raw)
    except orjson.JSONDecodeError as error:
        if "NaN" in record.raw or "Infinity" in record.raw or record.is_undecoded:
            # The Whisper family may write `NaN` for a score or a time, or half a letter's bytes for a token.
            with suppress(Exception):
                transcript = json.loads(record.raw, parse_constant=lambda name: None)
                if "final" not in transcript and whisper.detect(transcript):
                    return transcript
        if record.is_undecoded:
            raise InputError("not valid UTF-8; save JSON in that encoding") from None
        place = f"line {record.number + error.lineno - 1}, " if error.lineno > 1 else ""
        raise InputError(
            f"not valid JSON ({error.msg}, at {place}column {error.colno}); a record is one whole object"
        ) from None


def json_records(blocks: Iterable[Line], longest: int = limits.RECORD_BYTES) -> Iterator[Line]:
    """Yield the records of `record_batches` one at a time."""
    return chain.from_iterable(record_batches(blocks, longest))


def record_batches(blocks: Iterable[Line], longest: int = limits.RECORD_BYTES) -> Iterator[list[Line]]:
    """Yield the records, not yet parsed, that each block completes. A broken one takes no others along.

    `blocks` are lines, or for speed those of `read_blocks`. A record of more than `longest` bytes is a fault.
    """
    framer, skipped = _Framer(), 0
    for block in blocks:
        if block.fault:
            yield [*framer.records(is_last=True), block]
            continue
        if not (skipped or framer.pending or framer.is_array) and _has_an_object_a_line(block.raw):
            framer.is_array = False
            yield [*map(Line, count(block.number), block.raw.split("\n"))]
            continue
        number, text = block.number, _COMMENT.sub("\n", f"\n{block.raw}\n")
        if skipped and (start := text.find("\n{")) >= 0:
            number, text, skipped = number + text.count("\n", 0, start), text[start:], 0
        if skipped:  # the rest of a live record that was too long
            skipped += len(text)
        else:
            yield [*framer.feed(number, text[1:])]
        if (size := skipped or len(framer.pending)) > limits.DOCUMENT_BYTES:
            yield [too_long(framer.number, "record", longest, is_last=True)]
            return
        if len(framer.pending) > longest:
            yield [too_long(framer.number, "record", longest, is_last=False)]
            framer.pending, skipped = bytearray(), size
    yield [*framer.records(is_last=True)]


def _has_an_object_a_line(text: str) -> bool:
    return text.startswith("{") and text.endswith("}") and text.count("\n") == text.count("}\n{")


class _Framer:
    """Holds the text that is not yet a whole record, as bytes, so that its size is what the limit counts."""

    def __init__(self) -> None:
        self.pending = bytearray()
        self.number = 0
        self._tried_bytes = 0
        self.is_array: bool | None = None

    def feed(self, number: int, text: str) -> Iterator[Line]:
        if not self.pending:
            self.number, self._tried_bytes = number, 0
        if self.is_array is None and text.strip():
            self.is_array = bool(_OPENS_ARRAY.match(text))
        self.pending += text.encode(errors="surrogateescape")
        if self._is_worth_trying(text):
            yield from self.records(is_last=False)

    def _is_worth_trying(self, text: str) -> bool:
        """Each try reads the record from its start, so a long one is tried only when it has grown fourfold.

        A very long one waits for its closing line or the end of the input, and so is not parsed at all if
        it passes the limit first.
        """
        if self._tried_bytes < _MESSAGE_BYTES or 4 * self._tried_bytes < len(self.pending) < _SKIMMED_BYTES:
            return True
        indented = _INDENTED_OBJECT.match(self.pending)
        return indented is not None and f"\n{indented[1].decode()}}}" in f"\n{text}"

    def records(self, *, is_last: bool) -> Iterator[Line]:
        text, at = self.pending.decode(errors="surrogateescape"), 0
        self.pending.clear()
        between = _BETWEEN_ITEMS if self.is_array else _BETWEEN_RECORDS
        while (gap := between.match(text, at)) and (start := gap.end()) < len(text):
            self.number += gap[0].count("\n")
            if (end := self._end_of(text, start, is_last)) is None:
                indented = max(at, text.rfind("\n", at, start) + 1)
                self.pending += text[indented:].encode(errors="surrogateescape")
                break
            yield Line(self.number, text[start:end].rstrip())
            self.number, at = self.number + text.count("\n", start, end), end
        self._tried_bytes = len(self.pending)

    def _end_of(self, text: str, start: int, is_last: bool) -> int | None:
        """Return where the record at `start` ends, or None if that is not known yet."""
        if not self.is_array and (line := _ONE_LINE_OBJECT.match(text, start)):
            return line.end()
        try:
            return _skim(text, start)[1] if text[start] == "{" else text.index("\n", start)
        except json.JSONDecodeError as error:
            stop = error.pos
        except RecursionError:
            stop = len(text) - 1
        if stop <= (line_end := text.index("\n", start)):
            return line_end
        if stop == len(text) and not is_last and not _ONE_LINE_OBJECT.match(text, line_end + 1):
            return None
        # It is broken. It runs to its closing line or to the next record, which are indented no further.
        margin = start - text.rfind("\n", 0, start) - 1
        end = re.compile(rf"\n[ \t]{{0,{margin}}}(?:\}}|(?=\{{))").search(text, start)
        return end.end() if end else len(text) if is_last else None
