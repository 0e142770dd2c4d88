"""Caption files that grow as the words come."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from virgule.captions.cues import Captions, TimedWord
from virgule.captions.files import unused_path
from virgule.captions.live.output import CaptionMetrics, CaptionOutput, OutputMonitor
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers import WRITERS
from virgule.captions.writers.base import Writer
from virgule.errors import naming_path, quoted
from virgule.storage import Extent, ForeignFileError, append

log = logging.getLogger(__name__)

NOT_AS_LEFT = (ForeignFileError, FileNotFoundError, FileExistsError, IsADirectoryError, PermissionError)
"""What writing raises when someone has changed, moved, replaced or protected a file."""


@dataclass(slots=True)
class FileState:
    """How far one file has been written."""

    writer: Any
    """The format's `Writer`, as it is after the unwritten text."""
    name: str = ""
    """The name is empty until the first caption."""
    head: str = ""
    extent: Extent = field(default_factory=Extent)
    unwritten: str = ""


@dataclass
class GrowingFile(CaptionOutput):
    """A file that is always whole: each caption is written over the foot, with the foot again behind it.

    A file that is not as it was left is never written again, and the captions go on in a new one.
    """

    stem: Path
    profile: CaptionProfile
    state: FileState
    save: Callable[[], None]
    monitor: OutputMonitor

    def __post_init__(self) -> None:
        self.takes_cues = self.state.writer.takes_cues
        self._taken: list[Captions] = []

    def take(self, captions: Captions) -> bool:
        state = self.state
        if not state.name and (words := _leading_words([captions], state.writer)):
            path, wanted = unused_path(self.stem, state.writer.suffix), f"{self.stem}{state.writer.suffix}"
            if str(path) != wanted:
                log.warning("%s is there already, so these captions go to %s", wanted, path.name)
            state.name, state.head = path.name, state.writer.head(words[0].language)
        if state.name and state.writer.wants(captions):
            state.unwritten += state.writer.body(captions, self.profile)
            self._taken.append(captions)
        return bool(self._taken)

    def publish(self) -> None:
        state = self.state
        # With nothing unwritten there may still be a new foot, since a break brings an SCC's erasure forward.
        if state.unwritten or (self._taken and state.writer.foot() != state.extent.foot):
            try:
                self._append()
            except NOT_AS_LEFT:
                if state.unwritten:
                    self._begin_again()
                    self._append()
        self.monitor.note_sent(*(word.committed_at for word in _leading_words(self._taken, state.writer)))
        self._taken.clear()

    def _append(self) -> None:
        state = self.state
        text = state.unwritten if state.extent.size else state.head + state.unwritten
        state.extent = append(self.stem.with_name(state.name), state.extent, text, state.writer.foot())
        state.unwritten = ""

    def _begin_again(self) -> None:
        """Move to a free name. A file that was emptied, as some rotate a log, has nothing to lose."""
        state, left = self.state, self.stem.with_name(self.state.name)
        is_emptied = left.is_file() and not left.stat().st_size and os.access(left, os.W_OK)
        path = left if is_emptied else unused_path(self.stem, state.writer.suffix)
        fate = "was emptied" if is_emptied else "was changed by another" if left.exists() else "has gone"
        log.warning("%s %s, so the captions go on in a new %s", left, fate, path.name)
        state.name, state.extent = path.name, Extent()
        if self._taken:  # so that the file has its own first cue number, paragraph heading or row
            state.writer = type(state.writer)()
            language = _leading_words(self._taken, state.writer)[0].language
            state.head = state.writer.head(language)
            state.unwritten = "".join(state.writer.body(captions, self.profile) for captions in self._taken)
        self.save()


class StandardOutput(CaptionOutput):
    """One stream's captions on standard output, where the foot can only come at the end."""

    def __init__(self, format: str, profile: CaptionProfile, metrics: CaptionMetrics) -> None:
        self._writer, self._profile, self._monitor = WRITERS[format](), profile, metrics.monitor(format)
        self._taken: list[Captions] = []
        self.stream, self.has_left_out, self._has_begun = "", False, False
        self.takes_cues = self._writer.takes_cues

    def accepts(self, stream: str) -> bool:
        """Whether it is the first stream that came. The first that is left out gets a warning."""
        self.stream = self.stream or stream
        if stream != self.stream and not self.has_left_out:
            self.has_left_out = True
            log.warning(
                "standard output has stream %s, so %s and any others are left out; use --out or --stream",
                *map(quoted, (self.stream, stream)),
            )
        return stream == self.stream

    def take(self, captions: Captions) -> bool:
        if is_wanted := captions.stream == self.stream and self._writer.wants(captions):
            self._taken.append(captions)
        return is_wanted

    def publish(self, *, is_last: bool = False) -> None:
        writer, words, text = self._writer, _leading_words(self._taken, self._writer), ""
        if not self._has_begun and (words or is_last):
            text, self._has_begun = writer.head(words[0].language if words else ""), True
        text += "".join(writer.body(captions, self._profile) for captions in self._taken)
        with naming_path("standard output"):
            sys.stdout.buffer.write((text + writer.foot() if is_last else text).encode())
            sys.stdout.buffer.flush()
        self._monitor.note_sent(*(word.committed_at for word in words))
        self._taken.clear()


def _leading_words(taken: Sequence[Captions], writer: Writer) -> list[TimedWord]:
    """The first word of each thing that the writer will write: of each cue, or else every word."""
    if writer.takes_cues:
        return [cue.words[0] for captions in taken for cue in captions.cues]
    return [word for captions in taken for word in captions.words]
