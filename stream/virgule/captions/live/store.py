"""What a restart needs, as JSON files in a hidden folder beside the captions."""

import fcntl
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from virgule.errors import SettingsError
from virgule.storage import check_version, replace_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
FOLDER = ".virgule"

Record = TypeVar("Record")


class StateStore:
    """Saves and loads dataclasses by name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.damaged: set[str] = set()
        """The names of the records that could not be read."""

    def save(self, name: str, record: object) -> None:
        content = msgspec.json.encode({"version": FORMAT_VERSION, "state": record})
        try:
            replace_file(self._folder / f"{name}.json", content)
        except FileNotFoundError:  # the folder is new, or somebody has just cleared it
            self._folder.mkdir(parents=True, exist_ok=True)
            replace_file(self._folder / f"{name}.json", content)

    def load(
        self, name: str, kind: type[Record], upgrade: Callable[[Any, int], Any] = lambda state, version: state
    ) -> Record | None:
        """The record, or None if it is missing or damaged. `upgrade` brings older JSON up to date."""
        path = self._folder / f"{name}.json"
        if not path.exists():
            return None
        try:
            saved = msgspec.json.decode(path.read_bytes())
            if int(saved["version"]) <= FORMAT_VERSION:
                return msgspec.convert(upgrade(saved["state"], saved["version"]), kind)
        except (msgspec.DecodeError, LookupError, TypeError, ValueError, AttributeError):
            aside = path.rename(unused_path(path, ".damaged"))
            log.error("%s was damaged, and is now %s; captions go on without what it held", path, aside.name)
            self.damaged.add(name)
        else:
            check_version(saved["version"], FORMAT_VERSION, path)
        return None

    def names(self, prefix: str) -> list[str]:
        return sorted(path.stem for path in self._folder.glob(f"{prefix}*.json"))


@contextmanager
def opened_store(out: Path) -> Iterator[StateStore]:
    """The store of that output folder, which no other process can open meanwhile."""
    folder = out / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            problem = f"another `virgule captions` writes to {out}; give each its own --out"
            raise SettingsError(problem) from None
        yield StateStore(folder)


def unused_path(stem: Path, suffix: str) -> Path:
    """`news.vtt` if nothing has that name, and otherwise the first that is free of `news+2.vtt` and so on."""
    numbers = chain([""], (f"+{number}" for number in count(2)))
    paths = (stem.with_name(f"{stem.name}{number}{suffix}") for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))
