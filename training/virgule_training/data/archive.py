"""From a recipe's source to its files and their documents."""

import glob
import sys
from dataclasses import dataclass, field
from pathlib import Path

from virgule.errors import InputError
from virgule.formats.files import uncompressed_name
from virgule_training.data.corpus import read_documents
from virgule_training.data.document import Document
from virgule_training.data.recognised import join_recording
from virgule_training.download.sources import public_files
from virgule_training.recipe import Source


@dataclass(frozen=True, slots=True)
class Archive:
    """The corpus folder."""

    folder: Path
    encoding: str | None = None
    """Of the files that are not Unicode."""
    _read_before: dict[Source, list[Document]] = field(default_factory=dict)

    def read(self, source: Source) -> list[Document]:
        """A source is read once, though the encoder and the gate both learn from it."""
        if source not in self._read_before:
            self._read_before[source] = self._read(source)
        return self._read_before[source]

    def _read(self, source: Source) -> list[Document]:
        files = self._files(source.path)
        recordings = _recordings(files, self.folder / source.hypotheses) if source.hypotheses else {}
        documents = []
        for path in files:
            read = read_documents(path, self.encoding)
            if path in recordings and read:
                read = join_recording(read, recordings[path], source, self.encoding)
            documents += read
        if not documents:
            raise InputError(f"{self.folder / source.path} has no words to learn from")
        return documents

    def _files(self, pattern: str) -> list[Path]:
        path = self.folder / pattern
        if path.is_file():
            return [path]
        if path.is_dir():
            raise InputError(f"{path} is a folder; give a pattern such as {Path(pattern, '*.srt')}")
        # `Path.glob` would refuse an absolute pattern, and take hidden files such as macOS's `._news.srt`.
        names = glob.glob(pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
        if files := sorted(self.folder / name for name in names if (self.folder / name).is_file()):
            return files
        advice = ", or pass --download" if pattern in public_files() else " and the recipe's path"
        raise InputError(f"there is no {path}; check --corpora{advice}")


def _recordings(files: list[Path], place: Path) -> dict[Path, Path]:
    """Each file's recording: `place` itself, or the file there with the same name but for its suffix."""
    if not place.is_dir():
        if len(files) > 1:
            raise InputError(f"{place} is no folder; several files need a folder of hypotheses, one for each")
        return {files[0]: place}
    by_stem = {_stem(path): path for path in sorted(set(place.iterdir()) - set(files)) if path.is_file()}
    recordings = {path: by_stem[_stem(path)] for path in files if _stem(path) in by_stem}
    if missing := [path for path in files if path not in recordings]:
        print(
            f"{place} has no hypotheses for {len(missing)} of {len(files)} files, such as {missing[0]}; "
            "those count as untimed",
            file=sys.stderr,
        )
    return recordings


def _stem(path: Path) -> str:
    return uncompressed_name(path).stem
