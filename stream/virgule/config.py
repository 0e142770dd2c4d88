"""The TOML settings file, and which settings hold for which stream."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from virgule.display.style import is_shipped
from virgule.errors import SettingsError, quoted
from virgule.settings import Settings

FORMAT_VERSION = 1

_STREAM_KEYS = ("model", "language", "preset", "style", "format", "glossary", "script", "display", "gate")
_SETTINGS_KEYS = ("language", "preset", "style", "gate")


@dataclass(frozen=True, slots=True)
class Profile:
    """The settings, model, input format, glossary and script that a stream is restored with."""

    settings: Settings = field(default_factory=Settings)
    model: str | None = None
    format: str | None = None
    """The recogniser's format, or `None` to detect it."""
    glossary: Path | None = None
    detects_language: bool = False
    """Whether a whole file's language is told from its words, as `--language auto` asks."""
    script: Path | None = None


@dataclass(frozen=True, slots=True)
class Profiles:
    """The default profile, and those of the streams that the settings file names."""

    default: Profile = Profile()
    by_pattern: Mapping[str, Profile] = field(default_factory=dict)

    def for_stream(self, name: str) -> Profile:
        """The profile of that very name, else of the first pattern that fits, else the default."""
        if name in self.by_pattern:
            return self.by_pattern[name]
        fitting = (profile for pattern, profile in self.by_pattern.items() if fnmatchcase(name, pattern))
        return next(fitting, self.default)

    def all(self) -> Sequence[Profile]:
        return [self.default, *self.by_pattern.values()]


@dataclass(frozen=True, slots=True)
class ConfigFile:
    """A settings file as it was read. The empty one stands for having no file."""

    path: Path = Path()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for the commands' options, and a table of them for any one command."""
    streams: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise SettingsError(f"cannot read {path}: {error.strerror}; check --config") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
        if (version := options.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
            raise SettingsError(f"{path} has format_version {quoted(version)}; upgrade Virgule to read it")
        streams = options.pop("streams", {})
        if not isinstance(streams, dict) or not all(isinstance(table, dict) for table in streams.values()):
            raise SettingsError(
                f'{path}: write each stream\'s settings under a heading such as [streams."news*"]'
            )
        return cls(path, options, streams)

    def profiles(self, default: Profile) -> Profiles:
        return Profiles(default, {pattern: self._profile(pattern, default) for pattern in self.streams})

    def house_style(self, name: str) -> str | Path | None:
        """What a `display` in this file names: a shipped style, a path from the file's folder, or none."""
        return None if not name else name if is_shipped(name) else self.path.parent / name

    def _profile(self, pattern: str, default: Profile) -> Profile:
        table: dict[str, Any] = dict(self.streams[pattern])
        try:
            for key, value in table.items():
                if key not in _STREAM_KEYS:
                    raise SettingsError(f"{quoted(key)} is not one of: {', '.join(_STREAM_KEYS)}")
                if key != "gate" and not isinstance(value, str):
                    raise SettingsError(f"{key} must be a string, not {quoted(value)}")
            own: dict[str, Any] = {key: table.pop(key) for key in _SETTINGS_KEYS if key in table}
            if "display" in table:
                own["display"] = self.house_style(table.pop("display"))
            if "language" in own:
                table["detects_language"] = False
            if "glossary" in table:
                table["glossary"] = self.path.parent / table["glossary"]
            if "script" in table:  # an empty one turns off the default's
                table["script"] = self.path.parent / table["script"] if table["script"] else None
            return replace(default, settings=replace(default.settings, **own), **table)
        except SettingsError as error:
            raise SettingsError(f"{self.path}, streams.{quoted(pattern)}: {error}") from None
