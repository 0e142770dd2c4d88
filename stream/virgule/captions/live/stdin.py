"""Updates from standard input."""

import logging
import os
import stat
import time
from collections.abc import AsyncGenerator

from virgule.captions.live.batch import TICK_S, Arrival, UpdateBatch, read_update
from virgule.errors import InputError
from virgule.formats.files import Line, read_lines, standard_input
from virgule.pipeline.prefetch import Prefetcher

log = logging.getLogger(__name__)

_BATCH_LINES = 512


class StandardInput:
    """Reads one update a line. A pipe is taken to be live, and a file to be a recording."""

    def __init__(self) -> None:
        self._source = standard_input()
        self.is_live = not stat.S_ISREG(os.fstat(self._source.fileno()).st_mode)
        self.rejected = 0
        """The number of lines that were no updates."""

    async def batches(self) -> AsyncGenerator[UpdateBatch, None]:
        reader = Prefetcher(read_lines(self._source), _BATCH_LINES)
        try:
            async for lines in reader.batches(TICK_S):
                wall = time.time() if self.is_live else None
                arrivals = [arrival for line in lines if (arrival := self._parse(line, wall))]
                yield UpdateBatch(arrivals, is_current=self.is_live and not reader.is_behind)
        except (InputError, OSError) as error:
            self._reject(f"standard input: {error}")

    def _parse(self, line: Line, wall: float | None) -> Arrival | None:
        try:
            return Arrival(read_update(line.text), wall) if line.fault or line.raw.strip() else None
        except InputError as error:
            self._reject(f"line {line.number}: {error}")
            return None

    def _reject(self, reason: str) -> None:
        self.rejected += 1
        log.warning("%s", reason)
