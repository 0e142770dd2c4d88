"""The words that the model reads, committed and pending, and the windows over them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from virgule.core.model import Model, Scores
from virgule.core.words import SpokenWord
from virgule.features.gate import WORDS_BEFORE, GateWindow
from virgule.features.timing import UNKNOWN, timing_between, timing_of_newest
from virgule.features.windows import Window, padded_length

CONTEXT_WORDS = 64
LONGEST_SLIDING_TOKENS = 48


class Context:
    """Parallel lists with an item for each word. A word's input is worked out once, when it is first read."""

    __slots__ = ("_edges", "_timings", "_tokens", "first", "words")

    def __init__(self, committed: Iterable[SpokenWord] = ()) -> None:
        self.words = list(committed)
        self.first = len(self.words)
        """The place of the first pending word."""
        self._tokens: list[tuple[int, ...]] = []
        self._timings: list[tuple[int, ...]] = []
        """Each word's timing feature, once for each of its tokens."""
        self._edges = [0]
        """A running count of tokens, in front of each word and after the last."""

    def replace(self, at: int, words: Iterable[SpokenWord]) -> None:
        """Put `words` in place of the pending ones from `at` on."""
        at += self.first
        self.words[at:] = words
        if at < len(self._tokens):
            self.forget_inputs(at)

    def commit(self, count: int) -> None:
        self.first += count
        if (surplus := self.first - CONTEXT_WORDS) > 0:
            self.first = CONTEXT_WORDS
            del self._edges[: min(surplus, len(self._tokens))]
            del self.words[:surplus], self._tokens[:surplus], self._timings[:surplus]

    def forget_inputs(self, at: int = 0) -> None:
        del self._tokens[at:], self._timings[at:], self._edges[at + 1 :]

    def forget_last_pause(self) -> None:
        """Make the pause after the last committed word unknown, since the next will be on another clock."""
        if self.first:
            last = self.words[self.first - 1]
            self.words[self.first - 1] = SpokenWord(last.text, speaker=last.speaker)
            self.forget_inputs(self.first - 1)

    def read(self, model: Model, silence_s: float) -> None:
        """Bring the inputs up to date. Nothing has been heard for `silence_s` after the last word."""
        words, tokens, timings, edges = self.words, self._tokens, self._timings, self._edges
        start = len(tokens)
        for word in words[start:]:
            tokens.append(own := model.tokens(word.text))
            edges.append(edges[-1] + len(own))
        del timings[start - 1 if start else 0 :]  # the last one's pause was not known
        for at in range(len(timings), len(words) - 1):
            timings.append((timing_between(words[at].text, words[at], words[at + 1]),) * len(tokens[at]))
        timings.append((timing_of_newest(words[-1].text, words[-1], silence_s),) * len(tokens[-1]))

    def gate_window(self, at: int, language: str) -> GateWindow:
        """What the gate reads to score the pending words from `at` on."""
        at += self.first
        start = at - WORDS_BEFORE if at > WORDS_BEFORE else 0
        return GateWindow(self._tokens[start:], self._timings[start:], at - start, language)

    def runs(self, model: Model, before: int, fewest: int, shortest_tokens: int) -> list[range]:
        """The runs of words for the encoder: one with so many `before` the pending words, if they fit.

        If not even the `fewest` do, there are several.
        """
        edges, first = self._edges, self.first
        wanted = padded_length(1 + edges[-1] - edges[first - before if first > before else 0])
        budget = min(max(wanted, shortest_tokens), LONGEST_SLIDING_TOKENS, model.max_tokens)
        start = bisect_left(edges, edges[-1] + 1 - budget)
        return (
            self.cover(model.max_tokens)
            if start and start > first - fewest
            else [range(start, len(self.words))]
        )

    def cover(self, budget: int) -> list[range]:
        """Overlapping runs of at most `budget` tokens over the pending words, newest first.

        Each word is at least a third of the way into some run, or has all the context there is.
        """
        runs, end = [], len(self.words)
        while True:
            start = bisect_left(self._edges, self._edges[end] + 1 - budget)
            runs.append(range(start, end))
            if start == 0 or self.first - start >= (end - start) // 3:
                return runs
            end -= max(1, (end - start) // 2)

    def window(self, model: Model, language: str, run: range, first_scored: int) -> Window:
        start, stop, zero = run.start, run.stop, self._edges[run.start]
        return Window(
            (model.language_ids[language], *chain.from_iterable(self._tokens[start:stop])),
            (UNKNOWN, *chain.from_iterable(self._timings[start:stop])),
            tuple([edge - zero for edge in self._edges[first_scored + 1 : stop + 1]]),
        )

    def blend(self, runs: Sequence[range], scores: Scores) -> Scores:
        """The pending words' scores from those of overlapping runs, each trusted most in its middle."""
        total = np.zeros((len(self.words), scores.shape[1]), np.float32)
        weight = np.zeros((len(self.words), 1), np.float32)
        for run in runs:
            rows, scores = scores[: len(run)], scores[len(run) :]
            rising = np.arange(1, len(run) + 1, dtype=np.float32)
            trust = np.minimum(rising, rising[::-1])[:, None]
            total[run.start : run.stop] += rows * trust
            weight[run.start : run.stop] += trust
        total /= np.maximum(weight, 1)
        return total[self.first :]
