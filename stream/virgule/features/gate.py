"""What a gate reads and what it says. docs/bundles.md describes the network."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

WORDS_BEFORE = 4
WORDS_AFTER = 3
"""A gate reads a word with this many neighbours on each side, or as many of them as there are."""


class Outcome(IntEnum):
    """What a gate can tell about a word's marks. Only the first two are ever committed on its say."""

    NO_MARK = 0
    COMMA = 1
    SENTENCE_END = 2
    OTHER = 3
    """Any other label, or a `¿` or `¡` in front of the word."""


class Thresholds(NamedTuple):
    """How likely a gate's choices must be for a word to be committed without the encoder."""

    mark: float
    case: float


class GateWindow(NamedTuple):
    """A stream's last words. Those from `first` on are to be scored."""

    tokens: Sequence[tuple[int, ...]]
    timings: Sequence[tuple[int, ...]]
    """Each word's timing feature, once for each of its tokens."""
    first: int
    language: str


class Gate(Protocol):
    """A model so small that it can read every word as it arrives, and say which need the encoder."""

    thresholds: Thresholds

    def score(self, windows: Sequence[GateWindow], /) -> NDArray[np.float32]:
        """Return a row like the encoder's for each word to be scored. None depends on another window.

        The first three labels have the probabilities of the first three outcomes, and the others have none.
        """
