"""The values in recognisers' messages are read here, however they were saved: numbers, flags and channels."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from virgule.errors import InputError, quoted
from virgule.wire import Json

log = logging.getLogger(__name__)


def number(value: Any) -> float | None:
    """Read a number that may be missing, or be written as a string, even with a decimal comma."""
    if value is None or type(value) is float:
        return value
    try:
        if isinstance(value, str):
            return float(value.replace(",", ".")) if value else None
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{quoted(value)} is not a number")


def seconds(value: Any, per_second: int = 1) -> float | None:
    return None if (count := number(value)) is None else round(count / per_second, 6)


def plus(start: float | None, length: float | None) -> float | None:
    return None if start is None or length is None else round(start + length, 6)


def flag(value: Any) -> bool:
    """Read a true or false, which may be missing or have been saved as a string."""
    if value is None or value is True or value is False:
        return bool(value)
    spelled = str(value).lower()
    if spelled not in ("true", "1", "false", "0", "none"):
        raise InputError(f"{quoted(value)} is neither true nor false")
    return spelled in ("true", "1")


def pick(item: Json, *names: str) -> Any:
    """Return the first of these fields that is there."""
    for name in names:
        if (value := item.get(name)) is not None:
            return value
    return None


def first(alternatives: Sequence[Json] | None) -> Json:
    """Return the best of a result's alternatives, which in silence may have none."""
    return alternatives[0] if alternatives else {}


def reported(error: object) -> InputError:
    """Pass on a recogniser's own error, at more length than `quoted` would, since it tells the remedy."""
    return InputError(f"the recogniser reports {str(error)[:200]!r}")


@lru_cache(maxsize=1024)
def warn_once(stream: str, problem: str) -> None:
    """Say what could not be placed, where to refuse the message would lose its words."""
    log.warning("%s: %s", quoted(stream), problem)


def count_through(items: Sequence[object], last: object) -> int:
    """Count the items that are restated: those up to the latest that equals `last`, if any does."""
    return next((at for at in range(len(items), 0, -1) if items[at - 1] == last), 0)


def channel_stream(stream: str, channel: object, counted_from: int) -> str:
    """Each channel is a stream: `news` for the first, then `news/2`, or `news/guest` if it has a label."""
    if channel is None:
        return stream
    if not str(channel).isdecimal():
        return f"{stream}/{channel}"
    position = int(str(channel)) - counted_from + 1
    return stream if position <= 1 else f"{stream}/{position}"
