"""The `speech` style: punctuation by rules for spoken language. docs/speech-style.md explains them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from virgule.text.labels import ABBREVIATION_DOT, Label, Mark
from virgule.text.languages import conventions

Span = tuple[float | None, float | None]
"""A word's start and end."""

LONG_PAUSE_S = 1.0
LONG_SENTENCE_WORDS = 40
LONGEST_SENTENCE_WORDS = 60
_LIST_ITEM_WORDS = 3


class Place(NamedTuple):
    """What the rules need to know about the place after a word. Fillers and tags are left out of it."""

    behind: Sequence[str]
    """The last two spoken words, this one included."""
    ahead: Sequence[str]
    """The next two."""
    gap_s: float
    sentence_words: int
    words_since_comma: int | None
    """None if the sentence has had no comma, other than one after its first word."""


def speech_label(label: Label, place: Place, language: str) -> Label:
    """What the guidelines put where ordinary punctuation has `label`."""
    mark = Mark.COMMA if ";" in label.after else label.mark
    if mark is Mark.COMMA and (_repeats(place) or _ends_list(place, language)):
        mark = Mark.NONE
    if "“" in label.opens and place.behind[-1] in conventions(language).reporting_verbs:
        mark = max(mark, Mark.COMMA)
    too_long = place.sentence_words >= (LONG_SENTENCE_WORDS if mark is Mark.COMMA else LONGEST_SENTENCE_WORDS)
    abbreviated = ABBREVIATION_DOT in label.after
    if (too_long or place.gap_s > LONG_PAUSE_S) and not abbreviated:
        mark = max(mark, Mark.PERIOD)
    return Label(ABBREVIATION_DOT * abbreviated + mark.written)


def longest_silence_s(spans: Iterable[Span]) -> float:
    """From a word to the next, past any fillers between them: the time spent saying `um` is no pause."""
    gaps = (start - end for (_, end), (start, _) in pairwise(spans) if start is not None and end is not None)
    return max(gaps, default=0.0)


def _repeats(place: Place) -> bool:
    return any(list(place.behind[-words:]) == list(place.ahead[:words]) for words in (1, 2))


def _ends_list(place: Place, language: str) -> bool:
    in_list = place.words_since_comma is not None and place.words_since_comma <= _LIST_ITEM_WORDS
    return in_list and bool(place.ahead) and place.ahead[0] in conventions(language).list_enders
