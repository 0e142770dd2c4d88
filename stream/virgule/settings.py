"""How a stream is restored: its language, styles and glossary, and when its words are committed."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from virgule.display.style import HouseStyle, read_style
from virgule.errors import SettingsError, quoted
from virgule.text.glossary import Glossary
from virgule.text.languages import known_language, primary_language

if TYPE_CHECKING:
    from virgule.script import Script

Style = Literal["full", "basic", "speech"]
PresetName = Literal["live", "careful", "offline"]


@dataclass(frozen=True, slots=True)
class Preset:
    """The limits of a commit policy, which trade delay against accuracy."""

    min_words: int
    """How many words must follow a word, short of a silence, before the model's confidence counts."""
    max_words: int
    max_wait_s: float
    confidence: float
    """How sure the model must be after `min_words`. It eases towards an even chance at `max_words`."""
    step_words: int
    """The model runs once in this many words, and at pauses."""


PRESETS: dict[PresetName, Preset] = {
    "live": Preset(min_words=1, max_words=6, max_wait_s=3.0, confidence=0.85, step_words=2),
    "careful": Preset(min_words=3, max_words=12, max_wait_s=6.0, confidence=0.97, step_words=2),
    "offline": Preset(min_words=32, max_words=240, max_wait_s=math.inf, confidence=0.0, step_words=200),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How a stream or a text is restored. A limit that is left at `None` comes from the preset."""

    language: str = "en"
    """The language of streams that do not name their own."""
    preset: PresetName | None = None
    """When words are committed. By default it is `live` for a session, and `offline` for a whole text."""
    style: Style = "full"
    keep_marks: bool = False
    """Keep the input's marks and capitals, and only fill the gaps."""
    glossary: Glossary = Glossary()
    max_words: int | None = None
    """A word is committed at the latest when this many have followed it."""
    max_wait_s: float | None = None
    """A word is committed at the latest this long after it last changed."""
    confidence: float | None = None
    """How sure the model must be to commit a word before those limits."""
    settle_words: int = 2
    """A word in a partial counts as settled once it has stayed the same for this many more words."""
    settle_s: float = 1.0
    """It also counts as settled once it has stayed the same for this many seconds."""
    display: str | Path | HouseStyle | None = None
    """A house style: the name of a shipped one, such as `news`, or a file. The file is read at once."""
    gate: bool = True
    """Under the preset `live`, let the bundle's gate decide plain words without the encoder."""
    script: "Script | None" = None
    """What the newsroom has typed. Speech that follows it takes its marks, case, names and figures."""
    locale: str = ""
    """`language` as it was given, such as `es-MX`. Its region decides how a house style writes figures."""

    @property
    def house_style(self) -> HouseStyle | None:
        """The house style that `display` named."""
        return self.display if isinstance(self.display, HouseStyle) else None

    @property
    def glossaries(self) -> tuple[Glossary, ...]:
        """The lists of phrases that take no marks inside: the glossary and the house style's replacements."""
        if self.house_style and self.house_style.phrases:
            return self.glossary, self.house_style.phrases
        return (self.glossary,) if self.glossary else ()

    @property
    def hides_fillers(self) -> bool:
        """Whether the model reads the words without their filled pauses."""
        return self.style == "speech" or (self.house_style is not None and self.house_style.fillers == "hide")

    def __post_init__(self) -> None:
        language = known_language(self.language)
        if self.language != language or primary_language(self.locale) != language:
            has_region = "-" in self.language.replace("_", "-")
            object.__setattr__(self, "locale", self.language.strip() if has_region else language)
        object.__setattr__(self, "language", language)
        _check_choice("preset", self.preset or "live", get_args(PresetName))
        _check_choice("style", self.style, get_args(Style))
        if not isinstance(self.glossary, Glossary):
            raise SettingsError(f"glossary must be a Glossary, not {quoted(self.glossary)}")
        if self.script is not None:
            from virgule.script import Script  # it needs NumPy, which a reader of updates does without

            if not isinstance(self.script, Script):
                raise SettingsError(f"script must be a Script, as in Script(text), not {quoted(self.script)}")
        if isinstance(self.display, str | Path):
            object.__setattr__(self, "display", read_style(self.display))
        elif self.display is not None and not self.house_style:
            raise SettingsError(f"display must be a house style's name or file, not {quoted(self.display)}")
        if not isinstance(self.gate, bool):
            raise SettingsError(f"gate must be true or false, not {quoted(self.gate)}")
        _check_range("max_words", self.max_words, 1, 240)
        _check_range("max_wait_s", self.max_wait_s, 0.1, math.inf)
        _check_range("confidence", self.confidence, 0, 1)
        _check_range("settle_words", self.settle_words, 0, 240)
        _check_range("settle_s", self.settle_s, 0, math.inf)


def rule_of(settings: Settings) -> Preset:
    """The settings' preset, with any limits that the settings give in place of its own."""
    given = {name: getattr(settings, name) for name in ("max_words", "max_wait_s", "confidence")}
    overrides = {name: limit for name, limit in given.items() if limit is not None}
    preset = replace(PRESETS[settings.preset or "live"], **overrides)
    return replace(preset, min_words=min(preset.min_words, preset.max_words))


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SettingsError(f"there is no {name} {quoted(value)}; choose from: {', '.join(choices)}")


def _check_range(name: str, value: object, low: float, high: float) -> None:
    if value is not None and not (isinstance(value, int | float) and low <= value <= high):
        raise SettingsError(f"{name} must be from {low:g} to {high:g}, not {quoted(value)}")
