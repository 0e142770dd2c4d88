"""Saved states of every version, which must go on as the stream that saved them would have."""

import pytest

from support.commands import SAMPLES
from support.messages import Live, final, timed
from support.models import Script
from virgule import text_of
from virgule.core.snapshot import FORMAT_VERSION, load_state, save_state
from virgule.core.stream import Stream
from virgule.pipeline.batching import run_alone
from virgule.wire import dump_json, load_json


def sample(version):
    return load_json((SAMPLES / "state" / f"stream-v{version}.json").read_bytes())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_state_resumes_in_the_middle_of_a_partial(version):
    upgraded = load_json(dump_json(save_state(load_state(sample(version)))))
    stream = Stream(load_state(upgraded), Live(Script()).setup)
    [update] = run_alone(stream.apply(final(timed("snow has closed roads across wales", 3), close=True), 9))
    assert text_of(update.committed) == "roads across wales."


def test_the_latest_sample_is_saved_again_as_it_was():
    assert load_json(dump_json(save_state(load_state(sample(FORMAT_VERSION))))) == sample(FORMAT_VERSION)
