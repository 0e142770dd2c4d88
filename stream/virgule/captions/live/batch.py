"""Updates as they come from standard input or from Kafka, with the times at which they came."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from virgule import limits
from virgule.errors import InputError
from virgule.messages import Update
from virgule.wire import load_json, update_from_json

TICK_S = 0.05
"""A source gives a batch this often, even an empty one, so that time passes for the outputs."""


class Arrival(NamedTuple):
    """An update that has been read. Its times are Unix times."""

    update: Update
    wall: float | None
    """When it arrived, or None if it is read from a recording."""
    committed_at: float | None = None
    """When it was written, if the source knows. A caption's age and delay are counted from then."""


@dataclass(frozen=True, slots=True)
class UpdateBatch:
    """What a source has read since its last batch, and how the source is doing."""

    arrivals: Sequence[Arrival] = ()
    is_current: bool = False
    """Nothing is waiting behind this batch, so a stream that has no update in it is really silent."""
    positions: Mapping[str, int] | None = None
    """Where to resume after this batch."""
    problem: str | None = None
    """Why the source cannot be read just now. The process is not ready while its batches have one."""
    loss: str | None = None
    """A message saying that updates were lost before they could be read, and what to do about it."""
    is_new_topic: bool = False
    """The topic was made anew, so the names of runs that have been seen may come again."""


def read_update(record: bytes | str) -> Update:
    """An update whose times can be put on a calendar, or `InputError`."""
    update = update_from_json(load_json(record))
    if not 0 <= update.time <= limits.SECONDS or not abs(update.shift) <= 2 * limits.SECONDS:
        raise InputError(f'not an update: its "time" and "shift" must be seconds, up to {limits.SECONDS:g}')
    origin = update.origin
    if origin is not None and not (
        isinstance(origin, datetime) and origin.tzinfo and 300 < origin.year <= 9000
    ):
        raise InputError('not an update: its "origin" must be a time with its zone')
    return update
