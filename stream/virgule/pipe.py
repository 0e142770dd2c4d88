"""The pipe: lines in as they come, updates out, for any number of streams."""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import NamedTuple

from virgule.errors import InputError
from virgule.formats.files import Line
from virgule.formats.json_records import parse_record
from virgule.formats.live import Decoder, source_of
from virgule.formats.recordings import Entry
from virgule.messages import Hypothesis, Update
from virgule.pipeline.engine import Engine, Job
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.pipeline.timers import Timers

Item = Line | Entry
"""A JSON record to decode, or what a format of lines has already made of one."""

_BATCH_LINES = 2048
_BATCH_CHARACTERS = 256 * 1024
_TICK_S = 0.25


class Rejection(NamedTuple):
    line: int
    reason: InputError


class Pipe:
    def __init__(
        self, setups: StreamConfigs, default_stream: str = "default", max_streams: float = math.inf
    ) -> None:
        self._setups = setups
        self._default_stream = default_stream
        self._engine: Engine = Engine(setups, lambda: len(self._engine.streams) < max_streams)
        self._decoder = Decoder()
        self._stopping = False

    def stop(self) -> None:
        """End as if the input had, after the lines already waiting. A signal handler may call this."""
        self._stopping = True

    def run(self, lines: Iterable[Item], *, live: bool) -> Iterator[list[Update | Rejection]]:
        """Yield each batch's results in input order. Only a `live` input is ever flushed by wall clock."""
        inbox: Queue[Item | Exception | None] = Queue(_BATCH_LINES)
        threading.Thread(target=_fill, args=(inbox, lines), name="virgule-input", daemon=True).start()
        timers = Timers(self._engine)
        behind_s = 0.0  # time spent on a backlog, during which the timers stand still
        while True:
            wait_s = min(_TICK_S, max(0.01, timers.next_deadline() + behind_s - time.monotonic()))
            is_last = self._stopping  # a stop that comes later leaves one more round, for the lines waiting
            batch, end = _take(inbox, 0, math.inf) if is_last else _take(inbox, wait_s, _BATCH_CHARACTERS)
            taken_at = time.monotonic()
            self._setups.refresh_glossaries()
            results, streams = self._apply(batch)
            if end is not False or is_last:
                yield results + _updates(self._engine.run(self._engine.closing_jobs()))
                if isinstance(end, Exception):
                    raise end
                return
            is_backlog = len(batch) == _BATCH_LINES or sum(map(_size, batch)) > _BATCH_CHARACTERS
            timers.restart(streams, taken_at - behind_s)
            if live and not is_backlog:
                results += _updates(self._engine.run(timers.due(taken_at - behind_s)))
            if results:
                yield results
            behind_s += time.monotonic() - taken_at if is_backlog else 0.0

    def _apply(self, batch: list[Item]) -> tuple[list[Update | Rejection], set[str]]:
        jobs: list[Job] = []
        for item in batch:
            number = item.line if isinstance(item, Entry) else item.number
            try:
                jobs += [Job.of(hypothesis, number) for hypothesis in self._hypotheses(item)]
            except InputError as error:
                jobs.append(Job("", offset=number, error=error))
        self._engine.run([job for job in jobs if not job.error])
        results: list[Update | Rejection] = []
        for job in jobs:
            results += [Rejection(job.offset, job.error)] if job.error else job.updates
        return results, {job.stream for job in jobs}

    def _hypotheses(self, item: Item) -> list[Hypothesis]:
        if isinstance(item, Entry):
            if isinstance(item.content, InputError):
                raise item.content
            return [item.content]
        record = parse_record(item)
        source = source_of(record, self._default_stream)
        return self._decoder.decode(record, source, self._setups.profile_for(source).format)


def _updates(jobs: Iterable[Job]) -> list[Update | Rejection]:
    return [update for job in jobs for update in job.updates]


def _size(item: Item) -> int:
    return len(item.raw) if isinstance(item, Line) else 0


def _fill(inbox: Queue[Item | Exception | None], lines: Iterable[Item]) -> None:
    try:
        for line in lines:
            inbox.put(line)
    except Exception as error:  # raised again where the streams can be closed first
        inbox.put(error)
    else:
        inbox.put(None)


def _take(
    inbox: Queue[Item | Exception | None], wait_s: float, characters: float
) -> tuple[list[Item], Exception | bool]:
    """Wait for a line, then take those behind it. The second result says whether, or why, input ended."""
    batch: list[Item] = []
    size = 0
    with suppress(Empty):
        item = inbox.get(timeout=wait_s)
        while isinstance(item, Line | Entry):
            batch.append(item)
            size += _size(item)
            if len(batch) == _BATCH_LINES or size > characters:
                return batch, False
            item = inbox.get_nowait()
        return batch, item or True
    return batch, False
