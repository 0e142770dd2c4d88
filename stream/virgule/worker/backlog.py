"""The records of one input partition that have been read and not yet applied. It does no I/O.

Each source (one recogniser, usually one stream) has its own queue and takes a bounded turn in each
batch, so a flood from one does not hold up the rest. Sources therefore get ahead of each other, and the
*position* is the oldest record that any of them still waits on. After a crash, reading resumes at the
position, and each source skips what its checkpoint covers.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from virgule.kafka.history import RecordedInput
from virgule.pipeline.intake import read_message
from virgule.records import Record

MAX_WAITING_RECORDS = 10_000
MAX_WAITING_BYTES = 8 << 20
"""Records wait parsed, which takes about eight times their bytes."""

TURN_RECORDS, LONGEST_TURN_RECORDS = 8, 64
OVERLOAD_TURN_RECORDS = 128
TURN_BYTES = 64 << 10
BATCH_BYTES = 1 << 20


class Queued(NamedTuple):
    """A record as it came, for a rejection to quote, and as it was parsed to find its source."""

    raw: RecordedInput
    parsed: Record[Any]
    size: int


class Turn(NamedTuple):
    """One source's share of a batch. Records that name no source queue under the empty name."""

    source: str
    records: list[Queued]
    skip_inference: bool


class Backlog:
    """`applied` has the last offset that each source's checkpoint covers."""

    def __init__(self, next_offset: int, applied: Mapping[str, int]) -> None:
        self.next_offset = next_offset
        """The offset of the first record that has not been admitted."""
        self.waiting_records = 0
        self._waiting_bytes = 0
        self._applied = {source: offset for source, offset in applied.items() if offset >= next_offset}
        self._queues = defaultdict[str, deque[Queued]](deque)
        self._paused: set[str] = set()

    @property
    def has_room(self) -> bool:
        return self.waiting_records < MAX_WAITING_RECORDS and self._waiting_bytes < MAX_WAITING_BYTES

    @property
    def has_turns(self) -> bool:
        """Whether there is work to do now. A paused source can wait for the next tick."""
        return len(self._queues) > len(self._paused)

    @property
    def position(self) -> int:
        return min((queue[0].raw.offset for queue in self._queues.values()), default=self.next_offset)

    @property
    def waiting_sources(self) -> Collection[str]:
        return self._queues.keys()

    def sent_at(self, source: str) -> float:
        """The timestamp of a waiting source's oldest record."""
        return self._queues[source][0].raw.sent_at

    def admit(self, raw: RecordedInput) -> None:
        """Queue a record. Records must come in order and with none left out; repeats are ignored."""
        if raw.offset < self.next_offset:
            return
        self.next_offset = raw.offset + 1
        record = read_message(raw.offset, raw.value, raw.key, raw.headers)
        if raw.offset > self._applied.get(record.source, -1):
            self._queues[record.source].append(Queued(raw, record, size := raw.size))
            self.waiting_records += 1
            self._waiting_bytes += size

    def skip_to(self, offset: int) -> None:
        """Pass over what says nothing: tombstones, transactions' markers and aborted records."""
        self.next_offset = max(self.next_offset, offset)

    def take_turns(
        self, is_late: Callable[[RecordedInput], bool], held: Collection[str] = (), most: int = TURN_RECORDS
    ) -> list[Turn]:
        """Take one batch, from all but the `held` sources. Those left out come first in the next."""
        turns, floor = [], self._waiting_bytes - BATCH_BYTES
        self._paused = set(held)
        for source in [source for source in self._queues if source not in self._paused]:
            if self._waiting_bytes <= floor:
                break
            queue = self._queues.pop(source)
            skip_inference = len(queue) > 1 and is_late(queue[0].raw)
            records = self._take(queue, OVERLOAD_TURN_RECORDS if skip_inference else most)
            turns.append(Turn(source, records, skip_inference))
            if queue:
                self._queues[source] = queue
        return turns

    def pause(self, source: str, unused: Sequence[Queued]) -> None:
        """Take back the rest of the turn of a source that is waiting for its bundle to load."""
        self._queues[source].extendleft(reversed(unused))
        self._paused.add(source)
        self.waiting_records += len(unused)
        self._waiting_bytes += sum(record.size for record in unused)

    def _take(self, queue: deque[Queued], most: int) -> list[Queued]:
        records, size = list[Queued](), 0
        while queue and len(records) < most and size < TURN_BYTES:
            records.append(queue.popleft())
            size += records[-1].size
        self.waiting_records -= len(records)
        self._waiting_bytes -= size
        return records
