"""A punctuation model as far as the core knows one, and the requests by which a step asks for its scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from virgule.features.gate import Gate, GateWindow
from virgule.features.windows import Window
from virgule.text.labels import Label

Scores = NDArray[np.float32]
"""A row for each word of a window: the probability of each label, then of each `Case`.

A model with an opener head then gives that of each `Opener`.
"""


class Model(Protocol):
    """The core reads its vocabulary and labels, and a driver calls `score`."""

    name: str
    digest: str
    """Differs between any two sets of weights."""
    device: str
    max_tokens: int
    labels: Sequence[Label]
    language_ids: Mapping[str, int]
    spellings: Mapping[str, Mapping[str, str]]
    """For each language, forms such as `iPhone` by their spoken form."""
    gate: Gate | None

    def tokens(self, spoken: str, /) -> tuple[int, ...]: ...

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        """A window's scores must not depend on the others that it is given with."""


class ScoreRequest(NamedTuple):
    """Windows for a model's encoder."""

    model: Model
    windows: list[Window]


class GateRequest(NamedTuple):
    """Words for a model's gate."""

    model: Model
    window: GateWindow
