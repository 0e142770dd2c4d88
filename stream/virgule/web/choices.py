"""A request's query, as settings. It can name only what is shipped or in the settings file, never a path."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, get_args

from virgule.archive.writing import SUFFIXES
from virgule.config import Profile, Profiles
from virgule.core.config import StreamConfig
from virgule.core.model import Model
from virgule.display.style import SHIPPED
from virgule.errors import SettingsError, quoted
from virgule.formats.registry import check_format
from virgule.model.bundle import shipped_bundles
from virgule.pipeline.bundles import AUTO
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.settings import PresetName, Settings, Style
from virgule.text.languages import CONVENTIONS

_KEYS = ("language", "style", "preset", "from", "to", "display", "glossary", "script", "model")


class Chosen(NamedTuple):
    """What a request is restored with. Each stream's table in the settings file holds under the query."""

    profiles: Profiles
    config_for: Callable[[str], StreamConfig]


class Choices:
    """What requests may choose from. Whole files get their models through `for_files`."""

    def __init__(self, configs: StreamConfigs, for_files: Callable[[Model], Model]) -> None:
        self._configs = configs
        self._for_files: Callable[..., Model] = lru_cache(None)(for_files)
        self._config = lru_cache(maxsize=256)(self._build)
        profiles = configs.profiles.all()
        self._named: dict[str, dict[str, Any]] = {
            "display": {name: name for name in SHIPPED},
            "glossary": {},
            "script": {},
            "model": {name: name for name in (AUTO, *shipped_bundles())},
        }
        """A file's name stands for a profile that has the file, and so follows its edits."""
        styles = ((profile.settings.house_style, profile) for profile in profiles)
        self._offer("display", ((style.path, profile) for style, profile in styles if style))
        self._offer("glossary", ((profile.glossary, profile) for profile in profiles))
        self._offer("script", ((profile.script, profile) for profile in profiles))
        models = (profile.model for profile in profiles if profile.model not in self._named["model"])
        self._offer("model", ((model, model) for model in models))

    def listed(self) -> dict[str, list[str]]:
        """The values that each key of the query may take. Other languages pass through unchanged."""
        fixed = {
            "language": CONVENTIONS,
            "style": get_args(Style),
            "preset": get_args(PresetName),
            "to": SUFFIXES,
        }
        return {key: list(values) for key, values in (fixed | self._named).items()}

    def choose(self, query: Mapping[str, str], *, live: bool) -> Chosen:
        """Raise `SettingsError`, with the command's own message, for a query that cannot be followed."""
        for key in query:
            _check_choice("query parameter", key, (*_KEYS, "stream") if live else _KEYS)
        if live and query.get("to", "updates") != "updates":
            raise SettingsError(
                "a socket sends updates; for another output, post the recording to /v1/restore"
            )
        if format := query.get("from"):
            check_format(format, live=live)
        plain: dict[str, Any] = {key: query[key] for key in ("language", "style", "preset") if query.get(key)}
        if detects_language := plain.get("language", "").lower() == "auto":
            if live:
                raise SettingsError("the language auto is for /v1/restore; here, name the language")
            del plain["language"]
        named = {key: self._look_up(key, query[key]) for key in self._named if key in query}
        model = named.pop("model", None)

        def adapted(profile: Profile) -> Profile:
            return replace(
                profile,
                settings=replace(profile.settings, **plain),
                model=model or profile.model,
                format=format or profile.format,
                detects_language=detects_language,
            )

        def config_for(stream: str) -> StreamConfig:
            own = self._configs.of_profile
            changes = (
                (key, own(it) if isinstance(it, Profile) else it) for key, it in (plain | named).items()
            )
            return self._config(self._configs(stream), profiles.for_stream(stream).model, live, *changes)

        base = self._configs.profiles
        profiles = Profiles(adapted(base.default), {key: adapted(it) for key, it in base.by_pattern.items()})
        return Chosen(profiles, config_for)

    def _build(
        self, base: StreamConfig, model: str | None, live: bool, *changes: tuple[str, Any]
    ) -> StreamConfig:
        """A change's value may be a config, to take that setting from."""

        def model_for(language: str) -> Model:
            loaded = self._configs.bundles.model_for(model, language)
            return loaded if live else self._for_files(loaded)

        values = {
            key: getattr(it.settings, key) if isinstance(it, StreamConfig) else it for key, it in changes
        }
        values.setdefault("preset", base.settings.preset or ("live" if live else "offline"))
        return StreamConfig(model_for, replace(base.settings, **values))

    def _look_up(self, key: str, name: str) -> Any:
        """An empty name turns off what the service would use."""
        if not name:
            return getattr(Settings(), key, None)
        _check_choice(key, name, self._named[key])
        return self._named[key][name]

    def _offer(self, key: str, files: Iterable[tuple[Path | str | None, object]]) -> None:
        """Name each file by its stem, with a number after it if that is taken."""
        for path, value in {Path(path): value for path, value in files if path}.items():
            stem = path.name if key == "model" else path.absolute().stem
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            self._named[key][next(name for name in names if name not in self._named[key])] = value


def _check_choice(kind: str, name: str, choices: Iterable[str]) -> None:
    if name not in choices:
        remedy = f"choose from: {', '.join(choices)}" if choices else "the service's settings name none"
        raise SettingsError(f"there is no {kind} {quoted(name)}; {remedy}")
