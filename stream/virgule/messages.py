"""The records that go in and come out. docs/messages.md is their reference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import repeat
from typing import Any, Literal

from virgule import limits
from virgule.errors import InputError, quoted

Cause = Literal["input", "break", "close", "idle", "expired", "overload"]

_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,8}(?:[-_][A-Za-z0-9]{1,8}){0,6}")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Word:
    """One word as the recogniser reported it. Times are seconds of audio."""

    word: str
    start: float | None = None
    end: float | None = None
    confidence: float | None = field(default=None, kw_only=True)
    speaker: str | int | None = field(default=None, kw_only=True)
    stable: bool | None = field(default=None, kw_only=True)
    """The recogniser will not revise this word, although it is in a partial."""
    extra: Mapping[str, Any] | None = field(default=None, kw_only=True, hash=False)
    """Any other fields that the recogniser gave. They pass through to the output."""

    def __post_init__(self) -> None:
        _check_text("word", self.word, limits.WORD_BYTES)
        _check_seconds("start", self.start)
        _check_seconds("end", self.end)
        if self.confidence is not None and not (_is_number(self.confidence) and abs(self.confidence) < 1e308):
            raise InputError(f'"confidence" must be a finite number, not {quoted(self.confidence)}')
        if self.speaker is not None and not _is_number(self.speaker):
            _check_text("speaker", self.speaker, limits.NAME_CHARACTERS)
        if self.stable is not None:
            _check_flag("stable", self.stable)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """Everything the recogniser has heard since its last final."""

    words: Sequence[Word] = ()
    final: bool = field(default=True, kw_only=True)
    time: float | None = field(default=None, kw_only=True)
    """How many seconds of audio the recogniser has processed. By default it is the last word's end."""
    stream: str = field(default="default", kw_only=True)
    language: str | None = field(default=None, kw_only=True)
    origin: datetime | None = field(default=None, kw_only=True)
    """The instant of audio time 0. A new value means a new recogniser session."""
    break_: bool = field(default=False, kw_only=True)
    """An advert or a new programme follows: commit everything and forget the context."""
    close: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.words, (list, tuple)) or not all(map(isinstance, self.words, repeat(Word))):
            raise InputError(f'"words" must be a list of Word objects, not {quoted(self.words)}')
        if not (type(self.final) is type(self.break_) is type(self.close) is bool):
            for name, flag in (("final", self.final), ("break", self.break_), ("close", self.close)):
                _check_flag(name, flag)
        _check_seconds("time", self.time)
        _check_text("stream", self.stream, limits.NAME_CHARACTERS)
        if not self.stream:
            raise InputError('"stream" is empty; give it a name or leave it out')
        if self.language is not None and not is_language_tag(self.language):
            raise InputError(f'"language" must be a tag such as "en" or "en-GB", not {quoted(self.language)}')
        if self.origin is not None:
            _check_origin(self.origin)


# These two are made for every word, and a frozen class takes five times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class RestoredWord:
    """A word with its case and marks."""

    source: Word
    text: str
    score: float
    """The model's probability for this case and these marks, or 0 if it has not judged the word."""
    sentence_end: bool = False
    join: bool = False
    """No space follows."""
    display: str | None = None
    """What a house style shows in place of `text`, if the two differ.

    The first word of a span such as `2.5%` carries all of it. The span's other words carry an empty string,
    and so does a word that is hidden.
    """
    speaker_name: str | None = None
    """The house style's name for the word's speaker, if it has one."""
    scripted: bool = False
    """Its marks and case are the script's."""


@dataclass(frozen=True, slots=True)
class Correction:
    """What a final has in place of the `replaces` committed words from `index` on."""

    index: int
    replaces: int
    words: Sequence[RestoredWord]
    display: str | None = None
    """The corrected phrase, if the meaning has changed and the house style shows that, after `committed`."""


@dataclass(slots=True, kw_only=True)
class Update:
    """Append `committed` to the text so far, and show `pending` after it in place of the last `pending`."""

    stream: str
    run: str
    seq: int
    index: int
    time: float
    shift: float
    origin: datetime | None = None
    cause: Cause
    offset: int
    config: str
    language: str
    closed: bool
    committed: Sequence[RestoredWord]
    pending: Sequence[RestoredWord]
    late_revisions: int = 0
    """How often, since the last update, the recogniser changed its mind about committed words."""
    corrections: Sequence[Correction] = ()


def text_of(words: Sequence[RestoredWord]) -> str:
    """Join restored words into running text, with `display` in place of `text` where a word has it."""
    parts: list[str] = []
    needs_space = False
    for word in words:
        if shown := word.text if word.display is None else word.display:
            parts.append(f" {shown}" if needs_space and parts else shown)
            needs_space = False
        needs_space = needs_space or not word.join
    return "".join(parts)


def is_language_tag(value: object) -> bool:
    return isinstance(value, str) and bool(_LANGUAGE_TAG.fullmatch(value))


def _is_number(value: object) -> bool:
    return isinstance(value, (float, int)) and not isinstance(value, bool)


def _check_seconds(name: str, value: float | None) -> None:
    if value is not None and not (
        (type(value) is float or _is_number(value)) and 0 <= value <= limits.SECONDS
    ):
        raise InputError(
            f'"{name}" must be seconds of audio, from 0 to {limits.SECONDS:g}, not {quoted(value)}'
        )


def _check_flag(name: str, value: object) -> None:
    if value is not True and value is not False:
        raise InputError(f'"{name}" must be true or false, not {quoted(value)}')


def _check_text(name: str, value: object, longest: int) -> None:
    if not isinstance(value, str):
        raise InputError(f'"{name}" must be a string, not {quoted(value)}')
    if len(value) > longest:
        raise InputError(f'"{name}" has {len(value)} characters; the limit is {longest}')
    if not value.isascii() and _SURROGATE.search(value):
        raise InputError(f'"{name}" is not valid Unicode: {quoted(value)}; decode the input as UTF-8')


def _check_origin(origin: object) -> None:
    if not isinstance(origin, datetime) or origin.utcoffset() is None or not 1000 <= origin.year <= 9000:
        example = "2026-03-01T18:00:00Z"
        raise InputError(
            f'"origin" must be a time with its zone, such as "{example}", not {quoted(str(origin))}'
        )
