"""What happened on the topics during some stretch of the past, as plain records."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple, Self

from virgule.errors import SettingsError, quoted
from virgule.formats.live import parse_message
from virgule.messages import Update
from virgule.wire import Json

if TYPE_CHECKING:
    from aiokafka import ConsumerRecord

_OFFSETS = re.compile(r"(?:(\d{1,9}):)?(\d{0,18})-(\d{0,18})")
_AGO = re.compile(r"(\d{1,4}(?:\.\d+)?)([smhd])")
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class RecordedInput(NamedTuple):
    """A record of the hypotheses topic, as the worker and a replay both take it."""

    partition: int
    offset: int
    key: bytes | None
    value: bytes
    headers: dict[str, str]
    warm_up: bool = False
    """The record is from before the range, and only gives its stream some context."""
    sent_at: float = 0.0
    """Kafka's timestamp, in seconds since 1970. A saved range does not keep it."""

    @classmethod
    def of(cls, record: "ConsumerRecord", warm_up: bool = False) -> Self:
        """Take a record that is no tombstone."""
        headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        sent_at = record.timestamp / 1000
        return cls(record.partition, record.offset, record.key, record.value, headers, warm_up, sent_at)

    @property
    def size(self) -> int:
        size = len(self.key or b"") + len(self.value)
        return size + len(repr(self.headers)) if self.headers else size


def bytes_to_json(name: str, content: bytes) -> Json:
    """A record's key or value as text if it is UTF-8, and otherwise under `NAME_base64`."""
    try:
        return {name: content.decode()}
    except UnicodeDecodeError:
        return {f"{name}_base64": base64.b64encode(content).decode()}


class RecordedUpdate(NamedTuple):
    """An update that the worker wrote at the time."""

    partition: int
    update: Update
    warm_up: bool = False


class Notice(NamedTuple):
    """Something that whoever relies on the range must know, such as that part of it is gone."""

    text: str


Event = RecordedInput | RecordedUpdate | Notice


class Offsets(NamedTuple):
    """The offsets from `first` to `last`, both included, in one partition or in each."""

    partition: int | None = None
    first: int | None = None
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _OFFSETS.fullmatch(text.strip())):
            raise SettingsError(
                f"--offsets must be [PARTITION:]FIRST-LAST, as in 2:100-900, not {quoted(text)}"
            )
        offsets = cls(*(int(number) if number else None for number in match.groups()))
        if offsets.last is not None and (offsets.first or 0) > offsets.last:
            raise SettingsError(f"--offsets {text} ends before it starts")
        return offsets


@dataclass(frozen=True, slots=True)
class Range:
    """The records that meet every one of these conditions. Times are the records' Kafka timestamps."""

    since: datetime | None = None
    until: datetime | None = None
    offsets: Sequence[Offsets] = ()
    streams: Sequence[str] = ()
    """The names of the streams wanted, or patterns for them."""
    warm_up_s: float = 120.0

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise SettingsError("--since must be earlier than --until")
        if len({offsets.partition for offsets in self.offsets}) < len(self.offsets):
            raise SettingsError("--offsets gives two ranges for one partition; give one")

    @property
    def is_bounded(self) -> bool:
        return bool(self.since or self.until or self.offsets)

    def offsets_in(self, partition: int) -> Offsets | None:
        """The offsets wanted in a partition, or None if the range has no part in it."""
        given = {offsets.partition: offsets for offsets in self.offsets or [Offsets()]}
        return given.get(partition, given.get(None))

    def has_stream(self, name: str) -> bool:
        """A recogniser's name stands for its channels too: `studio` for `studio/2`."""
        names = (name, name.rpartition("/")[0] or name)
        return not self.streams or any(
            own == pattern or fnmatchcase(own, pattern) for pattern in self.streams for own in names
        )

    def has_event(self, event: Event) -> bool:
        if not self.streams or isinstance(event, Notice):
            return True
        if isinstance(event, RecordedUpdate):
            return self.has_stream(event.update.stream)
        source = parse_message(event.offset, event.value, event.key).source
        return self.has_stream(source or (event.key or b"").decode(errors="replace"))


def parse_time(text: str) -> datetime:
    """An ISO 8601 time, which is local unless it names a zone, or how long ago: `90m`, `12h`, `2d`."""
    if match := _AGO.fullmatch(text.strip()):
        return datetime.now(UTC) - timedelta(seconds=float(match[1]) * _UNIT_S[match[2]])
    try:
        return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise SettingsError(
            f"{quoted(text)} is no time; write 2026-03-01T18:00Z, or 12h for 12 hours ago"
        ) from None
