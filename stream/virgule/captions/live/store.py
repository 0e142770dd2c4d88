"""What a restart needs, as JSON files in a hidden folder beside the captions."""

import fcntl
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from virgule.captions.captioner import CaptionerState
from virgule.captions.cues import TimedWord
from virgule.captions.files import digest, unused_path
from virgule.captions.live.files import FileState
from virgule.captions.live.hls import HlsState
from virgule.captions.live.posting import Outbox
from virgule.captions.roll_up import Screen
from virgule.captions.writers import WRITERS
from virgule.errors import SettingsError
from virgule.repeats import SeenRun
from virgule.storage import check_version, replace_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
FOLDER = ".virgule"
_POSITIONS = "positions.json"

Record = TypeVar("Record")


@dataclass(slots=True)
class LiveStreamState:
    """All that is saved of one stream."""

    stream: str
    closed: bool = False
    last_word_at: float | None = None
    """The Unix time at which its last word was committed or, if it has had none, at which it began."""
    runs: dict[str, SeenRun] = field(default_factory=dict)
    captioner: CaptionerState = field(default_factory=CaptionerState)
    files: dict[str, FileState] = field(default_factory=dict)
    hls: HlsState | None = None
    outboxes: dict[str, Outbox] = field(default_factory=dict)
    screens: dict[str, Screen] = field(default_factory=dict)
    unfinished_row: list[TimedWord] = field(default_factory=list)
    """Words that version 1 was holding back from the SCC file. They are written when the stream is opened."""

    def __post_init__(self) -> None:
        for format, file in self.files.items():
            file.writer = msgspec.convert(file.writer, WRITERS[format])


class StateStore:
    """Each stream's state, and the positions in the topic up to which all of those have been saved."""

    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / _POSITIONS
        had_positions = path.exists()
        positions = _load(path, dict[str, int])
        self.positions: Mapping[str, int] = positions or {}
        self.has_lost_place = had_positions and positions is None
        """Reading must start from the oldest record, since each stream knows what it has had."""

    def load(self, stream: str) -> LiveStreamState | None:
        return _load(self._folder / state_file(stream), LiveStreamState)

    def load_all(self) -> Iterator[LiveStreamState]:
        for path in sorted(self._folder.glob("stream-*.json")):
            if state := _load(path, LiveStreamState):
                yield state

    def save(self, state: LiveStreamState) -> None:
        self._write(state_file(state.stream), state)

    def save_positions(self, positions: Mapping[str, int]) -> None:
        if positions != self.positions:
            self._write(_POSITIONS, positions)
            self.positions = positions

    def _write(self, name: str, record: object) -> None:
        content = msgspec.json.encode({"version": FORMAT_VERSION, "state": record})
        try:
            replace_file(self._folder / name, content)
        except FileNotFoundError:  # somebody has just cleared the folder
            self._folder.mkdir(parents=True, exist_ok=True)
            replace_file(self._folder / name, content)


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


def state_file(stream: str) -> str:
    return f"stream-{digest(stream)}.json"


def _load(path: Path, kind: type[Record]) -> Record | None:
    """The record, or None if it is missing or damaged."""
    if not path.exists():
        return None
    try:
        saved = msgspec.json.decode(path.read_bytes())
        if int(saved["version"]) <= FORMAT_VERSION:
            if kind is LiveStreamState:
                _upgrade(saved["state"], saved["version"])
            return msgspec.convert(saved["state"], kind)
    except (msgspec.DecodeError, LookupError, TypeError, ValueError, AttributeError):
        aside = path.rename(unused_path(path, ".damaged"))
        log.error("%s was damaged, and is now %s; captions go on without what it held", path, aside.name)
    else:
        check_version(saved["version"], FORMAT_VERSION, path)
    return None


def _upgrade(state: dict[str, Any], version: int) -> None:
    if version < 2:  # it wrote roll-up a whole row at a time, and did not record when words were committed
        progress = state.pop("progress")
        for outbox in state["outboxes"].values():
            for caption in outbox["captions"]:
                caption["committed_at"] = caption["said_at"]
        state["last_word_at"] = progress["timeline"]["wall"]
        state["unfinished_row"] = progress["rows"]["words"]
        state["captioner"] = progress | {"buffer": progress["blocks"]}
    if version < 3:  # it knew a file by its size alone
        for format, file in state["files"].items():
            foot = msgspec.convert(file["writer"], WRITERS[format]).foot()
            file["extent"] = {"size": file["size"], "crc32": None, "foot": foot}
