"""The gate at run time: three small layers in NumPy. docs/bundles.md describes its file."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from virgule.core.model import Scores
from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE, GateWindow, Outcome, Thresholds
from virgule.features.timing import TIMING_FEATURES
from virgule.model.head import Head, multiply_rows
from virgule.model.manifest import Manifest
from virgule.text.casing import Case

_NEIGHBOURS = np.arange(-WORDS_BEFORE, WORDS_AFTER + 1)
_BLANK_TIMINGS = (TIMING_FEATURES,) * WORDS_BEFORE
_LARGEST_LOGIT = np.float32(40)
_GROUP_SUMS = np.kron(np.eye(2), np.ones((len(Outcome), len(Case)))).astype(np.float32)
"""Gives each output the sum of its softmax group, in less time than a reduction takes on so few rows."""


class GateNetwork:
    """It takes a whole round's words at once, but multiplies row by row, so batching changes no score."""

    def __init__(self, arrays: Mapping[str, NDArray[np.floating]], manifest: Manifest, head: Head) -> None:
        languages = sorted(manifest.languages, key=manifest.languages.__getitem__)
        self._tokens = arrays["tokens"]
        self._word, self._timings, self._first, self._second, self._output = (
            arrays[name].astype(np.float32) for name in ("word", "timings", "first", "second", "output")
        )
        self._second_bias, self._output_bias = arrays["second_bias"], arrays["output_bias"]
        self._first_biases, self._languages = arrays["first_biases"], languages
        self.thresholds = Thresholds(*arrays["thresholds"].tolist())
        # One product lays the gate's probabilities out as the head's, with no opener on any word.
        self._layout = np.zeros((len(Outcome) + len(Case), head.columns), np.float32)
        self._layout[: Outcome.OTHER, : Outcome.OTHER] = np.eye(Outcome.OTHER)
        self._layout[len(Outcome) :, head.cases] = np.eye(len(Case))
        self._layout[len(Outcome) :, head.cases.stop : head.cases.stop + 1] = 1
        self._blanks = [np.zeros(self._word.shape[1], np.float32)] * WORDS_BEFORE
        self._embedding = lru_cache(maxsize=1 << 15)(self._embedding_of)
        if (len(self._tokens), len(self._timings)) != (manifest.architecture["vocab_size"], TIMING_FEATURES):
            raise ValueError("the gate does not fit the vocabulary")
        self._timings = np.vstack([self._timings, self._blanks[0]])
        self.score(
            [GateWindow([(0,)], [(0,)], 0, languages[-1])]
        )  # so that ill-fitting layers fail on loading

    def score(self, windows: Sequence[GateWindow], /) -> Scores:
        # The windows are laid end to end, with enough blanks between them that none is read with another.
        vectors, timings, places, languages = self._blanks[:], [*_BLANK_TIMINGS], list[int](), list[int]()
        for tokens, own_timings, first, language in windows:
            places += range(len(vectors) + first, len(vectors) + len(tokens))
            languages += [self._languages.index(language)] * (len(tokens) - first)
            vectors += (*map(self._embedding, tokens), *self._blanks)
            timings += (*map(itemgetter(0), own_timings), *_BLANK_TIMINGS)
        inputs = np.concatenate(vectors).reshape(len(vectors), -1) + self._timings[timings]
        hidden = multiply_rows(
            inputs[np.add.outer(places, _NEIGHBOURS)].reshape(len(places), -1), self._first
        )
        hidden += self._first_biases[languages]
        hidden = multiply_rows(np.maximum(hidden, 0, out=hidden), self._second) + self._second_bias
        logits = multiply_rows(np.maximum(hidden, 0, out=hidden), self._output) + self._output_bias
        chances = np.exp(np.minimum(np.maximum(logits, -_LARGEST_LOGIT), _LARGEST_LOGIT))
        chances /= multiply_rows(chances, _GROUP_SUMS)
        return multiply_rows(chances, self._layout)

    def _embedding_of(self, tokens: tuple[int, ...]) -> NDArray[np.float32]:
        rows = self._tokens[list(tokens)].astype(np.float32)
        vector: NDArray[np.float32] = np.concatenate([rows.mean(axis=0), rows[-1]]) @ self._word
        return vector
