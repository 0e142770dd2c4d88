"""The linear head, which turns the encoder's output for a word into probabilities."""

import numpy as np
from numpy.typing import NDArray

from virgule.core.config import Scores
from virgule.text.casing import Case

OPENERS = 3
"""How many classes an opener head has: nothing, `¿` or `¡` before the word."""


class Head:
    """One linear layer, with a softmax over the labels, one over the cases, and one over any openers."""

    def __init__(self, weight: NDArray[np.float32], bias: NDArray[np.float32], labels: int) -> None:
        if bias.shape != weight.shape[:1]:
            raise ValueError("the head's bias does not fit its weight")
        self._weight, self._bias = np.ascontiguousarray(weight.T), bias
        self.columns, self.cases = len(bias), slice(labels, labels + len(Case))
        self._groups = [slice(labels), self.cases]
        if self.columns > self.cases.stop:
            self._groups.append(slice(self.cases.stop, None))

    def __call__(self, *parts: NDArray[np.float32]) -> Scores:
        """Return a row of scores for each row of the encoder's output, which may come in several parts.

        Each part is multiplied by itself, since a product's last bits depend on how many rows it has.
        """
        scores: Scores = np.concatenate([states @ self._weight for states in parts]) + self._bias
        for group in self._groups:
            odds = scores[:, group]
            odds -= odds.max(axis=1, keepdims=True)
            np.exp(odds, out=odds)
            odds /= odds.sum(axis=1, keepdims=True)
        return scores
