"""The linear head, which turns the encoder's output for a word into probabilities."""

import numpy as np
from numpy.typing import NDArray

from virgule.core.model import Scores
from virgule.text.casing import Case

OPENERS = 3
"""How many classes an opener head has: nothing, `¿` or `¡` before the word."""


def multiply_rows(rows: NDArray[np.float32], matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `rows @ matrix`, taking one row at a time.

    OpenBLAS shares a product of even four rows among its threads. If the other cores are busy, waiting for
    them takes hundreds of times longer than the sums. It does a single row on the calling thread.
    """
    product: NDArray[np.float32] = (rows[:, None] @ matrix)[:, 0]
    return product


class Head:
    """One linear layer, with a softmax over the labels, one over the cases, and one over any openers."""

    def __init__(self, weight: NDArray[np.float32], bias: NDArray[np.float32], labels: int) -> None:
        if bias.shape != weight.shape[:1]:
            raise ValueError("the head's bias does not fit its weight")
        self._weight, self._bias = np.ascontiguousarray(weight.T), bias
        self.width = weight.shape[1]
        self.columns, self.cases = len(bias), slice(labels, labels + len(Case))
        self._groups = [slice(labels), self.cases]
        if self.columns > self.cases.stop:
            self._groups.append(slice(self.cases.stop, None))

    def __call__(self, states: NDArray[np.float32]) -> Scores:
        """Return a row of scores for each row of the encoder's output, from one product."""
        return self._softmax(states @ self._weight + self._bias)

    def row_by_row(self, states: NDArray[np.float32]) -> Scores:
        """The same, but no row's scores depend on the other rows, even in their last bits."""
        return self._softmax(multiply_rows(states, self._weight) + self._bias)

    def _softmax(self, scores: Scores) -> Scores:
        for group in self._groups:
            chances = scores[:, group]
            chances -= chances.max(axis=1, keepdims=True)
            np.exp(chances, out=chances)
            chances /= chances.sum(axis=1, keepdims=True)
        return scores
