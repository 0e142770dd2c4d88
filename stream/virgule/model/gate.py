"""The gate at run time: three small layers in NumPy. docs/bundles.md describes its file."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from virgule.core.config import Scores
from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE, Outcome, Thresholds
from virgule.features.timing import TIMING_FEATURES
from virgule.features.windows import WordInput
from virgule.model.head import Head, multiply_rows
from virgule.model.manifest import Manifest
from virgule.text.casing import Case

_SPAN = WORDS_BEFORE + 1 + WORDS_AFTER
_LARGEST_LOGIT = np.float32(40)
_GROUP_SUMS = np.kron(np.eye(2), np.ones((len(Outcome), len(Case)))).astype(np.float32)
"""Gives each output the sum of its softmax group, in less time than a reduction takes on so few rows."""


class GateNetwork:
    """It scores one stream's words at a time, so its results cannot depend on batching."""

    def __init__(self, arrays: Mapping[str, NDArray[np.floating]], manifest: Manifest, head: Head) -> None:
        languages = sorted(manifest.languages, key=manifest.languages.__getitem__)
        self._tokens = arrays["tokens"]
        self._word, self._timings, self._first, self._second, self._output = (
            arrays[name].astype(np.float32) for name in ("word", "timings", "first", "second", "output")
        )
        self._second_bias, self._output_bias = arrays["second_bias"], arrays["output_bias"]
        self._first_biases = dict(zip(languages, arrays["first_biases"], strict=True))
        self.thresholds = Thresholds(*arrays["thresholds"].tolist())
        # One product lays the gate's probabilities out as the head's, with no opener on any word.
        self._layout = np.zeros((len(Outcome) + len(Case), head.columns), np.float32)
        self._layout[: Outcome.OTHER, : Outcome.OTHER] = np.eye(Outcome.OTHER)
        self._layout[len(Outcome) :, head.cases] = np.eye(len(Case))
        self._layout[len(Outcome) :, head.cases.stop : head.cases.stop + 1] = 1
        self._blank = np.zeros(self._word.shape[1], np.float32)
        # A word is read at several steps in a row, but seldom comes back with the same timing.
        self._input = lru_cache(maxsize=1 << 13)(self._input_of)
        self._embedding = lru_cache(maxsize=1 << 14)(self._embedding_of)
        if (len(self._tokens), len(self._timings)) != (manifest.architecture["vocab_size"], TIMING_FEATURES):
            raise ValueError("the gate does not fit the vocabulary")
        self.score([WordInput((0,), 0)], 0, languages[0])  # so that layers which do not fit fail on loading

    def score(self, words: Sequence[WordInput], first: int, language: str) -> Scores:
        count, start = len(words) - first, first - WORDS_BEFORE
        vectors = [self._blank] * -start + [*map(self._input, words[max(0, start) :])]
        vectors += [self._blank] * WORDS_AFTER
        spans = np.concatenate([vector for at in range(count) for vector in vectors[at : at + _SPAN]])
        hidden = multiply_rows(spans.reshape(count, -1), self._first)
        hidden += self._first_biases[language]
        hidden = multiply_rows(np.maximum(hidden, 0, out=hidden), self._second)
        hidden += self._second_bias
        logits = np.maximum(hidden, 0, out=hidden) @ self._output + self._output_bias
        odds = np.exp(np.minimum(np.maximum(logits, -_LARGEST_LOGIT), _LARGEST_LOGIT))
        odds /= odds @ _GROUP_SUMS
        scores: Scores = odds @ self._layout
        return scores

    def _input_of(self, word: WordInput) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self._embedding(word.tokens) + self._timings[word.timing]
        return vector

    def _embedding_of(self, tokens: tuple[int, ...]) -> NDArray[np.float32]:
        rows = self._tokens[list(tokens)].astype(np.float32)
        vector: NDArray[np.float32] = np.concatenate([rows.mean(axis=0), rows[-1]]) @ self._word
        return vector
