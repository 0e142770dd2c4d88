"""Each stream's settings and models, with glossaries, house styles and scripts kept up with their files."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from virgule.config import Profile, Profiles
from virgule.core.config import StreamConfig
from virgule.core.model import Model
from virgule.display.style import read_style
from virgule.errors import VirguleError
from virgule.formats.glossary import read_glossary
from virgule.formats.script import ScriptFiles
from virgule.pipeline.bundles import Bundles

log = logging.getLogger(__name__)


class StreamConfigs:
    """Call it with a stream's name to get that stream's config.

    Each profile's files, and the bundle for its own language, are loaded at once, so that a slip shows at
    the start and not on air. `bundles` may be a function that loads a bundle by its name.
    """

    def __init__(self, profiles: Profiles, bundles: Bundles | Callable[[str | Path], Model]) -> None:
        self.profiles = profiles
        self.bundles = bundles if isinstance(bundles, Bundles) else Bundles(bundles)
        self._profile_for = lru_cache(maxsize=1 << 14)(profiles.for_stream)
        styles = [style for profile in profiles.all() if (style := profile.settings.house_style)]
        glossaries = {profile.glossary for profile in profiles.all() if profile.glossary}
        self._styles = {style.path: style for style in styles if style.path}
        self._stamps = {path: _stamp(path) for path in (*glossaries, *self._styles)}
        self._glossaries = {path: read_glossary(path) for path in glossaries}
        scripts = {profile.script for profile in profiles.all() if profile.script}
        self._script_files = {path: ScriptFiles(path) for path in scripts}
        self._scripts = {path: files.script for path, files in self._script_files.items()}
        self._configs = self._build()
        for profile in profiles.all():
            self.bundles.model_for(profile.model, profile.settings.language)

    def __call__(self, stream: str) -> StreamConfig:
        return self._configs[id(self._profile_for(stream))]

    @property
    def models(self) -> dict[str | Path, Model]:
        """The models that have been loaded so far, by the names of their bundles."""
        return dict(self.bundles.loaded)

    def format_for(self, source: str) -> str | None:
        return self._profile_for(source).format

    def is_loaded(self, stream: str, language: str) -> bool:
        return self.bundles.is_loaded(self._profile_for(stream).model, language)

    def of_profile(self, profile: Profile) -> StreamConfig:
        return self._configs[id(profile)]

    def refresh_files(self) -> int:
        """Take up edited glossaries, house styles and scripts, and return how many of them were broken.

        A broken file is reported once, and what it held before stays in use.
        """
        broken = 0
        for path, stamp in self._stamps.items():
            if (latest := _stamp(path)) == stamp:
                continue
            self._stamps[path] = latest
            try:
                if path in self._styles:
                    self._styles[path] = read_style(path)
                    log.info("read the house style %s", path)
                else:
                    self._glossaries[path] = read_glossary(path)
                    log.info("read %d entries from %s", len(self._glossaries[path]), path)
            except (VirguleError, OSError) as error:
                kind = "house style" if path in self._styles else "glossary"
                log.error("the old %s stays in use: %s", kind, error)
                broken += 1
            else:
                self._configs = self._build()
        for path, files in self._script_files.items():
            for fault in files.poll():
                log.error("the script keeps its last good text: %s", fault)
                broken += 1
            if (script := files.script) is not self._scripts[path]:
                log.info("read %d words from %s", len(script), path)
                self._scripts[path] = script
                self._configs = self._build()
        return broken

    def _build(self) -> dict[int, StreamConfig]:
        return {id(profile): self._config(profile) for profile in self.profiles.all()}

    def _config(self, profile: Profile) -> StreamConfig:
        settings = profile.settings
        if profile.glossary:
            settings = replace(settings, glossary=self._glossaries[profile.glossary])
        if profile.script:
            settings = replace(settings, script=self._scripts[profile.script])
        if (style := settings.house_style) and style.path:
            settings = replace(settings, display=self._styles[style.path])
        return StreamConfig(partial(self.bundles.model_for, profile.model), settings)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size
