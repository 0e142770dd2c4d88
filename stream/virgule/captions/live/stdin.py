"""Updates from standard input."""

import asyncio
import logging
import os
import stat
import threading
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from queue import Empty, Queue

from virgule.captions.live.batch import TICK_S, Arrival, UpdateBatch, read_update
from virgule.errors import InputError
from virgule.formats.files import Line, read_lines, standard_input

log = logging.getLogger(__name__)

_BATCH_LINES = 512
_END = EOFError()


class StandardInput:
    def __init__(self) -> None:
        self._source = standard_input()
        self._inbox: Queue[Line | Exception] = Queue(2 * _BATCH_LINES)
        self.is_live = not stat.S_ISREG(os.fstat(self._source.fileno()).st_mode)
        self.rejected = 0

    async def batches(self) -> AsyncGenerator[UpdateBatch, None]:
        threading.Thread(target=self._fill, name="virgule-input", daemon=True).start()
        while True:
            items = await asyncio.to_thread(self._take)
            wall = time.time() if self.is_live else None
            arrivals = [
                arrival for it in items if isinstance(it, Line) and (arrival := self._parse(it, wall))
            ]
            yield UpdateBatch(arrivals, is_current=self.is_live and len(items) < _BATCH_LINES)
            if items and isinstance(end := items[-1], Exception):
                if end is not _END:
                    self._reject(f"standard input: {end}")
                return

    def _parse(self, line: Line, wall: float | None) -> Arrival | None:
        try:
            return Arrival(read_update(line.text), wall) if line.raw.strip() else None
        except InputError as error:
            self._reject(f"line {line.number}: {error}")
            return None

    def _reject(self, reason: str) -> None:
        self.rejected += 1
        log.warning("%s", reason)

    def _fill(self) -> None:
        try:
            for line in read_lines(self._source):
                self._inbox.put(line)
        except (InputError, OSError) as error:
            self._inbox.put(error)
        else:
            self._inbox.put(_END)

    def _take(self) -> list[Line | Exception]:
        items = []
        with suppress(Empty):
            items.append(self._inbox.get(timeout=TICK_S))
            while len(items) < _BATCH_LINES:
                items.append(self._inbox.get_nowait())
        return items
