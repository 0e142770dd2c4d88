"""Punctuation and capitals for speech recognisers' words, in text that never changes once committed.

The names in `__all__` are the whole public interface, and docs/library.md describes them. The modules
inside the package may change from one release to the next.
"""

from typing import TYPE_CHECKING

from virgule.errors import InputError, ModelError, SettingsError, VirguleError
from virgule.messages import Correction, Hypothesis, RestoredWord, Update, Word, text_of
from virgule.reader import Reader, RunningText
from virgule.settings import Settings
from virgule.text.glossary import Glossary

if TYPE_CHECKING:
    from virgule.api import Restorer, Session
    from virgule.script import Script

__all__ = [
    "Correction",
    "Glossary",
    "Hypothesis",
    "InputError",
    "ModelError",
    "Reader",
    "RestoredWord",
    "Restorer",
    "RunningText",
    "Script",
    "Session",
    "Settings",
    "SettingsError",
    "Update",
    "VirguleError",
    "Word",
    "text_of",
]


def __getattr__(name: str) -> type:
    """The model's libraries load on first use, so that `--help` and a reader of updates start fast."""
    if name == "Script":
        from virgule.script import Script

        return Script
    if name not in ("Restorer", "Session"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from virgule import api

    return api.Restorer if name == "Restorer" else api.Session
