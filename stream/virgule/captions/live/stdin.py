"""Updates from standard input."""

import asyncio
import logging
import os
import stat
import time
from collections.abc import AsyncGenerator, Iterable, Iterator
from itertools import islice

from virgule.captions.corrections import corrected
from virgule.captions.live.batch import TICK_S, Arrival, UpdateBatch, read_update
from virgule.errors import InputError
from virgule.formats.files import Line, read_lines, standard_input
from virgule.messages import Update
from virgule.pipeline.prefetch import Prefetcher

log = logging.getLogger(__name__)

_BATCH_LINES = 512


class StandardInput:
    """Reads one update a line. A pipe is taken to be live, and a file to be a finished recording."""

    def __init__(self) -> None:
        self._source = standard_input()
        self.is_live = not stat.S_ISREG(os.fstat(self._source.fileno()).st_mode)
        self.rejected = 0
        """The number of lines that were no updates."""

    async def batches(self) -> AsyncGenerator[UpdateBatch, None]:
        if self.is_live:
            reader = Prefetcher(self._lines(), _BATCH_LINES)
            async for lines in reader.batches(TICK_S):
                wall = time.time()
                yield UpdateBatch(
                    [Arrival(update, wall) for update in self._updates(lines)], not reader.is_behind
                )
        else:
            updates = corrected(self._updates(self._lines()))
            while arrivals := [Arrival(update, None) for update in islice(updates, _BATCH_LINES)]:
                yield UpdateBatch(arrivals)
                await asyncio.sleep(0)

    def _lines(self) -> Iterator[Line]:
        try:
            yield from read_lines(self._source)
        except (InputError, OSError) as error:
            self._reject(f"standard input: {error}")

    def _updates(self, lines: Iterable[Line]) -> Iterator[Update]:
        for line in lines:
            try:
                if line.fault or line.raw.strip():
                    yield read_update(line.text)
            except InputError as error:
                self._reject(f"line {line.number}: {error}")

    def _reject(self, reason: str) -> None:
        self.rejected += 1
        log.warning("%s", reason)
