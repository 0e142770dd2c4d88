"""Confidence intervals for F1, by resampling the speech.

Neighbouring marks depend on each other, so whole blocks of words are drawn. Blocks are cut from the
reference, so two systems can be given the same draws even when they heard different words.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from virgule.scoring.metrics import MARKS
from virgule.text.labels import Mark
from virgule.wire import Json

BLOCK_WORDS = 100
RESAMPLES = 1000
SEED = 1
_FEWEST_BLOCKS = 5
"""With fewer, an interval would look far surer than it is."""

Blocks = NDArray[np.float64]
"""Counts, by block, reference, wanted mark and got mark."""


def empty_blocks(reference_words: int, references: int) -> Blocks:
    return np.zeros((math.ceil(reference_words / BLOCK_WORDS), references, len(Mark), len(Mark)))


def resampled_f1(blocks: Blocks) -> NDArray[np.float64] | None:
    """A row for each draw: overall F1, then each mark's. Equally many blocks always get the same draws."""
    if np.count_nonzero(blocks.sum(axis=(1, 2, 3))) < _FEWEST_BLOCKS:
        return None
    random, flat = np.random.default_rng(SEED), blocks.reshape(len(blocks), -1)
    draws = (
        np.bincount(random.integers(len(flat), size=len(flat)), minlength=len(flat)) for _ in range(RESAMPLES)
    )
    counts = np.array([times @ flat for times in draws]).reshape(RESAMPLES, *blocks.shape[1:])
    hits = np.diagonal(counts, axis1=2, axis2=3)[..., 1:]
    marks = (counts.sum(axis=2) + counts.sum(axis=3))[..., 1:]
    hits, marks = (np.concatenate([it.sum(axis=2, keepdims=True), it], axis=2) for it in (hits, marks))
    with np.errstate(invalid="ignore"):
        scores: NDArray[np.float64] = (200 * hits / marks).mean(axis=1)
    return scores


def intervals(draws: NDArray[np.float64] | None) -> Json:
    """The 95% interval of each column, by name."""
    names = ["f1", *MARKS]
    if draws is None:
        return dict.fromkeys(names)
    return {name: _interval(column[~np.isnan(column)]) for name, column in zip(names, draws.T, strict=True)}


def _interval(values: NDArray[np.float64]) -> Sequence[float] | None:
    return [float(it) for it in np.percentile(values, [2.5, 97.5])] if len(values) else None
