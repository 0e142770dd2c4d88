"""Windows: runs of whole words that fit a budget of tokens.

A window has a language token in front and no end token. It may be cut anywhere, so the model
learns that the end of the window is not the end of the sentence.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, Self

from virgule.features.timing import UNKNOWN, SpokenWord, timing_between, timing_of_newest

Tokenizer = Callable[[str], tuple[int, ...]]


class Window(NamedTuple):
    """One input of the encoder."""

    tokens: tuple[int, ...]
    timings: tuple[int, ...]
    """Each token's timing feature."""
    positions: tuple[int, ...]
    """The last token of each word whose scores are wanted."""


class WordInputs:
    """Words as the model reads them, in parallel lists. Each word's input is worked out once."""

    def __init__(self) -> None:
        self.tokens: list[tuple[int, ...]] = []
        self.timings: list[tuple[int, ...]] = []
        """Each word's timing feature, once for each of its tokens."""
        self.edges = [0]
        """A running count of tokens, in front of each word and after the last."""

    def read(self, words: Sequence[SpokenWord], tokenize: Tokenizer, silence_s: float = 0.0) -> Self:
        """Add those of `words` that are new. Nothing has been heard for `silence_s` after the last."""
        tokens, timings, edges, start = self.tokens, self.timings, self.edges, len(self.tokens)
        for word in words[start:]:
            tokens.append(own := tokenize(word.text))
            edges.append(edges[-1] + len(own))
        del timings[start - 1 if start else 0 :]  # the last one's pause was not known
        for at in range(len(timings), len(words) - 1):
            timings.append((timing_between(words[at].text, words[at], words[at + 1]),) * len(tokens[at]))
        timings.append((timing_of_newest(words[-1].text, words[-1], silence_s),) * len(tokens[-1]))
        return self

    def forget_from(self, at: int) -> None:
        del self.tokens[at:], self.timings[at:], self.edges[at + 1 :]

    def drop_first(self, count: int) -> None:
        del self.edges[: min(count, len(self.tokens))], self.tokens[:count], self.timings[:count]

    def reach_back(self, budget: int, end: int | None = None) -> range:
        """The longest run of words that ends at `end`, or with the last, and fits a window of `budget`."""
        end = len(self.tokens) if end is None else end
        return range(bisect_left(self.edges, self.edges[end] + 1 - budget), end)

    def cover(self, first: int, budget: int) -> list[range]:
        """Overlapping runs over the words from `first` on, newest first.

        Each word is at least a third of the way into some run, or has all the context there is.
        """
        runs = [run := self.reach_back(budget)]
        while run.start and first - run.start < len(run) // 3:
            runs.append(run := self.reach_back(budget, run.stop - max(1, len(run) // 2)))
        return runs

    def window(self, language_id: int, run: range, first_scored: int = 0) -> Window:
        """The window over a run, which wants the scores of its words from `first_scored` on."""
        start, stop, zero = run.start, run.stop, self.edges[run.start]
        return Window(
            (language_id, *chain.from_iterable(self.tokens[start:stop])),
            (UNKNOWN, *chain.from_iterable(self.timings[start:stop])),
            tuple([edge - zero for edge in self.edges[max(start, first_scored) + 1 : stop + 1]]),
        )


def padded_length(tokens: int) -> int:
    """The length at which a window is run. Only windows of one padded length share a batch."""
    return -(-tokens // 8) * 8
