"""A restored recording as text, word-level JSON, updates or captions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from virgule.captions.corrections import corrected
from virgule.captions.files import CAPTION_FORMATS, render
from virgule.captions.profiles import CaptionProfile
from virgule.errors import SettingsError, quoted
from virgule.formats.fields import plus
from virgule.messages import Update
from virgule.reader import TextJoiner
from virgule.wire import dump_json, restored_to_json, update_to_json

JSON_VERSION = 1

SUFFIXES = {"text": ".txt", "json": ".json", "updates": ".jsonl"} | CAPTION_FORMATS


@dataclass(frozen=True, slots=True)
class Output:
    format: str
    profile: CaptionProfile

    def __post_init__(self) -> None:
        if self.format not in SUFFIXES:
            raise SettingsError(
                f"there is no output {quoted(self.format)}; choose from: {', '.join(SUFFIXES)}"
            )

    @property
    def is_updates(self) -> bool:
        return self.format == "updates"

    @property
    def suffix(self) -> str:
        return SUFFIXES[self.format]

    @property
    def holds_one_recording(self) -> bool:
        """Whether two of these, end to end, would not be a valid file."""
        return self.format in CAPTION_FORMATS and self.suffix != ".txt"

    def pieces(self, name: str, updates: Iterable[Update]) -> Iterator[bytes]:
        """Updates are written as they were sent, and all else with its corrections made in place."""
        match self.format:
            case "text":
                return _text(corrected(updates))
            case "json":
                return _json(name, corrected(updates))
            case "updates":
                return (dump_json(update_to_json(update)) + b"\n" for update in updates)
            case _:
                return (piece.encode() for piece in render(updates, self.format, self.profile))


def _text(updates: Iterable[Update]) -> Iterator[bytes]:
    text = TextJoiner()
    yield from (text.join(update.committed).encode() for update in updates)
    yield b"\n" if text.has_started else b""


def _json(name: str, updates: Iterable[Update]) -> Iterator[bytes]:
    """Write one line, with times that never restart. A word names its language if that differs."""
    worded = (update for update in updates if update.committed)
    first = next(worded, None)
    head = {"version": JSON_VERSION, "id": name, "language": first.language if first else None}
    yield dump_json(head | {"words": []}).removesuffix(b"]}")
    comma = b""
    for update in chain([first] if first else [], worded):
        for item in map(restored_to_json, update.committed):
            if update.shift:
                item |= {name: plus(item[name], update.shift) for name in item.keys() & {"start", "end"}}
            if update.language != head["language"]:
                item["language"] = update.language
            yield comma + dump_json(item)
            comma = b","
    yield b"]}\n"
