"""Dropping updates that have been seen, even before a restart.

A run's name and `seq` do not tell a repeat: a pipe names a run after a line number, so that tomorrow's
programme has the same name as today's. A true repeat is byte-identical, which tells the two apart.
"""

import hashlib
from dataclasses import dataclass, field

from virgule.messages import Update
from virgule.wire import dump_json, update_to_json

_REMEMBERED_RUNS = 100
_OPENING_UPDATES = 32


@dataclass(slots=True)
class SeenRun:
    """How far one run of a stream has been read."""

    next_seq: int = 0
    opening: list[str] = field(default_factory=list)
    """A digest of each of its first updates."""


class UpdateDeduplicator:
    """Drops one stream's repeated updates. All that must outlive the process is kept in `runs`."""

    def __init__(self, runs: dict[str, SeenRun]) -> None:
        self._runs = runs
        self._echoes: list[Update] = []

    def admit(self, update: Update) -> list[Update]:
        """The update if it is new, led by any that only looked like repeats until it came."""
        seen = self._runs.setdefault(update.run, SeenRun())
        if update.seq >= seen.next_seq:
            self._echoes = []
            return self._noted([update], seen)
        if not 0 <= update.seq < len(seen.opening):
            return []
        self._echoes = [echo for echo in self._echoes if echo.run == update.run and echo.seq < update.seq] + [
            update
        ]
        if fingerprint(update) == seen.opening[update.seq]:
            return []
        del self._runs[update.run]
        updates, self._echoes = self._echoes, []
        return self._noted(updates, self._runs.setdefault(update.run, SeenRun()))

    def _noted(self, updates: list[Update], seen: SeenRun) -> list[Update]:
        for update in updates:
            seen.next_seq = update.seq + 1
            if update.seq == len(seen.opening) < _OPENING_UPDATES:
                seen.opening.append(fingerprint(update))
        if len(self._runs) > _REMEMBERED_RUNS:
            del self._runs[next(iter(self._runs))]
        return updates


def fingerprint(update: Update) -> str:
    """A short digest that is the same for an update and its repeats."""
    return hashlib.blake2b(dump_json(update_to_json(update)), digest_size=8).hexdigest()[:8]
