"""Each stream's setup: the models loaded once, and the glossaries kept up with their files."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from virgule.config import Profile, Profiles
from virgule.core.config import Model, StreamConfig
from virgule.errors import InputError
from virgule.formats.glossary import read_glossary

log = logging.getLogger(__name__)


class StreamConfigs:
    def __init__(self, profiles: Profiles, load_model: Callable[[str | None], Model]) -> None:
        """Load everything that any profile names, so that a slip shows at the start and not on air."""
        self.profile_for = lru_cache(maxsize=1 << 14)(profiles.for_stream)
        self._profiles = profiles
        paths = {profile.glossary for profile in profiles.all() if profile.glossary}
        self._stamps = {path: _stamp(path) for path in paths}
        self._glossaries = {path: read_glossary(path) for path in paths}
        self.models = {name: load_model(name) for name in dict.fromkeys(it.model for it in profiles.all())}
        self._setups = self._build()

    def __call__(self, stream: str) -> StreamConfig:
        return self._setups[id(self.profile_for(stream))]

    def refresh_glossaries(self) -> int:
        """Take up edited glossaries. A broken one is reported once and its old list stays; count those."""
        broken = 0
        for path, stamp in self._stamps.items():
            if (latest := _stamp(path)) == stamp:
                continue
            self._stamps[path] = latest
            try:
                self._glossaries[path] = read_glossary(path)
            except (InputError, OSError) as error:
                log.error("the old glossary stays in use: %s", error)
                broken += 1
            else:
                log.info("read %d entries from %s", len(self._glossaries[path]), path)
                self._setups = self._build()
        return broken

    def _build(self) -> dict[int, StreamConfig]:
        return {id(profile): self._setup(profile) for profile in self._profiles.all()}

    def _setup(self, profile: Profile) -> StreamConfig:
        settings = profile.settings
        if profile.glossary:
            settings = replace(settings, glossary=self._glossaries[profile.glossary])
        return StreamConfig(self.models[profile.model], settings)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size
