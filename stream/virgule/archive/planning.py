"""Which files to read, what to call each recording's output, and which of those are done already."""

import hashlib
import mimetypes
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from virgule.archive.reading import FileReader, Recording
from virgule.archive.writing import save
from virgule.captions.names import file_stem
from virgule.errors import SettingsError
from virgule.formats.files import uncompressed_name
from virgule.formats.recordings import stream_name
from virgule.records import Rejection
from virgule.text.words import split_token

OPTIONS_VERSION = 1

_REPORTED_REJECTIONS = 5
_MEDIA = ("audio/", "video/", "image/")
_NOT_TRANSCRIPTS = (".rttm", ".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".sph", ".mkv", ".mxf", ".ts")


class Input(NamedTuple):
    path: Path
    folder: Path
    """Where it lies below the folder that was named, which the output mirrors."""


class Survey(NamedTuple):
    """What reading a file found, before any time is spent on the model."""

    words: dict[Recording, int]
    rejections: list[Rejection]


class FileTask(NamedTuple):
    """Some of a file's recordings, and the file to write for each."""

    path: Path
    targets: dict[Recording, Path]
    words: int


@dataclass(slots=True)
class Plan:
    tasks: list[FileTask] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    skipped: int = 0


def find_inputs(paths: Iterable[Path], out_dir: Path | None, side_files: Collection[Path]) -> list[Input]:
    """List the files named, and those in folders, less hidden files, media, side files and the output."""
    found: dict[Path, Input] = {}
    unwanted = {path.resolve() for path in (*side_files, *([out_dir] if out_dir else []))}
    for path in paths:
        if not path.is_dir():
            found.setdefault(path.absolute(), Input(path, Path()))
        elif out_dir and out_dir.resolve() == path.resolve():
            raise SettingsError(f"--out-dir is the input folder, {path}; choose another, or one inside it")
        else:
            for file in _walk(path, unwanted):
                found.setdefault(file.absolute(), Input(file, file.parent.relative_to(path)))
    return list(found.values())


def _walk(folder: Path, unwanted: set[Path]) -> Iterator[Path]:
    """Links to folders are followed, each folder once."""
    unwanted.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.resolve() in unwanted:
            continue
        if path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            yield from _walk(path, unwanted)
        elif not _is_media(path):
            yield path  # or a folder that we may not list, which is reported when it is read


def _is_media(path: Path) -> bool:
    name = uncompressed_name(path)
    return name.suffix.lower() in _NOT_TRANSCRIPTS or (mimetypes.guess_type(name)[0] or "").startswith(_MEDIA)


def survey(path: Path, reader: FileReader) -> Survey:
    if path.exists() and not path.is_file() and not path.is_dir():
        return Survey(
            {}, [Rejection(None, "--out-dir reads a file twice; save this one to disk first", path=path)]
        )
    words, rejections, unreported = Counter[Recording](), list[Rejection](), 0
    for item in reader.read(path):
        if not isinstance(item, Rejection):
            if heard := sum(bool(split_token(word.word, "").word) for word in item.hypothesis.words):
                words[item.recording] += heard if item.hypothesis.final else 0
        elif len(rejections) < _REPORTED_REJECTIONS:
            rejections.append(item)
        else:
            unreported += 1
    return Survey(
        dict(words),
        rejections + [Rejection(None, f"{unreported} more bad lines", path=path)] * bool(unreported),
    )


def note_options(out_dir: Path, suffix: str, options: str) -> Path:
    """Keep a digest of the options in a hidden file, and return its path.

    The file is rewritten only when they change, so an output that is older than it is out of date, even after
    a run that was interrupted. Outputs from before there was such a file are taken to have these options.
    """
    path = out_dir / f".virgule{suffix}.options"
    content = f"virgule-options {OPTIONS_VERSION}\n{hashlib.sha256(options.encode()).hexdigest()}\n".encode()
    is_first = not path.exists()
    if is_first or path.read_bytes() != content:
        save(path, [content])
    if is_first:
        os.utime(path, (0, 0))
    return path


@dataclass(frozen=True, slots=True)
class Planner:
    """Names each recording's output, and shares out those that are missing or out of date."""

    out_dir: Path
    suffix: str
    side_files: Collection[Path]
    """An output that is older than one of these, or than its input, is out of date."""
    force: bool
    cores: int

    def plan(self, inputs: Sequence[Input], surveys: Sequence[Survey]) -> Plan:
        plan, names = Plan(), _Names(self.out_dir, self.suffix)
        originals = {_identity(path) for path in (*(source.path for source in inputs), *self.side_files)} - {
            None
        }
        # Every file's own name is set aside first, so that no name depends on what another file holds.
        own_names = [
            names.claim(folder, [uncompressed_name(path).stem, path.name]) for path, folder in inputs
        ]
        for source, own_name, found in zip(inputs, own_names, surveys, strict=True):
            if found.rejections:
                plan.rejections += found.rejections
                continue
            targets = self._targets(source, own_name, list(found.words), names)
            if clash := next((path for path in targets.values() if _identity(path) in originals), None):
                reason = f"its output would replace the input {clash}; choose another --out-dir"
                plan.rejections.append(Rejection(None, reason, path=source.path))
                continue
            due = {
                recording: path for recording, path in targets.items() if not self._is_done(path, source.path)
            }
            plan.skipped += len(targets) - len(due)
            plan.tasks += self._shared_out(source.path, due, found.words)
        plan.tasks.sort(key=lambda task: -task.words)  # so that no core is left with a long one at the end
        return plan

    def _targets(
        self, source: Input, own_name: Path, recordings: list[Recording], names: "_Names"
    ) -> dict[Recording, Path]:
        """A file's one recording is named after the file, and each of several after itself."""
        if len(recordings) < 2:
            return {recordings[0] if recordings else Recording(stream_name(source.path)): own_name}
        targets, file_name = {}, stream_name(source.path)
        for recording in recordings:
            if recording == Recording(file_name):
                targets[recording] = own_name
                continue
            stream, _, channel = recording.stream.partition("/")
            if stream == file_name:  # which is known to be safe as a file's
                name = f"{own_name.stem}.{file_stem(channel)}" if channel else own_name.stem
            else:
                name = file_stem(recording.stream.replace("/", "."))
            name += f"-{recording.take}" if recording.take > 1 else ""
            targets[recording] = names.claim(source.folder, [name, f"{own_name.stem}.{name}"])
        return targets

    def _is_done(self, target: Path, source: Path) -> bool:
        if self.force or not target.is_file():
            return False
        return target.stat().st_mtime_ns >= max(
            path.stat().st_mtime_ns for path in (source, *self.side_files)
        )

    def _shared_out(
        self, path: Path, due: dict[Recording, Path], words: dict[Recording, int]
    ) -> Iterator[FileTask]:
        """A file of many recordings goes to several cores, each of which reads it for its own share."""
        shares: list[dict[Recording, Path]] = [{} for _ in range(min(self.cores, len(due)))]
        for at, recording in enumerate(sorted(due, key=lambda recording: -words.get(recording, 0))):
            shares[at % len(shares)][recording] = due[recording]
        return (
            FileTask(path, share, sum(words.get(recording, 0) for recording in share)) for share in shares
        )


class _Names:
    def __init__(self, out_dir: Path, suffix: str) -> None:
        self._out_dir, self._suffix = out_dir, suffix
        self._taken: set[str] = set()

    def claim(self, folder: Path, stems: list[str]) -> Path:
        """Take the first free stem, or number the last. Case tells no names apart, as on many disks."""
        numbered = (f"{stems[-1]}-{number}" for number in count(2))
        paths = (self._out_dir / folder / f"{stem}{self._suffix}" for stem in chain(stems, numbered))
        path = next(path for path in paths if str(path).casefold() not in self._taken)
        self._taken.add(str(path).casefold())
        return path


def _identity(path: Path) -> tuple[int, int] | None:
    """Return a value that is the same for every name and link of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
