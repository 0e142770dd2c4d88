"""Two batches that Kafka accepts and aiokafka 0.14 can never read past, which would stop every worker."""

from collections.abc import Iterator
from typing import Any

from aiokafka import ConsumerRecord
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError

UNREADABLE = b"(unreadable: a header's name, in this record or an earlier one of its batch, is not UTF-8)"


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction can leave a transaction's marker with nothing in it."""
        try:
            return bool(super()._contains_abort_marker(batch))
        except KafkaError:
            return False

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        """A stand-in takes the place of each record that cannot be unpacked, so that it can be rejected."""
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            offset: int = self.next_fetch_offset  # type: ignore[has-type]
            self.next_fetch_offset = offset + 1
            yield ConsumerRecord(*self._tp, offset, 0, 0, None, UNREADABLE, None, -1, len(UNREADABLE), ())


def mend_aiokafka() -> None:
    fetcher.PartitionRecords = _Records
