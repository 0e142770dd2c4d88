"""Whisper's TSV, whisper.cpp's CSV and the like have a row for each cue, and may name their columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from virgule.errors import InputError, quoted
from virgule.formats.transcripts.cues import CLOCK, CueReader, seconds_of
from virgule.messages import Hypothesis

_COLUMN = re.compile(
    r"(start|begin|end|stop|text|word|transcript|speaker)(?:[ _]?time)?(?:[ _]?\(?(ms|s)\)?)?"
)
_SYNONYMS = {"begin": "start", "stop": "end", "word": "text", "transcript": "text"}
_USUAL_COLUMNS = ("start", "end", "text")
_TIME = re.compile(rf"{CLOCK}|\d{{1,12}}(?:[.,]\d{{1,20}})?")
_BARE_ROW = re.compile(rf'(?:{_TIME.pattern})(\t|, ?)(?:{_TIME.pattern})(?:\t[^\t]*|, ?".*")')
"""Audacity's labels have no header, and nor did whisper.cpp's first CSV."""

_FASTEST_WORD_MS = 10
_SLOWEST_WORD_S = 100
"""Times that could be either are milliseconds if they are whole, as Whisper's are."""


class Table(CueReader):
    """Reads times in seconds or milliseconds. Unless the header says which, the first cue's pace does."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._delimiter = ""
        self._columns: Sequence[str] = _USUAL_COLUMNS
        self._per_second: int | None = None
        self._title: str | None = None

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        rows = [line for line in head if _BARE_ROW.fullmatch(line)]
        return any(map(_header, head)) or 2 * len(rows) > len(head)

    def read(self, line: str) -> Iterator[Hypothesis]:
        if not line.strip(' \t,;|"') or line.lstrip().startswith(("# ", "//")):
            return
        if header := _header(line):
            self._delimiter, self._columns, self._per_second = header
            self._title = None
        elif self._delimiter:
            yield from self._row(line)
        elif bare := _BARE_ROW.fullmatch(line.strip()):
            self._delimiter = bare[1]
            yield from self._row(line)
        else:
            self._title = self._title or line

    def finish(self) -> Iterator[Hypothesis]:
        yield from super().finish()
        if self._title:
            raise InputError(f"not a table (start, end, text): {quoted(self._title)} comes before any row")

    def _row(self, line: str) -> Iterator[Hypothesis]:
        row = dict(zip(self._columns, _cells(line, self._delimiter, len(self._columns)), strict=False))
        times, text = [row.get(name, "").strip() for name in ("start", "end")], row.get("text", "")
        if not all(map(_TIME.fullmatch, times)):
            raise InputError(f"the row has no start and end ({', '.join(self._columns)}): {quoted(line)}")
        start, end = map(seconds_of, times)
        words, is_whole = len(text.split()), "".join(times).isdecimal()
        if words and end > start:
            least = _FASTEST_WORD_MS if is_whole else _SLOWEST_WORD_S
            is_ms = ":" not in times[1] and end - start >= words * least
            self._per_second = self._per_second or (1000 if is_ms else 1)
            if self._per_second == 1000 and not (is_ms or is_whole):
                raise InputError(f"the times are not milliseconds, as those before were: {quoted(line)}")
        per_second = self._per_second or (1000 if is_whole else 1)
        if (start - end) / per_second > _SLOWEST_WORD_S:
            raise InputError(f"the row ends long before it starts; remove thousands marks: {quoted(line)}")
        speaker = row.get("speaker", "").strip(" ?") or None
        return self._finals(text, start / per_second, end / per_second, speaker)


def _header(line: str) -> tuple[str, list[str], int | None] | None:
    """Return a header's delimiter, its columns, and how many of its units make a second, if it says."""
    if not (delimiter := re.search(r"\t|[,;|] ?", line := line[:1000].rstrip().lower())):
        return None
    names = [_COLUMN.fullmatch(cell.strip(' "')) for cell in line.split(delimiter[0])]
    columns = [_SYNONYMS.get(name[1], name[1]) if name else "" for name in names]
    units = [{"ms": 1000, "s": 1}[name[2]] for name in names if name and name[2]]
    return (delimiter[0], columns, max(units, default=None)) if set(columns) >= {*_USUAL_COLUMNS} else None


def _cells(line: str, delimiter: str, count: int) -> list[str]:
    """Whisper quotes nothing, so a row that is no CSV is split only as often as there are columns."""
    with suppress(csv.Error):
        is_padded = " " in delimiter
        [cells] = csv.reader([line.rstrip()], delimiter=delimiter[0], skipinitialspace=is_padded, strict=True)
        if not any(cells[count:]):
            return cells
    return line.split(delimiter, count - 1)
