"""How a stream behaved while it was live: how late it committed, and how much it flickered."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from virgule.messages import Update
from virgule.scoring.metrics import percent
from virgule.wire import Json

_BINS = 10


@dataclass(slots=True)
class Stability:
    """One stream's, gathered from its updates in order."""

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


def behaviour_figures(streams: Sequence[Stability]) -> Json | None:
    words = sum(len(it.delays_words) for it in streams)
    if not words:
        return None
    return {
        "delay_words": _spread([it.delays_words for it in streams]),
        "delay_s": _spread([it.delays_s for it in streams]),
        "rewrites_per_word": sum(it.rewrites for it in streams) / words,
        "normalised_erasure": sum(it.erased for it in streams) / words,
        "late_revisions": sum(it.late_revisions for it in streams),
    }


def calibration(outcomes: Sequence[tuple[float, bool]]) -> Json | None:
    """Whether words with a score of 0.8 are right 80% of the time. `error` is the expected gap, in points."""
    if not outcomes:
        return None
    scores, right = np.array(outcomes, dtype=float).T
    places = np.clip(np.floor(scores * _BINS), 0, _BINS - 1)
    bins = [
        {
            "words": int(inside.sum()),
            "score": float(scores[inside].mean()),
            "right": float(right[inside].mean()),
        }
        for inside in (places == place for place in np.unique(places))
    ]
    gap = sum(it["words"] * abs(it["score"] - it["right"]) for it in bins)
    return {"error": percent(gap, len(scores)), "brier": float(np.mean((scores - right) ** 2)), "bins": bins}


def _spread(parts: Sequence[Sequence[float]]) -> Json | None:
    values = np.concatenate(parts)
    if not len(values):
        return None
    p50, p95 = np.percentile(values, [50, 95])
    return {"mean": float(values.mean()), "p50": float(p50), "p95": float(p95)}
