"""Windows: runs of whole words that fit a budget of tokens.

A window has a language token in front and no end token. It may be cut anywhere, so the model
learns that the end of the window is not the end of the sentence.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from virgule.features.timing import UNKNOWN, Timed, timing_between, timing_of_newest


class WordInput(NamedTuple):
    """One word as the model reads it: its tokens, and the timing feature that they all carry."""

    tokens: tuple[int, ...]
    timing: int


class Window(NamedTuple):
    """One input of the encoder."""

    tokens: tuple[int, ...]
    timings: tuple[int, ...]
    """Each token's timing feature."""
    positions: tuple[int, ...]
    """The last token of each word whose scores are wanted."""


def word_inputs(
    texts: Sequence[str], words: Sequence[Timed], tokens: Callable[[str], tuple[int, ...]], silence_s: float
) -> list[WordInput]:
    """The model's input for some words, after the last of which nothing has been heard for `silence_s`.

    `texts` are their spoken forms, and `tokens` is a vocabulary's tokenizer.
    """
    timings = [
        *map(timing_between, texts, words, words[1:]),
        timing_of_newest(texts[-1], words[-1], silence_s),
    ]
    return list(map(WordInput, map(tokens, texts), timings))


def build_window(language_id: int, words: Sequence[WordInput]) -> Window:
    tokens, timings, positions = [language_id], [UNKNOWN], []
    for own, timing in words:
        tokens += own
        timings += [timing] * len(own)
        positions.append(len(tokens) - 1)
    return Window(tuple(tokens), tuple(timings), tuple(positions))


def padded_length(tokens: int) -> int:
    """The length at which a window is run. Only windows of one padded length share a batch."""
    return -(-tokens // 8) * 8


def reach_back(words: Sequence[WordInput], end: int, budget: int) -> int:
    """Where the longest window that ends at `end` and fits `budget` tokens starts."""
    start, used = end, 1
    while start > 0 and (used := used + len(words[start - 1].tokens)) <= budget:
        start -= 1
    return start


def cover(words: Sequence[WordInput], first: int, budget: int) -> Iterator[range]:
    """Overlapping windows over the words from `first` on, newest first.

    Each word is at least a third of the way into some window, or has all the context there is.
    """
    end = len(words)
    while True:
        start = reach_back(words, end, budget)
        yield range(start, end)
        if start == 0 or first - start >= (end - start) // 3:
            return
        end -= max(1, (end - start) // 2)
