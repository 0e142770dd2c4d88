"""One setting's words, delays and CPU time, for streams that a session hears live."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from workload import spoken

from virgule import RestoredWord, Restorer, Settings, Word


@dataclass
class LiveRun:
    settings: Settings
    streams: list[list[RestoredWord]] = field(default_factory=list)
    """Each stream's committed words."""
    delays: list[int] = field(default_factory=list)
    """For each word, how many more had been heard when it was committed."""
    cpu_s: float = 0.0

    @property
    def words(self) -> list[RestoredWord]:
        return [word for stream in self.streams for word in stream]

    def add(self, restorer: Restorer, heard: Sequence[Word]) -> None:
        hypotheses, session = list(spoken("call", heard)), restorer.session(settings=self.settings)
        started = time.process_time()
        updates = [update for hypothesis in hypotheses for update in session.push(hypothesis)]
        self.cpu_s += time.process_time() - started
        self.streams.append([word for update in updates for word in update.committed])
        for update in updates:
            self.delays += reversed(range(len(update.pending), len(update.pending) + len(update.committed)))
