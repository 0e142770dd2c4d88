"""Caption files that grow cue by cue."""

import logging
import os
import sys
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from virgule.captions.cues import Cue
from virgule.captions.live.store import restore
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers import WRITERS

log = logging.getLogger(__name__)


@dataclass(slots=True)
class FileState:
    name: str = ""
    """Empty until the first cue."""
    head: str = ""
    size: int = 0
    """Bytes written, less the foot."""
    unwritten: str = ""
    writer: dict[str, Any] = field(default_factory=dict)


class GrowingFile:
    """A whole file after every cue: each is written over the foot, with the foot again behind it."""

    def __init__(
        self, folder: Path, stem: str, format: str, profile: CaptionProfile, state: FileState
    ) -> None:
        self._folder, self._stem, self._profile, self._state = folder, stem, profile, state
        self._writer = restore(WRITERS[format], state.writer)
        self.roll_up = self._writer.roll_up

    def take(self, cue: Cue) -> None:
        state = self._state
        if not state.name:
            state.name, state.head = self._free_name(), self._writer.head(cue.language, self._profile)
        state.unwritten += self._writer.cue(cue, self._profile)
        state.writer = asdict(self._writer)

    def publish(self) -> None:
        state = self._state
        if not state.unwritten:
            return
        path = self._folder / state.name
        path.touch()
        with path.open("r+b") as file:
            if os.fstat(file.fileno()).st_size < state.size:  # moved away, as a log is when it is rotated
                state.size = 0
            text = (state.unwritten if state.size else state.head + state.unwritten).encode()
            file.seek(state.size)
            file.write(text + self._writer.foot().encode())
            file.truncate()
        state.size, state.unwritten = state.size + len(text), ""

    def _free_name(self) -> str:
        wanted = self._folder / f"{self._stem}{self._writer.suffix}"
        if not os.path.lexists(wanted):
            return wanted.name
        others = (wanted.with_stem(f"{self._stem}+{number}") for number in count(2))
        path = next(it for it in others if not os.path.lexists(it))
        log.warning("%s is there already, so these captions go to %s", wanted, path.name)
        return path.name


class StandardOutput:
    """The same for a pipe, where the foot can only come at the end."""

    def __init__(self, format: str, profile: CaptionProfile) -> None:
        self._writer, self._profile = WRITERS[format](), profile
        self._pieces: list[str] = []
        self._has_begun = False
        self.roll_up = self._writer.roll_up

    def take(self, cue: Cue) -> None:
        self._begin(cue.language)
        self._pieces.append(self._writer.cue(cue, self._profile))

    def publish(self) -> None:
        sys.stdout.buffer.write("".join(self._pieces).encode())
        sys.stdout.buffer.flush()
        self._pieces.clear()

    def close(self) -> None:
        self._begin("")
        self._pieces.append(self._writer.foot())
        self.publish()

    def _begin(self, language: str) -> None:
        if not self._has_begun:
            self._pieces.append(self._writer.head(language, self._profile))
        self._has_begun = True
