"""Caption files that grow as the words come."""

import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from virgule.captions.cues import Captions, TimedWord
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.live.store import restore, unused_path
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers import WRITERS
from virgule.captions.writers.base import Writer
from virgule.errors import naming_path

log = logging.getLogger(__name__)


@dataclass(slots=True)
class FileState:
    """How far one file has been written."""

    name: str = ""
    """The name is empty until the first caption."""
    head: str = ""
    size: int = 0
    """The number of bytes written, less the foot."""
    unwritten: str = ""
    writer: dict[str, Any] = field(default_factory=dict)


class GrowingFile:
    """A file that is always whole: each caption is written over the foot, with the foot again behind it."""

    def __init__(
        self, stem: Path, format: str, profile: CaptionProfile, state: FileState, metrics: CaptionMetrics
    ) -> None:
        self._stem, self._profile, self._state = stem, profile, state
        self._writer, self._monitor = restore(WRITERS[format], state.writer), metrics.monitor(format)
        self._commit_times: list[float] = []
        self._has_news = False
        self.takes_cues = self._writer.takes_cues

    def take(self, captions: Captions) -> None:
        state, words = self._state, _leading_words(captions, self._writer)
        if not words and (self.takes_cues or not state.name):
            return
        if not state.name:
            state.name, state.head = self._free_name(), self._writer.head(words[0].language, self._profile)
        state.unwritten += self._writer.body(captions, self._profile)
        state.writer, self._has_news = asdict(self._writer), True
        self._commit_times += (word.committed_at for word in words)

    def publish(self) -> None:
        state = self._state
        path = self._stem.with_name(state.name) if state.name else None
        # With nothing unwritten there may still be a new foot, since a break brings an SCC's erasure forward.
        if not path or not (state.unwritten or (self._has_news and path.exists())):
            return
        path.touch()
        with naming_path(path), path.open("r+b") as file:
            if os.fstat(file.fileno()).st_size < state.size:  # moved away, as a log is when it is rotated
                state.size = 0
            text = (state.unwritten if state.size else state.head + state.unwritten).encode()
            file.seek(state.size)
            file.write(text + self._writer.foot().encode())
            file.truncate()
        state.size, state.unwritten = state.size + len(text), ""
        self._has_news = False
        while self._commit_times:
            self._monitor.note_sent(self._commit_times.pop())

    def _free_name(self) -> str:
        path, wanted = unused_path(self._stem, self._writer.suffix), f"{self._stem}{self._writer.suffix}"
        if str(path) != wanted:
            log.warning("%s is there already, so these captions go to %s", wanted, path.name)
        return path.name


class StandardOutput:
    """One stream's captions on standard output, where the foot can only come at the end."""

    def __init__(self, format: str, profile: CaptionProfile, metrics: CaptionMetrics) -> None:
        self._writer, self._profile, self._monitor = WRITERS[format](), profile, metrics.monitor(format)
        self._pieces: list[str] = []
        self._commit_times: list[float] = []
        self._has_begun = False
        self.takes_cues = self._writer.takes_cues

    def take(self, captions: Captions) -> None:
        if words := _leading_words(captions, self._writer):
            self._begin(words[0].language)
        self._pieces.append(self._writer.body(captions, self._profile))
        self._commit_times += (word.committed_at for word in words)

    def publish(self) -> None:
        with naming_path("standard output"):
            sys.stdout.buffer.write("".join(self._pieces).encode())
            sys.stdout.buffer.flush()
        self._pieces.clear()
        while self._commit_times:
            self._monitor.note_sent(self._commit_times.pop())

    def close(self) -> None:
        self._begin("")
        self._pieces.append(self._writer.foot())
        self.publish()

    def _begin(self, language: str) -> None:
        if not self._has_begun:
            self._pieces.append(self._writer.head(language, self._profile))
        self._has_begun = True


def _leading_words(captions: Captions, writer: Writer) -> Sequence[TimedWord]:
    """The first word of each thing that the writer will write: of each cue, or else every word."""
    return [cue.words[0] for cue in captions.cues] if writer.takes_cues else captions.words
