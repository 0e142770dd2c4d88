"""What the model hears: the pause after a word, how long the word took, and a change of speaker.

The three are bucketed and folded into one number, the word's timing feature, which the encoder takes as the
token type of its tokens. Trained weights depend on these buckets, so they are part of the bundle format.
"""

from bisect import bisect_right
from typing import NamedTuple, Protocol

GAP_EDGES_S = (0.015, 0.075, 0.15, 0.25, 0.45, 0.65, 0.95, 1.55)

# A word is reported only once it is over, so the first second of waiting is most often the next word.
SILENCE_EDGES_S = (1.0, 1.5, 2.2)

# Some recognisers stretch a word over the pause, which then shows only in the word's length.
STRETCH_EDGES_S = (-0.1, -0.02, 0.06, 0.16, 0.3, 0.5, 0.85)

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


class TimingFeature(NamedTuple):
    """The buckets of a word's three measures. `fold` makes one token type of them."""

    pause: int
    stretch: int
    turn: int

    def fold(self) -> int:
        return (self.pause * STRETCHES + self.stretch) * TURNS + self.turn


def timing_between(spoken: str, word: Timed, following: Timed) -> int:
    """The timing feature of a word whose successor has been heard."""
    pause = UNKNOWN
    if word.end is not None and following.start is not None:
        gap_s = round(following.start - word.end, 3)
        pause = 1 + bisect_right(GAP_EDGES_S, gap_s) if gap_s >= 0 else UNKNOWN
    end = following.start if word.end is None else word.end
    turn = None not in (word.speaker, following.speaker) and word.speaker != following.speaker
    return TimingFeature(pause, _stretch(spoken, word.start, end), turn).fold()


def timing_of_newest(spoken: str, word: Timed, silence_s: float) -> int:
    """The timing feature of a word after which nothing has been heard for `silence_s`."""
    pause = _FIRST_SILENCE + bisect_right(SILENCE_EDGES_S, round(silence_s, 3))
    return TimingFeature(pause, _stretch(spoken, word.start, word.end), turn=False).fold()


def expected_length_s(spoken: str) -> float:
    """Roughly how long a word takes to say. A digit stands for a whole spoken word."""
    digits = 0 if spoken.isalpha() else sum(map(str.isdigit, spoken))
    return 0.08 + 0.048 * len(spoken) + 0.17 * digits


def _stretch(spoken: str, start: float | None, end: float | None) -> int:
    if start is None or end is None or end <= start:
        return UNKNOWN
    return 1 + bisect_right(STRETCH_EDGES_S, round(end - start - expected_length_s(spoken), 3))
