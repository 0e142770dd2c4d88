"""Which files to read, what to call each recording's output, and which of those are done already."""

import logging
import mimetypes
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from virgule.archive.reading import FileReader, Recording, reported
from virgule.captions.files import file_stem
from virgule.errors import SettingsError, VirguleError, describe_os_error
from virgule.formats.files import uncompressed_name
from virgule.formats.recordings import stream_name
from virgule.records import Rejection
from virgule.storage import ForeignFileError, Outputs, checksum, path_text
from virgule.text.words import split_token

_MEDIA = ("audio/", "video/", "image/")
_NOT_TRANSCRIPTS = (".rttm", ".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus", ".sph", ".mkv", ".mxf", ".ts")

log = logging.getLogger(__name__)


class Input(NamedTuple):
    path: Path
    folder: Path
    """Where it lies below the folder that was named, which the output mirrors."""


class Survey(NamedTuple):
    """What reading a file found, before any time is spent on the model."""

    sha256: str
    words: dict[Recording, int]
    rejections: list[Rejection]


class Target(NamedTuple):
    """A file to write, and what its receipt will say that it was made from."""

    path: Path
    made_from: dict[str, str]


class FileTask(NamedTuple):
    """Some of a file's recordings, and the file to write for each."""

    path: Path
    targets: dict[Recording, Target]
    words: int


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
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise OSError("--out-dir reads a file twice; save this one to disk first")
        found = Survey(checksum(path), Counter(), [])
    except OSError as error:
        return Survey("", {}, [Rejection(None, error.strerror or str(error), path=path)])
    for item in reported(path, reader.hypotheses(path)):
        if isinstance(item, Rejection):
            found.rejections.append(item)
        elif heard := sum(bool(split_token(word.word, "").word) for word in item.hypothesis.words):
            found.words[item.recording] += heard if item.hypothesis.final else 0
    return found


class Plan:
    """Names each recording's output, and shares out those that are missing or out of date.

    `options` is a digest of all but the input that can change an output.
    """

    def __init__(self, out_dir: Path, suffix: str, outputs: Outputs, options: str, cores: int) -> None:
        self.tasks: list[FileTask] = []
        self.rejections: list[Rejection] = []
        self.up_to_date = 0
        self.kept: list[Path] = []
        """Outputs that were made from these inputs, but have been edited since or have no receipt."""
        self._out_dir, self._suffix, self._outputs = out_dir, suffix, outputs
        self._options, self._cores = options, cores
        self._taken: set[str] = set()

    def add(self, surveys: dict[Input, Survey]) -> None:
        # Every file's own name is set aside first, so that no name depends on what another file holds.
        own_names = [
            self._claim(source, found, [uncompressed_name(source.path).stem, source.path.name])
            for source, found in surveys.items()
        ]
        for (source, found), own_name in zip(surveys.items(), own_names, strict=True):
            self.rejections += found.rejections
            due = {}
            for recording, path in () if found.rejections else self._names(source, found, own_name):
                made_from = {"input": self._place(source.path), "sha256": found.sha256}
                made_from |= {"recording": f"{recording.stream} {recording.take}", "options": self._options}
                if self._is_due(target := Target(path, made_from), source.path):
                    due[recording] = target
            self.tasks += self._shared_out(source.path, due, found.words)
        self.tasks.sort(key=lambda task: -task.words)  # so that no core is left with a long one at the end

    def _names(self, source: Input, found: Survey, own_name: Path) -> Iterator[tuple[Recording, Path]]:
        """A file's one recording is named after the file, and each of several after itself."""
        file_name = stream_name(source.path)
        for recording in found.words or [Recording(file_name)]:
            if len(found.words) < 2 or recording == Recording(file_name):
                yield recording, own_name
                continue
            stream, _, channel = recording.stream.partition("/")
            if stream == file_name:  # which is known to be safe as a file's
                name = f"{own_name.stem}.{file_stem(channel)}" if channel else own_name.stem
            else:
                name = file_stem(recording.stream.replace("/", "."))
            name += f"-{recording.take}" if recording.take > 1 else ""
            yield recording, self._claim(source, found, [name, f"{own_name.stem}.{name}"])

    def _claim(self, source: Input, found: Survey, stems: list[str]) -> Path:
        """Take the first free stem, or number the last. Case tells no names apart, as on many disks."""
        numbered = (f"{stems[-1]}-{number}" for number in count(2))
        paths = (self._out_dir / source.folder / f"{stem}{self._suffix}" for stem in chain(stems, numbered))
        passed = ""
        while (key := str(path := next(paths)).casefold()) in self._taken or (
            other := self._other_input(path, source.path, found.sha256)
        ):
            passed = passed if key in self._taken else f"{path} was made from {other}"
        if passed and not path.exists():
            log.warning("%s, so the output of %s is %s", passed, source.path, path)
        self._taken.add(key)
        return path

    def _other_input(self, path: Path, source: Path, sha256: str) -> str | None:
        """The input whose output holds this name, unless it has the same place or content as `source`."""
        receipts = self._outputs.receipts(path)
        last = receipts[-1].made_from if receipts and path.exists() else {}
        if "input" not in last or last["input"] == self._place(source) or last.get("sha256") == sha256:
            return None
        return os.path.normpath(self._out_dir / last["input"])

    def _place(self, source: Path) -> str:
        """An input's path from the output folder, which stays the same when both are moved."""
        return path_text(os.path.relpath(source.parent.resolve() / source.name, self._out_dir.resolve()))

    def _is_due(self, target: Target, source: Path) -> bool:
        outputs, path = self._outputs, target.path
        try:
            receipt = None if outputs.force else outputs.receipt(path)
            if receipt and _is_same(receipt.made_from, target):
                self.up_to_date += 1
                return False
            if path.exists():
                outputs.check(path)
        except (OSError, VirguleError) as error:
            if isinstance(error, ForeignFileError) and self._was_done(target, source):
                self.kept.append(path)
            else:
                self.rejections.append(unwritable(source, error))
            return False
        return True

    def _was_done(self, target: Target, source: Path) -> bool:
        """Before there were receipts, an output was done if it was newer than its input and this mark."""
        if receipts := self._outputs.receipts(target.path):
            return _is_same(receipts[-1].made_from, target)
        mark = self._out_dir / f".virgule{self._suffix}.options"
        return mark.exists() and target.path.stat().st_mtime >= max(
            mark.stat().st_mtime, source.stat().st_mtime
        )

    def _shared_out(
        self, path: Path, due: dict[Recording, Target], words: dict[Recording, int]
    ) -> Iterator[FileTask]:
        """A file of many recordings goes to several cores, each of which reads it for its own share."""
        longest_first = sorted(due, key=lambda recording: -words.get(recording, 0))
        for share in filter(None, (longest_first[core :: self._cores] for core in range(self._cores))):
            targets = {recording: due[recording] for recording in share}
            yield FileTask(path, targets, sum(words.get(recording, 0) for recording in share))


def unwritable(source: Path, error: OSError | VirguleError) -> Rejection:
    cause = describe_os_error(error) if isinstance(error, OSError) else error
    return Rejection(None, f"cannot write its output: {cause}", path=source)


def _is_same(made_from: dict[str, str], target: Target) -> bool:
    """An input that has only been moved is still the same."""
    return made_from | {"input": ""} == target.made_from | {"input": ""}
