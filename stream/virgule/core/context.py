"""The committed words that the model still reads, and the windows over them and the pending ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from virgule.core.config import Model, ScoreRequest, ScoreRequests, Scores
from virgule.core.words import SpokenWord
from virgule.features.windows import (
    Window,
    WordInput,
    build_window,
    cover,
    padded_length,
    reach_back,
    word_inputs,
)

CONTEXT_WORDS = 64
SHORTEST_WINDOW_TOKENS = 24
LONGEST_SLIDING_TOKENS = 48
_LEAD_WORDS = 6
"""How much of the previous sentence stays in view."""
_FEWEST_WORDS_BEFORE = 3
_TOKENS = attrgetter("tokens")


@dataclass(slots=True)
class Context:
    """The last committed words, which the model reads before the pending ones."""

    words: list[SpokenWord] = field(default_factory=list)
    _inputs: list[WordInput] = field(default_factory=list, repr=False, compare=False)
    """A cache for `words` and then `_pending`, less the last of all, whose pause is not yet known."""
    _pending: list[SpokenWord] = field(default_factory=list, repr=False, compare=False)

    def extend(self, words: list[SpokenWord]) -> None:
        """Add words that have just been committed."""
        if self._pending[: len(words)] != words:
            self._forget_pending()
        del self._pending[: len(words)]
        self.words += words
        if (surplus := len(self.words) - CONTEXT_WORDS) > 0:
            del self.words[:surplus], self._inputs[:surplus]

    def forget_last_pause(self) -> None:
        """Make the pause after the last word unknown, since the next word will be on another clock."""
        if self.words:
            self.words[-1] = self.words[-1]._replace(start=None, end=None)
            del self._inputs[:], self._pending[:]

    def inputs(self, pending: list[SpokenWord], silence_s: float, model: Model) -> list[WordInput]:
        """The model's input for the committed words, and then for the pending ones."""
        if pending[: len(self._pending)] != self._pending:
            self._forget_pending()
        cached = len(self._inputs)
        words = self.words[cached:] + pending[max(0, cached - len(self.words)) :]
        inputs = self._inputs + word_inputs([word.text for word in words], words, model.tokens, silence_s)
        self._inputs, self._pending = inputs[:-1], pending[:]
        return inputs

    def _forget_pending(self) -> None:
        del self._pending[:], self._inputs[max(0, len(self.words) - 1) :]


def score_words(
    inputs: Sequence[WordInput], first: int, sentence_words: int, model: Model, language: str
) -> ScoreRequests[Scores]:
    """Return a row of scores for each word from `first` on, whose sentence has `sentence_words` before it.

    One window reaches back past the sentence's start, which question marks depend on, or several if need be.
    """
    budget = _budget(inputs, first - sentence_words - _LEAD_WORDS, SHORTEST_WINDOW_TOKENS, model)
    spans = [range(reach_back(inputs, len(inputs), budget), len(inputs))]
    if spans[0].start > max(0, first - _LEAD_WORDS):
        spans = list(cover(inputs, first, model.max_tokens))
    windows = [build_window(model.language_ids[language], inputs[span.start : span.stop]) for span in spans]
    scores = yield ScoreRequest(model, windows)
    if len(spans) == 1:
        return scores[0][first - spans[0].start :]
    return _blend(spans, scores, len(inputs))[first:]


def score_words_briefly(
    inputs: Sequence[WordInput], first: int, words_before: int, model: Model, language: str
) -> ScoreRequests[Scores]:
    """The same from the shortest window that has `words_before` words in front of `first`, if they fit."""
    wanted = first - max(words_before, _FEWEST_WORDS_BEFORE)
    start = reach_back(inputs, len(inputs), _budget(inputs, wanted, 0, model))
    if start > max(0, first - _FEWEST_WORDS_BEFORE):
        return (yield from score_words(inputs, first, 0, model, language))
    tokens, timings, positions = build_window(model.language_ids[language], inputs[start:])
    [scores] = yield ScoreRequest(model, [Window(tokens, timings, positions[first - start :])])
    return scores


def _budget(inputs: Sequence[WordInput], start: int, least: int, model: Model) -> int:
    """How many tokens a sliding window may have if it should reach back to the word at `start`."""
    wanted = 1 + sum(map(len, map(_TOKENS, inputs[max(0, start) :])))
    return min(max(padded_length(wanted), least), LONGEST_SLIDING_TOKENS, model.max_tokens)


def _blend(spans: Sequence[range], scores: Sequence[Scores], words: int) -> Scores:
    """Average overlapping windows, trusting each most in its middle."""
    total = np.zeros((words, scores[0].shape[1]), np.float32)
    weight = np.zeros((words, 1), np.float32)
    for span, rows in zip(spans, scores, strict=True):
        rising = np.arange(1, len(span) + 1, dtype=np.float32)
        trust = np.minimum(rising, rising[::-1])[:, None]
        total[span.start : span.stop] += rows * trust
        weight[span.start : span.stop] += trust
    total /= np.maximum(weight, 1)
    return total
