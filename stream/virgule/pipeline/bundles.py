"""Which bundle serves each language, and loading each bundle once, when it is first needed."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from virgule.core.model import Model
from virgule.errors import ModelError

AUTO = "auto"

BEST_BUNDLES = {"en": "fast"}
"""The shipped bundle that scores best in each language. docs/accuracy.md has the scores."""

GENERAL_BUNDLE = "accurate"
"""The best bundle for every other language."""

ModelChoice = str | Path | None
"""A shipped bundle's name, a folder or a hub id, or else `auto`, for which `None` stands too."""

_RETRY_S = 30

log = logging.getLogger(__name__)


def bundle_for(choice: ModelChoice, language: str) -> str | Path:
    return BEST_BUNDLES.get(language, GENERAL_BUNDLE) if choice is None or choice == AUTO else choice


class Bundles:
    """The bundles that a process has loaded. Threads may share it, and a load holds up no loaded bundle."""

    def __init__(self, load: Callable[[str | Path], Model]) -> None:
        self.loaded: dict[str | Path, Model] = {}
        self._load = load
        self._lock = threading.Lock()
        self._loaders: dict[str | Path, threading.Thread] = {}
        self._failures: dict[str | Path, tuple[str, float]] = {}
        """Why a load in the background failed, and when to try it again."""

    def model_for(self, choice: ModelChoice, language: str) -> Model:
        """Return the language's model, and load it first if need be."""
        name = bundle_for(choice, language)
        if name not in self.loaded:
            with self._lock:
                if name not in self.loaded:
                    self.loaded[name] = self._load(name)
        return self.loaded[name]

    def is_loaded(self, choice: ModelChoice, language: str) -> bool:
        """Say whether `model_for` would return at once, and if not, start the load in the background.

        It raises `ModelError` if that load has failed. The load is then tried again every half minute.
        """
        name = bundle_for(choice, language)
        if name in self.loaded:
            return True
        reason, retry_at = self._failures.get(name, ("", 0.0))
        if time.monotonic() < retry_at:
            raise ModelError(reason)
        if name not in self._loaders:
            loader = threading.Thread(target=self._try_to_load, args=(name,), name="virgule-loader")
            if self._loaders.setdefault(name, loader) is loader:
                loader.start()
        return False

    def _try_to_load(self, name: str | Path) -> None:
        try:
            model = self.model_for(name, "")
            log.info("loaded the model %s on %s", model.name, model.device)
        except Exception as error:  # the streams of other bundles stay on air
            reason = f"the model {name} cannot be loaded: {error}"
            self._failures[name] = reason, time.monotonic() + _RETRY_S
            log.error("%s", reason)
        finally:
            del self._loaders[name]
