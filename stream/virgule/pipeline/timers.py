"""Wall-clock deadlines: flushing a stream whose input has stopped, and closing one that was abandoned."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from virgule.pipeline.engine import Engine, Job


@dataclass(slots=True)
class _Watch:
    progress: tuple[float, int]
    flush_at: float
    expire_at: float


class Timers:
    """The caller passes the time in, and so decides what counts: time spent on a backlog must not."""

    def __init__(self, engine: Engine, expire_after_s: float = math.inf) -> None:
        self._engine = engine
        self._expire_after_s = expire_after_s
        self._watches: dict[str, _Watch] = {}

    def restart(self, names: Iterable[str], now: float) -> None:
        """Note that these streams have just had input."""
        for name in names:
            stream = self._engine.streams.get(name)
            if stream is None:
                self._watches.pop(name, None)
                continue
            # Heartbeats that move neither the audio clock nor a word must not put the flush off for ever.
            progress = stream.progress
            watch = self._watches.get(name)
            flush_at = now + stream.config.preset.max_wait_s if stream.has_pending else math.inf
            if watch and watch.progress == progress:
                flush_at = watch.flush_at
            self._watches[name] = _Watch(progress, flush_at, now + self._expire_after_s)

    def next_deadline(self) -> float:
        return min((min(it.flush_at, it.expire_at) for it in self._watches.values()), default=math.inf)

    def due(self, now: float, busy: Iterable[str] = ()) -> list[Job]:
        """Jobs for the deadlines that have passed, except those of streams that have input waiting."""
        jobs, waiting = [], set(busy)
        for name, watch in list(self._watches.items()):
            if name in waiting:
                continue
            if watch.expire_at <= now:
                jobs.append(Job(name, cause="expired"))
                del self._watches[name]
            elif watch.flush_at <= now:
                jobs.append(Job(name, cause="idle"))
                watch.flush_at = math.inf
        return jobs
