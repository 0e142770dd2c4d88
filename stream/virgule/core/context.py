"""The committed words that the model still reads, and the windows over them and the pending ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from virgule.core.config import Model, ScoreRequest, ScoreRequests, Scores
from virgule.core.words import SpokenWord
from virgule.features.timing import timing_between, timing_of_newest
from virgule.features.windows import WordInput, build_window, cover, padded_length, reach_back

CONTEXT_WORDS = 64
SHORTEST_WINDOW_TOKENS = 24
LONGEST_SLIDING_TOKENS = 48
_LEAD_WORDS = 6
"""How much of the previous sentence stays in view."""


@dataclass(slots=True)
class Context:
    """The last committed words, which the model reads before the pending ones."""

    words: list[SpokenWord] = field(default_factory=list)
    _inputs: list[WordInput] = field(default_factory=list, repr=False, compare=False)
    """A cache for the first of `words`. The last word's pause is not known until the next is committed."""

    def extend(self, words: Sequence[SpokenWord]) -> None:
        """Add words that have just been committed."""
        self.words += words
        if (surplus := len(self.words) - CONTEXT_WORDS) > 0:
            del self.words[:surplus], self._inputs[:surplus]

    def forget_last_pause(self) -> None:
        """Make the pause after the last word unknown, since the next word will be on another clock."""
        if self.words:
            self.words[-1] = self.words[-1]._replace(start=None, end=None)

    def score(
        self,
        pending: Sequence[SpokenWord],
        silence_s: float,
        sentence_words: int,
        model: Model,
        language: str,
    ) -> ScoreRequests[Scores]:
        """Ask for windows over the pending words, and return a row of scores for each of those words."""
        self._inputs += _inputs_between(self.words[len(self._inputs) :], model)
        newest = pending[-1]
        inputs = self._inputs + _inputs_between([*self.words[-1:], *pending], model)
        inputs.append(WordInput(model.tokens(newest.text), timing_of_newest(newest.text, newest, silence_s)))
        first = len(self.words)

        spans = _spans(inputs, first, sentence_words, model.max_tokens)
        language_id = model.language_ids[language]
        windows = [build_window(language_id, inputs[span.start : span.stop]) for span in spans]
        scores = yield ScoreRequest(model, windows)
        if len(spans) == 1:
            return scores[0][first - spans[0].start :]
        return _blend(spans, scores, len(inputs))[first:]


def _inputs_between(words: Sequence[SpokenWord], model: Model) -> list[WordInput]:
    """The model's input for every word but the last."""
    return [
        WordInput(model.tokens(word.text), timing_between(word.text, word, following))
        for word, following in pairwise(words)
    ]


def _spans(inputs: Sequence[WordInput], first: int, sentence_words: int, max_tokens: int) -> list[range]:
    """One window back to the start of the sentence, which question marks depend on, or several if need be."""
    wanted = 1 + sum(len(word.tokens) for word in inputs[max(0, first - sentence_words - _LEAD_WORDS) :])
    budget = min(max(padded_length(wanted), SHORTEST_WINDOW_TOKENS), LONGEST_SLIDING_TOKENS, max_tokens)
    start = reach_back(inputs, len(inputs), budget)
    if start <= max(0, first - _LEAD_WORDS):
        return [range(start, len(inputs))]
    return list(cover(inputs, first, max_tokens))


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
