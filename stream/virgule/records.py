"""The input record that every driver hands to the processor, and the rejection that it may get back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from virgule.errors import InputError
from virgule.messages import Hypothesis

Content = TypeVar("Content", covariant=True)


class Record(NamedTuple, Generic[Content]):
    """One piece of input, from Kafka, a pipe, a file or a caller.

    Its content is a parsed JSON message, a hypothesis that a file's reader has already decoded, or the
    `InputError` that says why it could not be read.
    """

    offset: int
    """The Kafka offset, or the line number."""
    content: Content
    source: str = ""
    """The name of the recogniser that sent it. A decoded hypothesis needs none, as it names its stream."""
    headers: Mapping[str, str] | None = None


DecodedRecord = Record[Hypothesis | InputError]


class Rejection(NamedTuple):
    """Input that was not used, with the reason. Without an offset, it is about a whole file."""

    offset: int | None
    reason: str
    partition: int | None = None
    path: Path | None = None

    @property
    def place(self) -> str:
        if self.partition is not None:
            return f"partition {self.partition} offset {self.offset}"
        parts = [] if self.path in (None, Path("-")) else [str(self.path)]
        parts += [] if self.offset is None else [f"line {self.offset}"]
        return " ".join(parts) or "standard input"

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"
