"""Saved states of every version, which must go on as the stream that saved them would have."""

from dataclasses import replace

import pytest

from support.commands import SAMPLES
from support.messages import Live, config_of, final, run_alone, timed
from support.models import Chaos, Script
from support.revising import Habits, revised_stream
from virgule import text_of
from virgule.core.snapshot import FORMAT_VERSION, load_state, save_state
from virgule.wire import load_json


def sample(version):
    return load_json((SAMPLES / "state" / f"stream-v{version}.json").read_bytes())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_state_resumes_in_the_middle_of_a_partial(version):
    upgraded = load_json(save_state(load_state(sample(version))))
    stream = load_state(upgraded).configure(config_of(Script()))
    [update] = run_alone(stream.apply(final(timed("snow has closed roads across wales", 3), close=True), 9))
    assert text_of(update.committed) == "roads across wales."


def test_the_latest_sample_is_saved_again_as_it_was():
    assert load_json(save_state(load_state(sample(FORMAT_VERSION)))) == sample(FORMAT_VERSION)


@pytest.mark.parametrize(
    "swaps", [{}, {"the": ">>", "of": "?", "well": "(well)"}, {"and": "[and", "in": "uh"}]
)
def test_what_a_stream_caches_and_does_not_save_changes_nothing(swaps):
    style, known = "speech" if "in" in swaps else "full", {}
    unbroken, restored = Live(Chaos(), style=style), Live(Chaos(), style=style)
    for message in filter(None, revised_stream(len(swaps), Habits(), sentences=5)[0]):
        words = [replace(word, word=swaps.get(word.word, word.word)) for word in message.words]
        message = replace(message, words=[known.setdefault(repr(word), word) for word in words])
        for _ in range(1 if message.final else 2):
            unbroken.push(message)
            restored.reload().push(message)

    assert restored.close().updates == unbroken.close().updates
