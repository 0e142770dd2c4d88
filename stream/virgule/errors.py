"""What can go wrong, sorted by who has to fix it. Each message is one line naming cause and remedy."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class VirguleError(Exception):
    """Base of every error that Virgule raises on purpose."""


class InputError(VirguleError, ValueError):
    """A message or file cannot be used. Nothing from it was applied."""


class SettingsError(VirguleError, ValueError):
    """An option has a value that Virgule does not know."""


class ModelError(VirguleError):
    """A bundle is missing or damaged, or the device cannot run it."""


class BrokerError(VirguleError):
    """Kafka cannot be reached, or is not set up as Virgule needs."""


def quoted(value: object) -> str:
    """Show a user's value in a message: short, on one line, with control characters escaped."""
    return reprlib.repr(value)


@contextmanager
def naming_path(path: Path | str) -> Iterator[None]:
    """Put `path` into an `OSError` that has none. A write to a full disk says nothing of where it was."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno:
            error.filename = str(path)
        raise


def describe_os_error(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"
