"""LRC puts a time in brackets before each line, as in `[01:02.50]Good evening.`, and gives no ends."""

import re
from collections.abc import Iterator, Sequence

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.files import OverlongError
from virgule.formats.transcripts.cues import CLOCK, INLINE_TIME, CueReader, seconds_of
from virgule.formats.words import likely_end
from virgule.messages import Hypothesis

_STAMP = re.compile(rf"\[({CLOCK})\]")
_TAG = re.compile(
    r"\[(?:offset:\s*([-+]?\d{1,9})|(?:ti|ar|al|au|by|id|la|re|ve|length|tool|#):.*)\]", re.IGNORECASE
)


class Lrc(CueReader):
    """A line lasts until the next, or for twice as long as its words would take if that is sooner."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._start: float | None = None
        self._text = ""

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return any(_STAMP.match(line) or _TAG.fullmatch(line) for line in head[:5])

    def read(self, line: str) -> Iterator[Hypothesis]:
        line = line.strip()
        if tag := _TAG.fullmatch(line):
            if int(tag[1] or 0):
                raise InputError(f"{quoted(line)} is not applied; shift the times and take it out")
        elif stamp := _STAMP.match(line):
            if _STAMP.match(line, stamp.end()):
                raise InputError(f"the line has several times; write it out for each: {quoted(line)}")
            yield from self._end_line(start := seconds_of(stamp[1]))
            self._start, self._text = start, line[stamp.end() :]
        elif line and self._start is None:
            raise InputError(f"not LRC ([00:01.50]words): {quoted(line)} comes before any time")
        elif line:
            self._text += f" {line}"
        if len(self._text) > limits.TEXT_BYTES:
            raise OverlongError(f"the cue is longer than the limit of {limits.TEXT_BYTES} bytes; split it")

    def finish(self) -> Iterator[Hypothesis]:
        yield from self._end_line(None)
        yield from super().finish()

    def _end_line(self, until: float | None) -> Iterator[Hypothesis]:
        """Times inside the line, in either kind of bracket, are those of its words."""
        if self._start is not None:
            text = _STAMP.sub(r"<\1>", self._text)
            *times, tail = INLINE_TIME.split(text)
            end = likely_end(tail, since := seconds_of(times[-1]) if times else self._start)
            yield from self._finals(text, self._start, end if until is None else min(until, 2 * end - since))
