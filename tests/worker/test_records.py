import json

import pytest

from support.commands import SAMPLES
from support.messages import Live, final, partial
from support.models import Script
from virgule import Word, limits
from virgule.core.snapshot import load_state
from virgule.errors import BrokerError
from virgule.kafka.compat import TopicInfo
from virgule.kafka.history import RecordedInput
from virgule.wire import load_json
from virgule.worker.checkpoints import dump_position, dump_stream, load_checkpoints
from virgule.worker.rejections import dump_rejection

MIB = 1 << 20


def test_rejections_are_still_written_as_version_1_was():
    records = [
        RecordedInput(2, 7, b"news", b'{"words": "hello"}', {}),
        RecordedInput(2, 8, None, b"\xff\xfe", {}),
    ]
    samples = [json.loads(line) for line in (SAMPLES / "worker" / "rejected-v1.jsonl").open()]

    for record, sample in zip(records, samples, strict=True):
        assert json.loads(dump_rejection(record, "virgule.hypotheses", sample["reason"])[1]) == sample


def test_a_position_names_its_input_in_a_way_that_version_1_can_ignore():
    stored = b'{"version":1,"offset":2,"input":{"partitions":4,"id":-9000000000000000001}}'
    input = TopicInfo(4, -9_000_000_000_000_000_001)

    assert dump_position(2, input) == stored
    assert load_checkpoints({b"position": stored}).input == input


def test_the_largest_rejection_fits_kafkas_default_limit():
    record = RecordedInput(0, 0, b"\x01" * MIB, b"\x01" * limits.RECORD_BYTES, {})
    assert len(dump_rejection(record, "t" * 249, "\x01\ud800" * MIB)[1]) < MIB - 2000


def test_the_largest_checkpoint_fits_the_state_topic():
    words = [Word(f"{n:04}" + "İ" * 480 + ",") for n in range(2 * limits.PENDING_WORDS)]
    live = Live(Script(), preset="offline", settle_words=240, settle_s=1e9).push(final(words), partial(words))
    state = load_state(load_json(live.session.save()))

    assert len(state.tape.pending) >= 200
    assert len(dump_stream("s" * 256, state)) * limits.PENDING_WORDS / len(state.tape.pending) < 2 * MIB


@pytest.mark.parametrize("value", [b"", b"[]", b"null", b'{"version": "1"}', b'{"version": 1}', b"\xff"])
@pytest.mark.parametrize("key", [b"position", b"source/a", b"stream/a", b"\xff"])
def test_a_damaged_record_is_set_aside(key, value):
    saved = load_checkpoints({key: value, b"source/b": b'{"version": 1, "offset": 3, "memory": {}}'})
    assert (saved.unusable, saved.position, list(saved.sources)) == ([key], None, ["b"])


@pytest.mark.parametrize("value", [b'{"version": 2}', b'{"version": 1, "state": {"version": 99}}'])
def test_a_later_version_is_not_taken_for_damage(value):
    with pytest.raises(BrokerError, match="upgrade this worker"):
        load_checkpoints({b"stream/a": value})
