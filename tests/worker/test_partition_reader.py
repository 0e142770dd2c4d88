"""The bounds on what a partition holds, the turns that its sources take, and its timers' clock."""

import pytest
from aiokafka import ConsumerRecord, TopicPartition

from virgule.kafka.history import RecordedInput
from virgule.worker import backlog as bounds
from virgule.worker.backlog import Backlog
from virgule.worker.partition_reader import PartitionReader, Watermark


def record(offset, source="a", size=2):
    return RecordedInput(0, offset, source.encode(), b"{}".ljust(size), {})


@pytest.mark.parametrize(
    ("size", "held"), [(2, bounds.MAX_WAITING_RECORDS), (bounds.MAX_WAITING_BYTES // 8, 8)]
)
def test_deliveries_past_the_bound_are_left_in_kafka_and_count_as_lag(size, held):
    backlog = Backlog(0, {})
    reader = PartitionReader(TopicPartition("hypotheses", 0), backlog, None, lambda: None)
    value = b"{}".ljust(size)
    reader.deliver([ConsumerRecord("", 0, n, 0, 0, b"a", value, None, 1, size, ()) for n in range(held + 5)])

    assert (backlog.waiting_records, backlog.next_offset, reader.lag) == (held, held, held + 5)


def test_a_turn_is_bounded_in_records_and_bytes_and_the_position_waits_for_the_slowest():
    backlog = Backlog(0, {})
    for offset, (source, size) in enumerate([("many", 2)] * 500 + [("large", 40_000)] * 5 + [("quiet", 2)]):
        backlog.admit(record(offset, source, size))

    calm, overloaded = (
        [len(turn.records) for turn in backlog.take_turns(lambda _, late=late: late)] for late in (0, 1)
    )

    assert calm == [bounds.TURN_RECORDS, 2, 1]
    assert overloaded == [bounds.OVERLOAD_TURN_RECORDS, 2]
    assert backlog.position == calm[0] + overloaded[0]


def test_sources_that_a_batch_has_no_room_for_come_first_in_the_next():
    backlog = Backlog(0, {})
    for offset, source in enumerate("aabb"):
        backlog.admit(record(offset, source, bounds.BATCH_BYTES))

    assert [turn.source for _ in range(4) for turn in backlog.take_turns(lambda _: False)] == list("abab")


def test_the_clock_waits_until_the_backlog_has_been_read():
    watermark = Watermark(started=100)
    for second in range(101, 111):
        watermark.observe_end(end=500, at=second)
        watermark.observe_progress(next_offset=499)
    assert watermark.read_until < 0

    watermark.observe_progress(next_offset=500)
    assert (watermark.read_until, watermark.now) == (1, 10)


def test_the_clock_skips_a_freeze_or_an_outage():
    watermark = Watermark(started=100)
    watermark.observe_end(end=0, at=700)
    watermark.observe_progress(next_offset=0)

    assert watermark.read_until == 1
