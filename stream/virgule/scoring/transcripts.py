"""Whatever is to be scored, or scored against, gathered stream by stream."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import tee
from pathlib import Path
from typing import BinaryIO, Self

from virgule.core.continuity import RepeatFilter
from virgule.errors import InputError
from virgule.formats.files import (
    Line,
    open_input,
    read_blocks,
    split_lines,
    uncompressed_name,
)
from virgule.formats.json_records import json_records
from virgule.formats.recordings import read_recording, stream_name
from virgule.kafka.history import Aired, Event, Notice
from virgule.limits import DOCUMENT_BYTES
from virgule.messages import Hypothesis, RestoredWord, Update
from virgule.reader import Reader
from virgule.records import DecodedRecord
from virgule.replay.saved import HEADER_KEY, read_saved
from virgule.scoring.stability import Stability
from virgule.text.languages import primary_language
from virgule.wire import Json

_RANGE = re.compile(rf'\s*\{{\s*"{HEADER_KEY}"\s*:')
_UPDATE = re.compile(r'\s*\{.*"committed"\s*:\s*\[', re.DOTALL)


@dataclass(slots=True)
class Transcript:
    """One stream's words, and how they were committed if they came as updates."""

    words: list[RestoredWord] = field(default_factory=list)
    language: str | None = None
    stability: Stability = field(default_factory=Stability)


@dataclass(slots=True)
class SystemOutput:
    """One system's, or one person's, text for any number of streams."""

    name: str
    about: Json = field(default_factory=dict)
    """What made it, to be kept with its scores."""
    streams: dict[str, Transcript] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def is_punctuated(self) -> bool:
        return any(word.text.endswith(tuple(",.?!")) for own in self.streams.values() for word in own.words)

    @property
    def words(self) -> int:
        return sum(len(transcript.words) for transcript in self.streams.values())

    @property
    def models(self) -> str:
        """The names of the bundles that wrote its updates."""
        return ", ".join(dict.fromkeys(name.rpartition("/")[0] for name in self.about.get("configs", ())))

    def only(self, is_chosen: Callable[[str], bool]) -> Self:
        """Drop the streams whose names are not chosen."""
        self.streams = {name: transcript for name, transcript in self.streams.items() if is_chosen(name)}
        return self

    def use_display_text(self) -> None:
        """Put what a viewer saw in place of the spoken words, wherever a house style made the two differ."""
        for transcript in self.streams.values():
            shown: list[RestoredWord] = []
            for word in transcript.words:
                if word.display is None:
                    shown.append(word)
                elif word.display:  # its score is the model's for the spoken word, and says nothing of this
                    shown.append(replace(word, text=word.display, score=0.0))
                elif shown and not word.join:
                    shown[-1] = replace(shown[-1], join=False)
            transcript.words = shown

    def add_update(self, update: Update) -> None:
        transcript = self._transcript(update.stream, update.language)
        transcript.words += update.committed
        transcript.stability.add(update)
        if update.config not in (configs := self.about.setdefault("configs", [])):
            configs.append(update.config)

    def add_updates(self, lines: Iterable[Line]) -> None:
        reader = Reader()
        for line in json_records(lines, DOCUMENT_BYTES):
            try:
                if update := reader.read(line.text):
                    self.add_update(update)
            except InputError as error:
                raise InputError(f"line {line.number}: {error}") from None

    def add_event(self, event: Event) -> None:
        """Take in what went on air."""
        if isinstance(event, Notice):
            self.notices.append(event.text)
        elif isinstance(event, Aired) and not event.warm_up:
            self.add_update(event.update)

    def add_hypotheses(self, hypotheses: Iterable[Hypothesis]) -> None:
        """Take in a recogniser's last word on everything: its finals, and any partial that none replaced."""
        repeats = defaultdict[str, RepeatFilter](RepeatFilter)
        partials: dict[str, Hypothesis] = {}
        for sent in hypotheses:
            hypothesis = repeats[sent.stream].apply(sent)
            ends = hypothesis.close or hypothesis.break_
            if hypothesis.words:
                partials[sent.stream] = hypothesis
            elif hypothesis.final and not ends:
                partials.pop(sent.stream, None)
            if (hypothesis.final or ends) and (settled := partials.pop(sent.stream, None)):
                self._add_words(settled)
        for partial in partials.values():
            self._add_words(partial)

    def _add_words(self, hypothesis: Hypothesis) -> None:
        words = self._transcript(hypothesis.stream, hypothesis.language).words
        words += (RestoredWord(word, word.word, 0.0) for word in hypothesis.words)

    def _transcript(self, stream: str, language: str | None) -> Transcript:
        if stream not in self.streams:
            self.streams[stream] = Transcript()
        transcript = self.streams[stream]
        if language and not transcript.words:
            transcript.language = primary_language(language)
        return transcript


class TranscriptFile:
    """A file that has been looked into far enough to tell its kind. It is read once, so it may be a pipe."""

    def __init__(self, path: Path, file: BinaryIO, encoding: str | None) -> None:
        self._path, self._file = path, file
        self._size = path.stat().st_size if path.is_file() else 0
        self._blocks, ahead = tee(read_blocks(file, encoding, longest=DOCUMENT_BYTES))
        self.lines = split_lines(self._blocks)
        first = next(json_records(ahead, DOCUMENT_BYTES), Line(1, ""))
        self.is_range = bool(_RANGE.match(first.raw))
        self.is_updates = bool(_UPDATE.match(first.raw))

    def entries(self, format: str | None) -> Iterator[DecodedRecord]:
        """Read a file that is neither a saved range nor updates."""
        return read_recording(
            self._blocks, stream_name(self._path), format, uncompressed_name(self._path).suffix
        )

    def share_read(self) -> float:
        return self._file.tell() / self._size if self._size and not self._file.closed else 0.0


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[TranscriptFile]:
    """Open a file to be scored or replayed. An `InputError` inside the block gets the file's name."""
    try:
        with open_input(path) as file:
            yield TranscriptFile(path, file, encoding)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_system_output(path: Path, format: str | None = None, encoding: str | None = None) -> SystemOutput:
    """Read any kind of file. A bad line is an error, since a score that left it out could not be trusted."""
    output = SystemOutput(str(path), describe(path))
    with opened(path, encoding) as file:
        if file.is_range:
            for event in read_saved(file.lines):
                output.add_event(event)
        elif file.is_updates:
            output.add_updates(file.lines)
        else:
            output.add_hypotheses(usable(file.entries(format)))
    return output


def describe(path: Path) -> Json:
    """A file's name and checksum, to be kept with its scores."""
    if not path.is_file():  # a pipe can be read only once
        return {"file": str(path)}
    with path.open("rb") as file:
        return {"file": str(path), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def usable(entries: Iterable[DecodedRecord]) -> Iterator[Hypothesis]:
    """Pass on the hypotheses, and raise at the first line that could not be read."""
    for entry in entries:
        if isinstance(entry.content, InputError):
            raise InputError(f"line {entry.offset}: {entry.content}")
        yield entry.content
