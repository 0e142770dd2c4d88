"""Punctuation labels. A label is the whole run of marks between two words, in a neutral typography."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Self

ABBREVIATION_DOT = "\N{ONE DOT LEADER}"
"""The dot of `Mr.`: written as a full stop, but it ends no sentence."""

PAIRS = {"“": "”", "(": ")"}
INVERTED_PAIRS = {"¿": "?", "¡": "!"}


class Mark(IntEnum):
    """The basic classes that every label reduces to."""

    NONE = 0
    COMMA = 1
    PERIOD = 2
    QUESTION = 3

    @property
    def written(self) -> str:
        return ("", ",", ".", "?")[self]


class Opener(IntEnum):
    """The inverted mark in front of a word, in a language that opens questions and exclamations with one."""

    NONE = 0
    QUESTION = 1
    EXCLAMATION = 2

    @property
    def written(self) -> str:
        return ("", "¿", "¡")[self]

    @classmethod
    def in_marks(cls, marks: str) -> "Opener":
        """The opener among the marks in front of a word."""
        return cls.QUESTION if "¿" in marks else cls.EXCLAMATION if "¡" in marks else cls.NONE

    @classmethod
    def closed_by(cls, label: "Label") -> "Opener":
        """The opener that a label's `?` or `!` calls for."""
        return cls.QUESTION if "?" in label.after else cls.EXCLAMATION if "!" in label.after else cls.NONE


_MEMBERS = ((Mark.QUESTION, "?"), (Mark.PERIOD, ".!;…"), (Mark.COMMA, ",:–—"))


@dataclass(frozen=True, slots=True)
class Label:
    """As text, a label is its marks with the space in place: `", “"`, `".) "`, or `"-"` with no space."""

    after: str = ""
    """Marks that follow the word."""
    opens: str = ""
    """Opening marks that go in front of the next word."""
    join: bool = False
    """No space follows."""

    @classmethod
    def parse(cls, text: str) -> Self:
        after, space, opens = text.partition(" ")
        return cls(after, opens, join=not space)

    def __str__(self) -> str:
        return self.after if self.join else f"{self.after} {self.opens}"

    @property
    def mark(self) -> Mark:
        return _mark_of(self.after)

    @property
    def ends_sentence(self) -> bool:
        """Whether the sentence ends here. It goes on after a comma, as in `¿Vienes?, preguntó`."""
        return _ends_sentence(self.after)

    @property
    def capitalises(self) -> bool:
        """Whether the next word takes a capital: it starts a sentence, or direct speech."""
        after = self.after
        return after != "" and (
            _ends_sentence(after) or ("“" in self.opens and ("," in after or ":" in after))
        )

    def basic(self) -> "Label":
        """Reduce to a comma, period, question mark or nothing. An abbreviation keeps its dot."""
        dot = ABBREVIATION_DOT if ABBREVIATION_DOT in self.after else ""
        return Label(dot + self.mark.written)

    def unpaired(self) -> "Label":
        """The same without quotes and brackets."""
        after = "".join(mark for mark in self.after if mark not in PAIRS.values())
        return replace(self, after=after, opens="")


@lru_cache(maxsize=256)
def _mark_of(marks: str) -> Mark:
    return next((mark for mark, members in _MEMBERS if any(sign in marks for sign in members)), Mark.NONE)


@lru_cache(maxsize=256)
def _ends_sentence(marks: str) -> bool:
    return any(sign in marks for sign in ".!?…") and not marks.endswith(",")


BASIC_LABELS = tuple(Label(mark.written) for mark in Mark)
