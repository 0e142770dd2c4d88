"""What a restart needs, as JSON files in a hidden folder beside the captions."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache
from itertools import chain, count
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import orjson

from virgule.errors import InputError, SettingsError, naming_path

FORMAT_VERSION = 2
FOLDER = ".virgule"

Record = TypeVar("Record")


class StateStore:
    """Saves and loads dataclasses by name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def save(self, name: str, record: object) -> None:
        content = orjson.dumps({"version": FORMAT_VERSION, "state": record})
        replace_file(self._folder / f"{name}.json", content)

    def load(
        self, name: str, kind: type[Record], from_version_1: Callable[[Any], Any] = lambda state: state
    ) -> Record | None:
        """The record, or None if none was saved. `from_version_1` brings an older one's JSON up to date."""
        path = self._folder / f"{name}.json"
        if not path.exists():
            return None
        try:
            saved = orjson.loads(path.read_bytes())
            if saved["version"] <= FORMAT_VERSION:
                return restore(
                    kind, from_version_1(saved["state"]) if saved["version"] == 1 else saved["state"]
                )
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"{path} is damaged; delete it to go on without it") from None
        raise InputError(f"{path} was saved by a later Virgule; upgrade to resume it")

    def names(self, prefix: str) -> list[str]:
        return sorted(path.stem for path in self._folder.glob(f"{prefix}*.json"))


@contextmanager
def opened_store(out: Path) -> Iterator[StateStore]:
    """The store of that output folder, which no other process can open meanwhile."""
    folder = out / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(
                f"another `virgule captions` writes to {out}; give each its own --out"
            ) from None
        yield StateStore(folder)


def unused_path(stem: Path, suffix: str) -> Path:
    """`news.vtt` if nothing has that name, and otherwise the first that is free of `news+2.vtt` and so on."""
    numbers = chain([""], (f"+{number}" for number in count(2)))
    paths = (stem.with_name(f"{stem.name}{number}{suffix}") for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def replace_file(path: Path, content: bytes) -> None:
    """A reader, or a restart, finds the old content or the new, and never a part."""
    draft = path.with_name(f".{path.name}.new")
    with naming_path(path):
        draft.write_bytes(content)
    draft.replace(path)


def restore(kind: type[Record], value: Any) -> Record:
    """Parsed JSON as the dataclasses that it was written from."""
    restored: Record = _restore(kind, value)
    return restored


def _restore(kind: Any, value: Any) -> Any:
    container, inner = get_origin(kind), get_args(kind)
    if container is UnionType:
        return None if value is None else _restore(inner[0], value)
    if container in (list, Sequence):
        return [_restore(inner[0], item) for item in value]
    if container is dict:
        return {key: _restore(inner[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _restore(_field_types(kind)[name], item) for name, item in value.items()})
    if kind is not Any and not isinstance(value, int | float if kind is float else kind):
        raise TypeError(kind)
    return value


_field_types = cache(get_type_hints)
