"""A text as training reads it."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

from virgule.errors import InputError, quoted
from virgule.formats.fields import number
from virgule.formats.transcripts.corpus import content_of, id_of

Span = tuple[float | None, float | None]

_INNER_BREAK = re.compile(r"(?<=\w)(--+|—|\.\.\.|…)(?=\w)")


@dataclass(frozen=True, slots=True)
class Document:
    """A punctuated text as columns, which take far less time and memory than a `Word` for each token."""

    tokens: list[str]
    """The words as they are written, with their marks, and with accents composed."""
    line_starts: frozenset[int]
    """The positions of the tokens that open a paragraph or a speaker's turn."""
    times: list[Span] | None = None
    cased: bool = True
    """Whether the capitals can be trusted."""
    id: str = ""
    speakers: list[str | int | None] | None = None

    @classmethod
    def from_text(cls, text: str, *, cased: bool | None = None, id: str = "") -> Self:
        """Unless `cased` says otherwise, text that is mostly in capitals or has none counts as uncased."""
        written: list[str] = []
        line_starts = set()
        for line in _INNER_BREAK.sub(r"\1 ", unicodedata.normalize("NFC", text)).splitlines():
            line_starts.add(len(written))
            written += map(sys.intern, line.split())
        if cased is None:
            cased = 0 < sum(map(str.isupper, text)) < sum(map(str.islower, text))
        return cls(written, frozenset(line_starts), None, cased, id)

    @classmethod
    def from_json(cls, record: Any) -> Self:
        content, id, cased = content_of(record), id_of(record, ""), record.get("cased", True)
        if not isinstance(cased, bool):
            raise InputError(f'"cased" must be true or false, not {quoted(cased)}')
        if isinstance(content, str):
            return cls.from_text(content, cased=cased, id=id)
        times = [(number(word.get("start")), number(word.get("end"))) for word in content]
        speakers = [word.get("speaker") for word in content]
        return cls(
            [sys.intern(unicodedata.normalize("NFC", word["word"])) for word in content],
            frozenset([0, *(at for at in range(1, len(speakers)) if speakers[at] != speakers[at - 1])]),
            times if any(start is not None for start, _ in times) else None,
            cased,
            id,
            speakers if any(speaker is not None for speaker in speakers) else None,
        )
