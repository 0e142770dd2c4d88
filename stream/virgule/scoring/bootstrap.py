"""Confidence intervals for F1, by resampling the speech.

Neighbouring marks depend on each other, so whole blocks of words are drawn. Blocks are cut from the
reference, so two systems can be given the same draws even when they heard different words.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from virgule.scoring.metrics import MARKS
from virgule.scoring.pairing import AlignedStream, Alignment
from virgule.text.labels import Mark

SETTINGS = {"resamples": 1000, "block_words": 100, "seed": 1}
_FEWEST_BLOCKS = 5
"""With fewer, an interval would look far surer than it is."""

Draws = NDArray[np.float64]
"""A row for each resample: the overall F1, then each mark's."""
Interval = tuple[float, float]
Turns = Sequence[Sequence[tuple[AlignedStream, Alignment]]]
"""Every stream with its first reference, then every stream with its second, and so on."""


def resampled_f1(turns: Turns) -> Draws | None:
    """Resample the blocks, or return None if they are too few. The same references get the same draws."""
    blocks = _blocks(turns)
    if np.count_nonzero(blocks.sum(axis=(1, 2, 3))) < _FEWEST_BLOCKS:
        return None
    random, flat = np.random.default_rng(SETTINGS["seed"]), blocks.reshape(len(blocks), -1)
    draws = (random.integers(len(flat), size=len(flat)) for _ in range(SETTINGS["resamples"]))
    counts = np.array([np.bincount(drawn, minlength=len(flat)) @ flat for drawn in draws])
    counts = counts.reshape(-1, *blocks.shape[1:])
    hits = np.diagonal(counts, axis1=2, axis2=3)[..., 1:]
    marks = (counts.sum(axis=2) + counts.sum(axis=3))[..., 1:]
    hits, marks = (np.concatenate([each.sum(axis=2, keepdims=True), each], axis=2) for each in (hits, marks))
    with np.errstate(invalid="ignore"):
        scores: Draws = (200 * hits / marks).mean(axis=1)
    return scores


def intervals(draws: Draws | None) -> dict[str, Interval | None]:
    """The 95% interval of the overall F1, under `f1`, and of each mark's."""
    found: dict[str, Interval | None] = dict.fromkeys(["f1", *MARKS])
    for name, column in zip(found, () if draws is None else draws.T, strict=False):
        if len(values := column[~np.isnan(column)]):
            low, high = np.percentile(values, [2.5, 97.5])
            found[name] = float(low), float(high)
    return found


def _blocks(turns: Turns) -> NDArray[np.float64]:
    """Counts by block, turn, the reference's mark and the predicted mark."""
    by_speech = {}
    for stream, first in turns[0]:
        count = math.ceil(len(first.slots) / SETTINGS["block_words"])
        by_speech[stream.references] = np.zeros((count, len(turns), len(Mark), len(Mark)))
    for number, turn in enumerate(turns):
        for stream, alignment in turn:
            blocks = by_speech[stream.references]
            for at, to in alignment.pairs:
                block = at * len(blocks) // len(alignment.slots)
                blocks[block, number, alignment.slots[at].mark, stream.slots[to].mark] += 1
    return np.concatenate([by_speech[references] for references in sorted(by_speech)])
