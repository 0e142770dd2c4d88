"""What a stream is restored with: settings, and for each language a model, as far as the core knows one."""

import hashlib
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from virgule.features.gate import Gate
from virgule.features.windows import Window
from virgule.settings import PRESETS, Settings, rule_of
from virgule.text.labels import Label

UNTIMED_CONFIDENCE = 0.95
"""What the preset `live` asks of words that have no times and go through no gate.

With no pauses to go by, the next words correct the model more often. A gate has its own rule for them.
"""

Scores = NDArray[np.float32]
"""A row for each word of a window: the probability of each label, then of each `Case`.

A model with an opener head then gives that of each `Opener`.
"""


class Model(Protocol):
    """A punctuation model. The core reads its vocabulary and labels, and a driver calls `score`."""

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
    """Windows that a step needs scored, and the model to score them with."""

    model: Model
    windows: list[Window]


Result = TypeVar("Result")
ScoreRequests = Generator[ScoreRequest, list[Scores], Result]
"""Work that needs a model: it yields requests, is sent their scores, and at last returns its result."""


class StreamConfig:
    """The settings and models that any number of streams share.

    `model` is either one model for every language, or a function that gives a language's model. The function
    may load one: it is called only for a language that has words to restore or an update to send.
    """

    def __init__(self, model: Model | Callable[[str], Model], settings: Settings) -> None:
        by_language = lru_cache(maxsize=64)  # every step asks for these several times
        self.model_for = by_language(model if callable(model) else lambda _: model)
        self.gate_for, self.name_for = by_language(self._gate_for), by_language(self._name_for)
        self.settings = settings
        self.house_style, self.glossaries = settings.house_style, settings.glossaries
        self.hides_fillers = settings.hides_fillers
        self.preset = rule_of(settings)
        live, uses_live_preset = PRESETS["live"], settings.preset in (None, "live")
        self.untimed_preset = self.preset
        if uses_live_preset and settings.confidence is None:
            self.untimed_preset = replace(self.preset, confidence=UNTIMED_CONFIDENCE)
        # A gate trades a little accuracy for speed, so it stays out of streams that ask for more care.
        self._is_gated = (
            settings.gate
            and uses_live_preset
            and self.preset.confidence <= live.confidence
            and self.preset.max_words <= live.max_words
        )

    def _gate_for(self, language: str) -> Gate | None:
        """The gate that this language's words go through, if its model has one and the settings allow it."""
        if not self._is_gated:
            return None
        model = self.model_for(language)
        return model.gate if language in model.language_ids else None

    def _name_for(self, language: str) -> str:
        """The `config` of updates in this language: the bundle, and a digest of its weights and settings."""
        model = self.model_for(language)
        named = replace(self.settings, preset=self.settings.preset or "live")
        digest = hashlib.sha256(f"{model.digest} {named!r} {self.preset!r}".encode()).hexdigest()
        return f"{model.name}/{digest[:6]}"
