"""What only updates can show: the delay of commits, the flicker of pending words, and calibration."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from virgule.messages import Update
from virgule.scoring.metrics import percent

_BINS = 10


@dataclass(slots=True)
class Stability:
    """The delays and rewrites of one stream, gathered from its updates in order."""

    delays_words: "array[float]" = field(default_factory=lambda: array("d"))
    delays_s: "array[float]" = field(default_factory=lambda: array("d"))
    rewrites: int = 0
    erased: int = 0
    late_revisions: int = 0
    _run: str = ""
    _shown: Sequence[str] = ()

    def add(self, update: Update) -> None:
        texts = [word.text for word in (*update.committed, *update.pending)]
        for heard, word in enumerate(update.committed, 1):
            self.delays_words.append(len(texts) - heard)
            if word.source.end is not None:
                self.delays_s.append(max(0.0, update.time - word.source.end))
        self.late_revisions += update.late_revisions

        shown = self._shown if update.run == self._run else ()
        self._run, self._shown = update.run, texts[len(update.committed) :]
        kept = list(zip(shown, texts, strict=False))
        # A mark that is added takes nothing back, though it does move the words after it.
        self.rewrites += sum(not new.startswith(old) for old, new in kept)
        changes = (at + new.startswith(old) for at, (old, new) in enumerate(kept) if old != new)
        self.erased += len(shown) - next(changes, len(kept))


@dataclass(frozen=True)
class Spread:
    """The mean, the median and the 95th percentile of a delay."""

    mean: float
    p50: float
    p95: float


@dataclass(frozen=True)
class LiveScores:
    """The delays and rewrites of all of a system's streams. docs/evaluation.md defines them."""

    delay_words: Spread
    delay_s: Spread | None
    rewrites_per_word: float
    normalised_erasure: float
    late_revisions: int


@dataclass(frozen=True)
class CalibrationBin:
    """Words of about the same score: their mean score, and the share of them that were right."""

    words: int
    score: float
    right: float


@dataclass(frozen=True)
class Calibration:
    """Whether words with a score of 0.8 are right 80% of the time. `error` is the mean gap, in points."""

    error: float | None
    brier: float
    bins: Sequence[CalibrationBin]


def live_scores(streams: Sequence[Stability]) -> LiveScores | None:
    """Pool the streams, or return None if no update committed a word."""
    words = np.concatenate([stream.delays_words for stream in streams])
    seconds = np.concatenate([stream.delays_s for stream in streams])
    if not len(words):
        return None
    return LiveScores(
        _spread(words),
        _spread(seconds) if len(seconds) else None,
        sum(stream.rewrites for stream in streams) / len(words),
        sum(stream.erased for stream in streams) / len(words),
        sum(stream.late_revisions for stream in streams),
    )


def calibration(outcomes: Sequence[tuple[float, bool]]) -> Calibration | None:
    """Set each word's score against whether the word was right."""
    if not outcomes:
        return None
    scores, right = np.array(outcomes, dtype=float).T
    places = np.clip(np.floor(scores * _BINS), 0, _BINS - 1)
    bins = [
        CalibrationBin(int(inside.sum()), float(scores[inside].mean()), float(right[inside].mean()))
        for inside in (places == place for place in np.unique(places))
    ]
    gap = sum(each.words * abs(each.score - each.right) for each in bins)
    return Calibration(percent(gap, len(scores)), float(np.mean((scores - right) ** 2)), bins)


def _spread(values: NDArray[np.float64]) -> Spread:
    return Spread(float(values.mean()), *map(float, np.percentile(values, [50, 95])))
