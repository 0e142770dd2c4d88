"""WebVTT."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from virgule.captions.cues import Cue, timestamp
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers.base import Writer


@dataclass(slots=True)
class VttWriter(Writer):
    suffix = ".vtt"

    def head(self, language: str, profile: CaptionProfile) -> str:
        return "WEBVTT\n\n"

    def cue(self, cue: Cue, profile: CaptionProfile) -> str:
        return cue_block(cue.start, cue.end, cue.lines)


def cue_block(start: int, end: int, lines: Iterable[str]) -> str:
    text = escape("\n".join(lines), quote=False)
    return f"{timestamp(start)} --> {timestamp(end)}\n{text}\n\n"
