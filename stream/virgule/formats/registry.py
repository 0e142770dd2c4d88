"""This module knows the formats by name, ours and other packages', and tells which one some input is in."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules
from typing import Any, Protocol, runtime_checkable

from virgule.errors import InputError, SettingsError, quoted
from virgule.formats import recognisers
from virgule.formats.fields import reported
from virgule.formats.transcripts.ctm import Ctm
from virgule.formats.transcripts.lrc import Lrc
from virgule.formats.transcripts.nlp import Nlp
from virgule.formats.transcripts.subtitles import Sbv, Srt, WebVtt
from virgule.formats.transcripts.table import Table
from virgule.formats.transcripts.text import Text
from virgule.messages import Hypothesis
from virgule.wire import Json

log = logging.getLogger(__name__)

ENTRY_POINTS = "virgule.formats"

HYPOTHESES, CORPUS = "hypotheses", "corpus"
"""These are Virgule's own two kinds of JSON."""

_TELLING_FIELDS = ("final", "time", "origin", "break", "close")
"""Only a hypothesis has these beside its `words`, whatever else it has."""
_OWN_FIELDS = frozenset(("stream", "words", "language", *_TELLING_FIELDS))
_TEXT_FIELDS = ("text", "transcript", "transcription", "result", "results")


@runtime_checkable
class MessageFormat(Protocol):
    """A recogniser that sends JSON objects. Each of ours is a module."""

    def detect(self, message: Json) -> bool: ...

    def decode(self, message: Json, stream: str, memory: Json) -> Iterable[Hypothesis]:
        """`memory` lasts from one message to the next. It is checkpointed, so keep it small, plain JSON."""


@runtime_checkable
class LineFormat(Protocol):
    """A file of lines. Each is a class, made once for a file."""

    def __init__(self, stream: str) -> None: ...

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        """`head` is the first lines that are not blank, stripped."""

    def read(self, line: str, /) -> Iterable[Hypothesis | InputError]:
        """Raise `InputError` to refuse the line, or yield one to refuse a part of it."""

    def finish(self) -> Iterable[Hypothesis | InputError]: ...


_MESSAGE_FORMATS: dict[str, MessageFormat] = {
    module.name.replace("_", "-"): import_module(f"{recognisers.__name__}.{module.name}")
    for module in iter_modules(recognisers.__path__)
}
_LINE_FORMATS: dict[str, type[LineFormat]] = {
    "vtt": WebVtt,
    "sbv": Sbv,
    "srt": Srt,
    "lrc": Lrc,
    "nlp": Nlp,
    "csv": Table,
    "tsv": Table,
    "ctm": Ctm,
    "text": Text,
}
_BUILT_IN = frozenset((HYPOTHESES, CORPUS, *_MESSAGE_FORMATS, *_LINE_FORMATS))


def check_format(name: str, *, live: bool) -> None:
    """Raise `SettingsError` unless this names a format. A `live` one has messages that can go on a topic."""
    for_messages = [HYPOTHESES, *message_formats()]
    for_files = [CORPUS, *line_formats()]
    if name not in for_messages + for_files:
        choices = ", ".join(sorted(for_messages if live else for_messages + for_files))
        raise SettingsError(f"there is no format {quoted(name)}; choose from: {choices}")
    if live and name in for_files:
        raise SettingsError(
            f"{name} is a format of files: send them with `virgule feed`, "
            f"or choose from: {', '.join(sorted(for_messages))}"
        )


@cache
def message_formats() -> dict[str, MessageFormat]:
    return _MESSAGE_FORMATS | {name: added for name, added in _added().items() if not isinstance(added, type)}


@cache
def line_formats() -> dict[str, type[LineFormat]]:
    return _LINE_FORMATS | {name: added for name, added in _added().items() if isinstance(added, type)}


def recogniser_of(message: Json, format: str | None, earlier: Iterable[str] = ()) -> str | None:
    """Name the format to read a message in, or return None if it is meant as a hypothesis.

    A `format` that the user has named also takes messages of kinds too new to be detected. Without one, a
    message that no format claims is an error, so that no words are passed over in silence. The formats of
    the source's `earlier` messages are tried first, for speed.
    """
    is_telling = not message.keys().isdisjoint(_TELLING_FIELDS)
    if format == HYPOTHESES or _OWN_FIELDS.issuperset(message) or (is_telling and "words" in message):
        return None
    formats = message_formats()
    named = format if format in formats else None
    for name in [named] if named else earlier:
        if name in formats and claims(formats[name], message):
            return name
    if detected := next((name for name in formats if claims(formats[name], message)), None):
        if named and {detected, named} != {"google", "riva"}:
            raise InputError(f"this message looks like {detected}'s, not {named}'s; check --from")
        return named or detected
    if named and not is_telling:
        return named
    if _is_hypothesis(message):
        return None
    if message.get("error"):
        raise reported(message["error"])
    raise InputError(
        f"in no format that Virgule knows: it has the fields {quoted(list(message))}; the known formats "
        f'are {", ".join(sorted(message_formats()))}, and hypotheses, which need "words"'
    )


def _is_hypothesis(message: Json) -> bool:
    """A hypothesis may have fields of its sender's own, but no speech in them."""
    if words := message.get("words"):
        return not _is_list_of_objects(words) or "word" in words[0]
    return not has_speech(message) and not (_OWN_FIELDS - {"stream"}).isdisjoint(message)


def has_speech(message: Json) -> bool:
    return any(map(message.get, _TEXT_FIELDS)) or any(map(_is_list_of_objects, message.values()))


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def detect_lines(head: Sequence[str]) -> str | None:
    return next((name for name, format in line_formats().items() if claims(format, head)), None)


def claims(format: MessageFormat | type[LineFormat], sample: Any) -> bool:
    try:
        return format.detect(sample)
    except Exception:  # not even the shape is this format's
        return False


@cache
def _added() -> dict[str, Any]:
    """Load other packages' formats. One that is broken must not take the rest off the air."""
    added = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            format = entry.load()
            if entry.name in _BUILT_IN:
                raise ValueError("that name is taken")
            if not isinstance(format, LineFormat if isinstance(format, type) else MessageFormat):
                raise TypeError("it lacks a function that a format needs")
        except Exception as error:
            log.warning("the format %s (%s) is left out: %s", entry.name, entry.value, error)
        else:
            added[entry.name] = format
    return added
