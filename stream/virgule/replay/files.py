"""Reading a file that is to be scored or replayed: a saved range, updates, or words in any format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import BinaryIO

from virgule.errors import InputError
from virgule.formats.files import Line, open_input, read_blocks, uncompressed_name
from virgule.formats.json_records import json_records
from virgule.formats.recordings import read_recording, stream_name, usable
from virgule.kafka.history import Event, Notice, RecordedUpdate
from virgule.limits import DOCUMENT_BYTES
from virgule.reader import Reader
from virgule.records import DecodedRecord
from virgule.replay.saved import HEADER_KEY, read_saved
from virgule.scoring.transcripts import SystemOutput
from virgule.storage import checksum
from virgule.wire import Json

_RANGE = re.compile(rf'\s*\{{\s*"{HEADER_KEY}"\s*:')
_UPDATE = re.compile(r'\s*\{.*"committed"\s*:\s*\[', re.DOTALL)


class TranscriptFile:
    """A file that has been looked into far enough to tell its kind. It is read once, so it may be a pipe."""

    def __init__(self, path: Path, file: BinaryIO, encoding: str | None) -> None:
        self._path, self._file = path, file
        self._size = path.stat().st_size if path.is_file() else 0
        self._blocks, ahead = tee(read_blocks(file, encoding, longest=DOCUMENT_BYTES))
        first = next(json_records(ahead, DOCUMENT_BYTES), Line(1, ""))
        if first.fault:  # at once, since an oversized document would take as long to frame again
            raise InputError(f"line {first.number}: {first.fault}")
        self.is_range = bool(_RANGE.match(first.raw))
        self.is_updates = bool(_UPDATE.match(first.raw))

    def records(self, format: str | None) -> Iterator[DecodedRecord]:
        """Read a file that is neither a saved range nor updates."""
        return read_recording(
            self._blocks, stream_name(self._path), format, uncompressed_name(self._path).suffix
        )

    def events(self) -> Iterator[Event]:
        """Read a saved range."""
        return read_saved(json_records(self._blocks, DOCUMENT_BYTES))

    def read_updates(self, output: SystemOutput) -> None:
        """Add a file of updates to `output`, each of them once."""
        reader = Reader()
        for line in json_records(self._blocks, DOCUMENT_BYTES):
            try:
                if update := reader.read(line.text):
                    output.add_update(update)
            except InputError as error:
                raise InputError(f"line {line.number}: {error}") from None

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
            for event in file.events():
                add_event(output, event)
        elif file.is_updates:
            file.read_updates(output)
        else:
            output.add_hypotheses(usable(file.records(format)))
    return output


def describe(path: Path) -> Json:
    """A file's name and checksum, to be kept with its scores."""
    if not path.is_file():  # a pipe can be read only once
        return {"file": str(path)}
    return {"file": str(path), "sha256": checksum(path)}


def add_event(output: SystemOutput, event: Event) -> None:
    """Add a notice, or an update that went on air after the warm-up, to `output`."""
    if isinstance(event, Notice):
        output.notices.append(event.text)
    elif isinstance(event, RecordedUpdate) and not event.warm_up:
        output.add_update(event.update)
