"""SRT and WebVTT are read here. Styling is dropped, and a cue's time is shared out among its words.

pysubs2 cannot take this over. It mistakes a line with two inline times for a new cue and loses its words,
drops a last line that is a number, reads notes as speech, and needs the whole file at once.
"""

import html
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from virgule import limits
from virgule.errors import InputError, quoted
from virgule.formats.files import OverlongError
from virgule.formats.words import joined, spread, tokens, word_by_word
from virgule.messages import Hypothesis, Word

_TIME = r"(?:\d+:)?\d\d?:\d\d?(?:[.,]\d+)?"
_TIMING = re.compile(rf"({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_PRINTED = re.compile(rf"\[({_TIME}) --> ({_TIME})\](.*)")
"""This is a whole cue on one line, as Whisper and whisper.cpp print them."""
_BROKEN_TIMING = re.compile(r"\S*\d\S*\s*-->.*")
_INLINE_TIME = re.compile(rf"<({_TIME})>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.IGNORECASE)
# Styling is a tag that these formats have, or any that the cue closes. `<unk>` is a word.
_STYLING = re.compile(
    r"<rt>.{0,200}?(?:</rt>|(?=</ruby>))|</[a-z]+>|<(?:[bciusv]|lang|ruby|font|span)(?:[.\s][^<>]*)?>"
    r"|\{\\[^{}]*\}|[\u200e\u200f]",
    re.IGNORECASE,
)
_TAG = re.compile(r"<(/?)(?!v\b|rt\b)([a-z]+)(?:[.\s][^<>]*)?>", re.IGNORECASE)
_BREAK = re.compile(r"<br\s*/?>|\\N")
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


class _Subtitles:
    """Gathers lines into cues, allowing for the blank lines and labels that files lack or have astray."""

    _has_notes = False

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._cue: _Cue | None = None
        self._recent = deque[_Cue](maxlen=8)
        self._label: str | None = None
        """A line after a blank one names the next cue if times follow, and is text otherwise."""
        self._blanks = self._blanks_before_label = 1
        self._in_note = self._has_header = self._has_times = False
        self._preamble: str | None = None

    def read(self, line: str) -> Iterator[Hypothesis | InputError]:
        line = line.strip()
        blanks, self._blanks = self._blanks, 0 if line else self._blanks + 1
        if not line:
            self._in_note = False
            if self._cue and not self._cue.lines and self._label is None:
                self._cue.is_spaced = True
            elif self._cue and not self._cue.is_spaced:
                yield from self._end_cue()
        elif printed := _PRINTED.fullmatch(line):
            self._keep_label()
            self._has_times = True
            yield from self._end_cue()
            self._cue = _Cue(_seconds(printed[1]), _seconds(printed[2]))
            self._add(printed[3])
            yield from self._end_cue()
        elif (timing := _TIMING.fullmatch(line)) or _BROKEN_TIMING.fullmatch(line):
            if blanks and not self._is_label_set_apart():
                self._keep_label()
            self._label, self._in_note, self._has_times = None, False, True
            yield from self._end_cue()
            if timing is None:
                raise InputError(f"not a cue's times (00:00:01,000 --> 00:00:02,500): {quoted(line)}")
            self._cue = _Cue(_seconds(timing[1]), _seconds(timing[2]))
        elif self._has_notes and blanks and _NOT_A_CUE.match(line):
            self._in_note = True
            self._has_header |= line.startswith("WEBVTT")
        elif not self._in_note:
            self._keep_label()
            if blanks or (line.isdecimal() and self._cue and self._cue.lines):
                self._label, self._blanks_before_label = line, blanks
            else:
                self._add(line)

    def finish(self) -> Iterator[Hypothesis]:
        self._keep_label()
        yield from self._end_cue()
        if self._preamble and not self._has_header:
            raise InputError(f"not subtitles: {quoted(self._preamble)} comes before any cue; check --from")

    def _is_label_set_apart(self) -> bool:
        """Tell whether a line with blank ones on both sides is the next cue's name all the same."""
        if self._cue and self._cue.is_spaced and self._blanks_before_label > 1:
            return True
        return (self._label or "").isdecimal() and not (self._cue and not self._cue.lines)

    def _keep_label(self) -> None:
        if self._label is not None:
            self._add(self._label)
        self._label = None

    def _add(self, line: str) -> None:
        if not self._has_times:
            self._preamble = self._preamble or line
            return
        if self._cue is None:  # text that a stray blank line, or broken times, cut off from its cue
            time = self._recent[-1].end if self._recent else 0.0
            self._cue = _Cue(time, time)
        self._cue.size += len(line.encode()) + 1
        if self._cue.size > limits.TEXT_BYTES:
            raise OverlongError(f"the cue is longer than the limit of {limits.TEXT_BYTES} bytes; split it")
        self._cue.lines.append(line)

    def _end_cue(self) -> Iterator[Hypothesis]:
        if self._label is not None and self._cue and not self._cue.is_spaced:
            self._keep_label()
        cue, self._cue = self._cue, None
        if cue and cue.lines and cue not in self._recent:  # HLS repeats a cue in each segment that it spans
            lines = cue.lines[self._rolled_up(cue) :]
            self._recent.append(cue)
            yield from word_by_word(_words(" ".join(lines), cue.start, cue.end), self._stream)

    def _rolled_up(self, cue: _Cue) -> int:
        """Count the cue's first lines that are the previous cue's last, moved up."""
        if not self._recent or abs(cue.start - self._recent[-1].end) > _FLASH_S:
            return 0
        old, new = ([_plain(line).split() for line in lines] for lines in (self._recent[-1].lines, cue.lines))
        most = len(new) if 0 < cue.end - cue.start <= _FLASH_S else len(new) - 1
        return next(
            (count for count in range(min(most, _SCREEN_ROWS), 0, -1) if new[:count] == old[-count:]), 0
        )


class Srt(_Subtitles):
    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return any(_TIMING.fullmatch(line) or _PRINTED.fullmatch(line) for line in head[:5])


class WebVtt(_Subtitles):
    _has_notes = True

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return bool(head) and head[0].split()[0] == "WEBVTT"


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 3)


def _plain(text: str) -> str:
    return html.unescape(_STYLING.sub("", _BREAK.sub(" ", _INLINE_TIME.sub("", text))))


def _words(text: str, start: float, end: float) -> list[Word]:
    """Split a cue. Times inside it, as in `good<00:00:01.200> evening`, part it into shorter stretches."""
    closed = {name.lower() for slash, name in _TAG.findall(text) if slash}
    text = _TAG.sub(lambda tag: "" if not tag[1] and tag[2].lower() in closed else tag[0], text)
    pieces = _INLINE_TIME.split(text)
    edges = [start, *map(_seconds, pieces[1::2]), end]
    words: list[Word] = []
    speaker, is_mid_word = None, False
    for at, piece in enumerate(pieces[::2]):
        plain = _plain(piece)
        stretch = spread(plain, edges[at], edges[at + 1])
        turns = _VOICE.split(piece)
        speakers = [speaker, *(html.unescape(name).strip() for name in turns[1::2])]
        voices = [name for name, said in zip(speakers, turns[::2], strict=True) for _ in tokens(_plain(said))]
        speaker = speakers[-1]
        if speaker:
            stretch = [replace(word, speaker=voice) for word, voice in zip(stretch, voices, strict=False)]
        if is_mid_word and stretch and not plain[0].isspace():
            words[-1] = joined(words[-1], stretch.pop(0))
        words += stretch
        is_mid_word = not plain[-1].isspace() if plain else is_mid_word
    return words
