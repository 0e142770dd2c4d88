"""The records of one input partition that have been read and not yet applied. No I/O.

Each source (one recogniser, usually one stream) has its own queue and takes a bounded turn in each
batch, so a flood from one does not hold up the rest. Sources therefore get ahead of each other, and the
*position* is the oldest record that any of them still waits on. After a crash, reading resumes at the
position, and each source skips what its checkpoint covers.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from virgule.formats.live import source_of
from virgule.wire import load_json
from virgule.worker.records import Record

MAX_WAITING_RECORDS = 10_000
MAX_WAITING_BYTES = 32 << 20

TURN_RECORDS = 8
HURRIED_TURN_RECORDS = 128
TURN_BYTES = 64 << 10
BATCH_BYTES = 1 << 20

UNNAMED = ""
"""The queue for records that name no source. All of them are rejected."""


class Turn(NamedTuple):
    source: str
    records: list[Record]
    skip_inference: bool


class Backlog:
    def __init__(self, next_offset: int, applied: Mapping[str, int]) -> None:
        """`applied` has the last offset that each source's checkpoint covers."""
        self.next_offset = next_offset
        """The first record that has not been admitted."""
        self.waiting_records = 0
        self._waiting_bytes = 0
        self._applied = {source: offset for source, offset in applied.items() if offset >= next_offset}
        self._queues: dict[str, deque[Record]] = {}

    @property
    def has_room(self) -> bool:
        return self.waiting_records < MAX_WAITING_RECORDS and self._waiting_bytes < MAX_WAITING_BYTES

    @property
    def position(self) -> int:
        return min((queue[0].offset for queue in self._queues.values()), default=self.next_offset)

    @property
    def waiting_sources(self) -> Collection[str]:
        return self._queues.keys()

    def admit(self, record: Record) -> None:
        """Queue a record. Records must come in order and with none left out; repeats are ignored."""
        if record.offset < self.next_offset:
            return
        self.next_offset = record.offset + 1
        if record.value is None:  # a tombstone says nothing
            return
        try:
            source = source_of(load_json(record.value), record.key_text)
        except Exception:  # it fails again in its turn, and is rejected with the reason
            source = UNNAMED
        if record.offset > self._applied.get(source, -1):
            self._queues.setdefault(source, deque()).append(record)
            self.waiting_records += 1
            self._waiting_bytes += record.size

    def take_turns(self, is_late: Callable[[Record], bool]) -> list[Turn]:
        """One batch. Sources that it has no room for come first in the next."""
        turns, floor = [], self._waiting_bytes - BATCH_BYTES
        for source in list(self._queues):
            if self._waiting_bytes <= floor:
                break
            queue = self._queues.pop(source)
            skip_inference = len(queue) > 1 and is_late(queue[0])
            records = self._take(queue, HURRIED_TURN_RECORDS if skip_inference else TURN_RECORDS)
            turns.append(Turn(source, records, skip_inference))
            if queue:
                self._queues[source] = queue
        return turns

    def _take(self, queue: deque[Record], most: int) -> list[Record]:
        records, size = list[Record](), 0
        while queue and len(records) < most and size < TURN_BYTES:
            records.append(queue.popleft())
            size += records[-1].size
        self.waiting_records -= len(records)
        self._waiting_bytes -= size
        return records
