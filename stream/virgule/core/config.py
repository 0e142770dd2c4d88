"""What a stream is restored with: a model, as far as the core needs to know one, and settings."""

import hashlib
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from virgule.features.windows import Window
from virgule.settings import Settings, rule_of
from virgule.text.labels import Label

Scores = NDArray[np.float32]
"""A row for each word of a window: the probability of each label, then of each case."""


Result = TypeVar("Result")
ScoreRequests = Generator[list[Window], list[Scores], Result]
"""Work that needs the model: it yields windows, is sent their scores, and at last returns its result."""


class Model(Protocol):
    name: str
    digest: str
    """Differs between any two sets of weights."""
    device: str
    max_tokens: int
    labels: Sequence[Label]
    language_ids: Mapping[str, int]
    spellings: Mapping[str, Mapping[str, str]]
    """For each language, forms such as `iPhone` by their spoken form."""

    def tokens(self, spoken: str, /) -> tuple[int, ...]: ...

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        """A window's scores must not depend on the others that it is given with."""


class StreamConfig:
    """Streams share a setup. Nothing in it changes."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self.settings = settings
        self.rule = rule_of(settings)
        named = replace(settings, preset=settings.preset or "live")
        digest = hashlib.sha256(f"{model.digest} {named!r} {self.rule!r}".encode()).hexdigest()
        self.config = f"{model.name}/{digest[:6]}"
