"""What a stream is restored with: its settings, and for each language a model and the stages that use it."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from virgule.core.gating import GatedPolicy
from virgule.core.model import Model
from virgule.core.policy import Policy
from virgule.core.typesetting import Typesetter
from virgule.display.style import HouseStyle
from virgule.settings import PRESETS, Settings, rule_of

POLICY_VERSION = 4
"""It goes into an update's `config`. Raise it when the same weights and settings come to give other text."""


class Stages(NamedTuple):
    """What all of a config's streams share in one language."""

    policy: Policy
    typesetter: Typesetter
    name: str
    """The `config` of its updates: the bundle, and a digest of its weights and the settings."""


class StreamConfig:
    """The settings and models that any number of streams share.

    `model_for` may load a language's model: it is called only for one that has words or an update to send.
    """

    def __init__(self, model_for: Callable[[str], Model], settings: Settings) -> None:
        self.model_for, self.settings = model_for, settings
        self.stages_for = lru_cache(maxsize=64)(self._stages_for)
        self.preset, self.house_style = rule_of(settings), settings.house_style
        self.script = settings.script
        if self.script is not None and not self.house_style:
            self.house_style = HouseStyle()  # which changes nothing, but shows the script's names and figures
        self.hides_fillers = settings.hides_fillers

    def _stages_for(self, language: str) -> Stages:
        model, settings, preset, live = self.model_for(language), self.settings, self.preset, PRESETS["live"]
        named = replace(settings, preset=settings.preset or "live")
        # A gate trades a little accuracy for speed, so it stays out of streams that ask for more care. On a
        # GPU it would cost more than it saves.
        is_gated = settings.gate and model.gate and model.device == "cpu" and language in model.language_ids
        is_gated = is_gated and named.preset == "live"
        is_gated = is_gated and preset.confidence <= live.confidence and preset.max_words <= live.max_words
        digest = hashlib.sha256(f"{POLICY_VERSION} {model.digest} {named!r} {preset!r}".encode()).hexdigest()
        return Stages(
            (GatedPolicy if is_gated else Policy)(model, language, settings),
            Typesetter(model, language, settings),
            f"{model.name}/{digest[:6]}",
        )
