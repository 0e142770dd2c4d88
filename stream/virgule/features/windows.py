"""Windows: runs of whole words that fit a budget of tokens.

A window has a language token in front and no end token. It may be cut anywhere, so the model
learns that the end of the window is not the end of the sentence.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from virgule.features.timing import UNKNOWN


class WordInput(NamedTuple):
    """One word as the model reads it."""

    tokens: tuple[int, ...]
    timing: int


class Window(NamedTuple):
    tokens: tuple[int, ...]
    timings: tuple[int, ...]
    """One for each token."""
    positions: tuple[int, ...]
    """Each word's last token, where its scores are read."""


def build_window(language_id: int, pieces: Sequence[WordInput]) -> Window:
    tokens, timings, positions = [language_id], [UNKNOWN], []
    for piece in pieces:
        tokens += piece.tokens
        timings += [piece.timing] * len(piece.tokens)
        positions.append(len(tokens) - 1)
    return Window(tuple(tokens), tuple(timings), tuple(positions))


def padded_length(tokens: int) -> int:
    """The length at which a window is run. Only windows of one padded length share a batch."""
    return -(-tokens // 8) * 8


def reach_back(pieces: Sequence[WordInput], end: int, budget: int) -> int:
    """Where the longest window that ends at `end` and fits `budget` tokens starts."""
    start, used = end, 1
    while start > 0 and (used := used + len(pieces[start - 1].tokens)) <= budget:
        start -= 1
    return start


def cover(pieces: Sequence[WordInput], first: int, budget: int) -> Iterator[range]:
    """Overlapping windows over the words from `first` on, newest first.

    Each word is at least a third of the way into some window, or has all the context there is.
    """
    end = len(pieces)
    while True:
        start = reach_back(pieces, end, budget)
        yield range(start, end)
        if start == 0 or first - start >= (end - start) // 3:
            return
        end -= max(1, (end - start) // 2)
