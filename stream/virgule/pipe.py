"""The pipe: lines in as they come, and updates out, for any number of streams."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence

from virgule.formats.files import Line
from virgule.pipeline.intake import read_line
from virgule.pipeline.prefetch import Prefetcher
from virgule.pipeline.processor import Outcome, Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import DecodedRecord

_BATCH_BLOCKS = 2048
_BATCH_CHARACTERS = 1 << 20
_MOST_HELD_RECORDS = 10_000
"""With more than this waiting for a bundle to load, reading pauses."""
_TICK_S = 0.25
_SHORTEST_WAIT_S = 0.01

Block = Sequence[Line | DecodedRecord]
"""JSON lines that arrived together, or records that are already decoded."""


class Pipe:
    """Drives a processor from a blocking source."""

    def __init__(
        self,
        configs: StreamConfigs,
        default_stream: str = "default",
        max_streams: float = math.inf,
        expire_after_s: float = math.inf,
    ) -> None:
        self._configs = configs
        self._default_stream = default_stream
        self._max_streams, self._expire_after_s = max_streams, expire_after_s
        self._stopping = False

    def stop(self) -> None:
        """End as if the input had, after the lines already read. A signal handler may call this."""
        self._stopping = True

    def run(self, blocks: Iterable[Block], *, live: bool) -> Iterator[list[Outcome]]:
        """Yield the outcomes of each batch. Only a `live` input is ever flushed by the wall clock."""
        configs = self._configs
        processor: Processor = Processor(
            configs,
            configs.format_for,
            configs.is_loaded if live else None,
            has_room=lambda: len(processor.streams) < self._max_streams,
            expire_after_s=self._expire_after_s,
        )
        reader = Prefetcher(blocks, _BATCH_BLOCKS, _size, _BATCH_CHARACTERS)
        behind_s = 0.0  # the time spent on a backlog, during which the timers stand still
        is_over = False
        while not is_over or processor.held_records:
            if is_over or processor.held_records > _MOST_HELD_RECORDS:
                time.sleep(_SHORTEST_WAIT_S)
                batch = []
            else:
                is_over = self._stopping  # a later stop leaves one more round, for the lines already read
                wait_s = max(_SHORTEST_WAIT_S, processor.next_deadline + behind_s - time.monotonic())
                batch = reader.take(0 if is_over else min(wait_s, _TICK_S))
                is_over |= reader.ended
            started = time.monotonic()
            configs.refresh_files()
            records = [
                read_line(item, self._default_stream) if isinstance(item, Line) else item
                for block in batch
                for item in block
            ]
            outcomes = processor.process(records, started - behind_s)
            if live and not is_over and not reader.is_behind:
                outcomes += processor.run(processor.overdue(started - behind_s))
            if outcomes:
                yield outcomes
            behind_s += time.monotonic() - started if reader.is_behind else 0.0
        yield processor.run(processor.closing())
        if reader.error:
            raise reader.error


def _size(block: Block) -> int:
    return sum([len(item.raw) for item in block if isinstance(item, Line)])
