"""SRT, WebVTT and YouTube's SBV are read here, and so are the timed lines that recognisers print.

pysubs2 cannot take this over. It mistakes a line with two inline times for a new cue and loses its words,
drops a last line that is a number, reads notes as speech, and needs the whole file at once.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.files import OverlongError
from virgule.formats.transcripts.cues import ADJOINING_S, CLOCK, CueReader, plain, seconds_of
from virgule.messages import Hypothesis

_TIME = rf"({CLOCK}|\d{{1,9}}\.\d{{1,20}}s?|\d{{1,9}}s)"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s+[A-Za-z][\w-]*:\S.*)?")
_PRINTED = re.compile(
    rf"(?:\[\s*|(?=\S+\s*(?:--|->))){_TIME}\s*(?:--?>?|→|–)\s*{_TIME}(?:\s*\]:?|:?(?=\s)) ?\s?(.*)"
)
"""This is a whole cue on one line. whisper.cpp puts two spaces between the times and the text."""
_WHISPER_STATUS = re.compile(r"Detect(?:ing language using|ed language[: ]).*")
_BROKEN = re.compile(r"\S*\d\S*\s*-->.*|\d+:\d\d:\S+,\d+:\S+")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")

_SCREEN_ROWS = 15
_FLASH_S = 0.05
"""Roll-up captions hold their last line in a cue this short while they scroll."""


@dataclass(slots=True)
class _Cue:
    start: float
    end: float
    lines: list[str] = field(default_factory=list)
    size: int = 0
    """This counts the bytes of the lines."""
    is_spaced: bool = False
    """A blank line came straight after the times, so blank lines cannot be trusted to end it."""


class Srt(CueReader):
    """Gathers lines into cues, allowing for the blank lines and labels that files lack or have astray."""

    _timing = _TIMING
    _label_form = re.compile(r".*\d.*")
    _has_notes = False

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._cue: _Cue | None = None
        self._recent = deque[_Cue](maxlen=8)
        self._underlined: _Cue | None = None
        """Whisper's `--highlight_words` repeats a cue for each word, so such a cue waits to be ended."""
        self._label: str | None = None
        """A line after a blank one names the next cue if times follow, and is text otherwise."""
        self._blanks = self._blanks_before_label = 1
        self._in_note = self._has_header = self._has_times = self._is_printed = False
        self._preamble: str | None = None

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        if len(head) == 1 and _WHISPER_STATUS.fullmatch(head[0]):  # a pipe shows only its first line
            return True
        return any(_TIMING.fullmatch(line) or _PRINTED.fullmatch(line) for line in head)

    def read(self, raw: str) -> Iterator[Hypothesis | InputError]:
        line = raw.strip()
        blanks, self._blanks = self._blanks, 0 if line else self._blanks + 1
        if not line:
            self._in_note = False
            if self._cue and not self._cue.lines and self._label is None:
                self._cue.is_spaced = True
            elif self._cue and not self._cue.is_spaced:
                yield from self._end_cue()
        elif (times := self._timing.fullmatch(line) or _PRINTED.fullmatch(line)) or _BROKEN.fullmatch(line):
            yield from self._before_times(blanks)
            if not times:
                raise InputError(f"not a cue's times (00:00:01,000 --> 00:00:02,500): {quoted(line)}")
            self._is_printed = times.re is _PRINTED and bool(times[3])
            if self._is_printed:
                yield from self._finals(times[3], seconds_of(times[1]), seconds_of(times[2]))
            else:
                self._cue = _Cue(seconds_of(times[1]), seconds_of(times[2]))
        elif self._has_notes and blanks and _NOT_A_CUE.match(line):
            self._in_note = True
            self._has_header |= line.startswith("WEBVTT")
        elif not self._in_note and (self._cue or not _WHISPER_STATUS.fullmatch(line)):
            if self._is_printed and not line.isdecimal():
                raise InputError(f"this line has no times, unlike the one before: {quoted(line)}")
            self._keep_label()
            if blanks or (line.isdecimal() and not (self._cue and not self._cue.lines)):
                self._label, self._blanks_before_label = raw.rstrip(), blanks
            else:
                self._add(raw.rstrip())

    def finish(self) -> Iterator[Hypothesis]:
        self._keep_label()
        yield from self._end_cue()
        yield from self._said(self._underlined)
        yield from super().finish()
        if self._preamble and not self._has_header:
            raise InputError(f"not subtitles: {quoted(self._preamble)} comes before any cue; check --from")

    def _before_times(self, blanks: int) -> Iterator[Hypothesis]:
        """Drop the next cue's label, and end the last cue."""
        if not self._label_form.fullmatch(self._label or "") or (blanks and not self._is_label_set_apart()):
            self._keep_label()
        self._label, self._in_note, self._has_times = None, False, True
        return self._end_cue()

    def _is_label_set_apart(self) -> bool:
        """Tell whether a line with blank ones on both sides is the next cue's name all the same."""
        if self._cue and self._cue.is_spaced and self._blanks_before_label > 1:
            return True
        return (self._label or "").strip().isdecimal() and not (self._cue and not self._cue.lines)

    def _keep_label(self) -> None:
        if self._label is not None:
            self._add(self._label)
        self._label = None

    def _add(self, line: str) -> None:
        if not self._has_times:
            self._preamble = self._preamble or line
            return
        if self._cue is None:  # text that a stray blank line, or broken times, cut off from its cue
            self._cue = _Cue(self._end, self._end)
        self._cue.size += len(line.encode()) + 1
        if self._cue.size > limits.TEXT_BYTES:
            raise OverlongError(f"the cue is longer than the limit of {limits.TEXT_BYTES} bytes; split it")
        self._cue.lines.append(line)

    def _end_cue(self) -> Iterator[Hypothesis]:
        if self._label is not None and self._cue and not self._cue.is_spaced:
            self._keep_label()
        cue, self._cue, last = self._cue, None, self._underlined
        if not cue or (cue.start < cue.end and cue in self._recent):  # HLS repeats it in each segment
            return
        is_repeat = last and cue.start - last.end <= ADJOINING_S and _rows(cue) == _rows(last)
        if last and is_repeat and not cue.lines[0].lstrip().startswith("<u>"):
            last.end = cue.end
            return
        self._underlined = cue if any("<u>" in line for line in cue.lines) else None
        yield from self._said(last)
        yield from self._said(None if self._underlined else cue)

    def _said(self, cue: _Cue | None) -> Iterator[Hypothesis]:
        if cue:
            yield from self._finals(" ".join(cue.lines[self._rolled_up(cue) :]), cue.start, cue.end)
            self._recent.extend([cue] if cue.lines else [])

    def _rolled_up(self, cue: _Cue) -> int:
        """Count the cue's first lines that are the previous cue's last, moved up."""
        if not self._recent or abs(cue.start - self._recent[-1].end) > ADJOINING_S:
            return 0
        old, new = _rows(self._recent[-1]), _rows(cue)
        is_flash = 0 < cue.end - cue.start <= _FLASH_S and not self._has_pieces()
        most = min(len(new) if is_flash else len(new) - 1, _SCREEN_ROWS)
        return next((count for count in range(most, 0, -1) if new[:count] == old[-count:]), 0)


class WebVtt(Srt):
    _label_form = re.compile(".*")
    _has_notes = True

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return bool(head) and head[0].split()[0] == "WEBVTT"


class Sbv(Srt):
    _timing = re.compile(r"(\d+:\d\d:\d\d\.\d+), ?(\d+:\d\d:\d\d\.\d+)")
    _label_form = re.compile("")

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return any(map(Sbv._timing.fullmatch, head))


def _rows(cue: _Cue) -> list[list[str]]:
    return [plain(line).split() for line in cue.lines]
