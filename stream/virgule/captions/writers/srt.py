"""SubRip. It has no colours, since many players would print the tags that some others take for them."""

import html
import re
from dataclasses import dataclass

from virgule.captions.cues import Cue, timestamp
from virgule.captions.writers.base import CueWriter

_WORD_JOINER = "\u2060"
_MARKUP = re.compile(
    r"""  < (?=[A-Za-z/!?]|.*>)     # a tag
        | \{ (?=\\|.*\})            # a SubStation or MicroDVD override
        | \\ (?=[Nnh])              # a SubStation line break or space
        | \d\s*-- (?=>\s*\d)        # a cue's times
    """,
    re.VERBOSE,
)


@dataclass(slots=True)
class SrtWriter(CueWriter):
    """Writes numbered cues."""

    suffix = ".srt"

    count: int = 0

    def cue(self, cue: Cue) -> str:
        self.count += 1
        text = "\n".join(map(inert, cue.lines))
        return f"{self.count}\n{timestamp(cue.start, ',')} --> {timestamp(cue.end, ',')}\n{text}\n\n"


def inert(line: str) -> str:
    """Break up what a player would take for markup, with a character that does not show.

    SubRip has no escapes: some players decode `&lt;`, and others print it.
    """
    if html.unescape(line) != line:
        line = line.replace("&", f"&{_WORD_JOINER}")
    return _MARKUP.sub(rf"\g<0>{_WORD_JOINER}", line)
