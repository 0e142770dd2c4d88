"""WebVTT."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest

from virgule.captions.cues import WHITE, Cue, timestamp
from virgule.captions.writers.base import CueWriter


@dataclass(slots=True)
class VttWriter(CueWriter):
    """Writes cues with no settings, so that the player places them."""

    suffix = ".vtt"

    def head(self, language: str) -> str:
        return "WEBVTT\n\n"

    def cue(self, cue: Cue) -> str:
        return cue_block(cue.start, cue.end, cue.lines, cue.colours)


def cue_block(start: int, end: int, lines: Sequence[str], colours: Sequence[str]) -> str:
    """Colours are the classes that WebVTT itself defines, so the file needs no style sheet."""
    escaped = (escape(line, quote=False) for line in lines)
    text = "\n".join(
        line if colour == WHITE else f"<c.{colour}>{line}</c>"
        for line, colour in zip_longest(escaped, colours, fillvalue=WHITE)
    )
    return f"{timestamp(start)} --> {timestamp(end)}\n{text}\n\n"
