"""The words that the model reads, committed and pending, and the windows over them."""

from collections.abc import Iterable, Sequence

import numpy as np

from virgule.core.model import Model, Scores
from virgule.features.gate import WORDS_BEFORE, GateWindow
from virgule.features.timing import SpokenWord
from virgule.features.windows import WordInputs, padded_length

CONTEXT_WORDS = 64
SHORTEST_TOKENS = 24
"""A shorter window saves nothing: it takes a call of its own, since only equal lengths share a batch."""
LONGEST_SLIDING_TOKENS = 48


class Context:
    """The last committed words and then the pending ones, with as many of their inputs as are known."""

    def __init__(self, committed: Iterable[SpokenWord] = ()) -> None:
        self.words, self.inputs = list(committed), WordInputs()
        self.first = len(self.words)
        """The place of the first pending word."""

    def replace(self, at: int, words: Iterable[SpokenWord]) -> None:
        """Put `words` in place of the pending ones from `at` on."""
        at += self.first
        self.words[at:] = words
        if at < len(self.inputs.tokens):
            self.inputs.forget_from(at)

    def commit(self, count: int) -> None:
        self.first += count
        if (surplus := self.first - CONTEXT_WORDS) > 0:
            self.first = CONTEXT_WORDS
            del self.words[:surplus]
            self.inputs.drop_first(surplus)

    def forget_last_pause(self) -> None:
        """Make the pause after the last committed word unknown, since the next will be on another clock."""
        if self.first:
            last = self.words[self.first - 1]
            self.words[self.first - 1] = SpokenWord(last.text, speaker=last.speaker)
            self.inputs.forget_from(self.first - 1)

    def read(self, model: Model, silence_s: float) -> None:
        self.inputs.read(self.words, model.tokens, silence_s)

    def gate_window(self, at: int, language: str) -> GateWindow:
        """What the gate reads to score the pending words from `at` on."""
        at += self.first
        start = at - WORDS_BEFORE if at > WORDS_BEFORE else 0
        return GateWindow(self.inputs.tokens[start:], self.inputs.timings[start:], at - start, language)

    def runs(self, model: Model, before: int, fewest: int) -> list[range]:
        """The runs of words for the encoder: one with so many `before` the pending words, if they fit.

        If not even the `fewest` do, there are several.
        """
        inputs, first = self.inputs, self.first
        wanted = padded_length(1 + inputs.edges[-1] - inputs.edges[first - before if first > before else 0])
        run = inputs.reach_back(min(max(wanted, SHORTEST_TOKENS), LONGEST_SLIDING_TOKENS, model.max_tokens))
        return inputs.cover(first, model.max_tokens) if run.start and run.start > first - fewest else [run]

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
