"""What the model hears: the pause after a word, how long the word took, and a change of speaker.

The three are bucketed and folded into one number, the word's timing feature, which the encoder takes as the
token type of its tokens. Trained weights depend on these buckets, so they are part of the bundle format.
"""

from bisect import bisect_right
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

GAP_EDGES_S = (0.015, 0.075, 0.15, 0.25, 0.45, 0.65, 0.95, 1.55)

# A word is reported only once it is over, so the first second of waiting is most often the next word.
SILENCE_EDGES_S = (1.0, 1.5, 2.2)

# Some recognisers stretch a word over the pause, which then shows only in the word's length.
STRETCH_EDGES_S = (-0.1, -0.02, 0.06, 0.16, 0.3, 0.5, 0.85)

_ROUNDING_S = 0.0005
"""Times count to the nearest millisecond."""

UNKNOWN = 0
_FIRST_SILENCE = len(GAP_EDGES_S) + 2
PAUSES = _FIRST_SILENCE + len(SILENCE_EDGES_S) + 1
STRETCHES = len(STRETCH_EDGES_S) + 2
TURNS = 2
TIMING_FEATURES = PAUSES * STRETCHES * TURNS


class Timed(Protocol):
    """A word's times in seconds and its speaker, any of which may be unknown."""

    @property
    def start(self) -> float | None: ...
    @property
    def end(self) -> float | None: ...
    @property
    def speaker(self) -> object: ...


class SpokenWord(Struct, frozen=True, gc=False, array_like=True):
    """All that the model reads of a word: its spelling with no case or marks, its times and its speaker."""

    text: str
    start: float | int | None = None
    end: float | int | None = None
    speaker: str | int | float | None = None


def fold(pause: int, stretch: int, turn: int) -> int:
    """Make one timing feature of the buckets of a word's three measures."""
    return (pause * STRETCHES + stretch) * TURNS + turn


def timing_between(spoken: str, word: Timed, following: Timed) -> int:
    """The timing feature of a word whose successor has been heard."""
    pause, end, next_start = UNKNOWN, word.end, following.start
    if end is None:
        end = next_start
    elif next_start is not None and (gap_s := next_start - end) > -_ROUNDING_S:
        pause = 1 + bisect_right(GAP_EDGES_S, gap_s + _ROUNDING_S)
    turn = word.speaker != following.speaker and None not in (word.speaker, following.speaker)
    return fold(pause, _stretch(spoken, word.start, end), turn)


def timing_of_newest(spoken: str, word: Timed, silence_s: float) -> int:
    """The timing feature of a word after which nothing has been heard for `silence_s`."""
    pause = _FIRST_SILENCE + bisect_right(SILENCE_EDGES_S, silence_s + _ROUNDING_S)
    return fold(pause, _stretch(spoken, word.start, word.end), turn=False)


@lru_cache(maxsize=1 << 14)
def expected_length_s(spoken: str) -> float:
    """Roughly how long a word takes to say. A digit stands for a whole spoken word."""
    digits = 0 if spoken.isalpha() else sum(map(str.isdigit, spoken))
    return 0.08 + 0.048 * len(spoken) + 0.17 * digits


def _stretch(spoken: str, start: float | None, end: float | None) -> int:
    if start is None or end is None or end <= start:
        return UNKNOWN
    return 1 + bisect_right(STRETCH_EDGES_S, end - start - expected_length_s(spoken) + _ROUNDING_S)
