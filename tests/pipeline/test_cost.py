"""What a word costs in Python calls, which unlike its time is the same on every machine."""

import sys

import pytest

from support.commands import SAMPLES
from support.messages import config_of, final, partial, timed
from support.speech import bare, prose
from virgule.model.encoder import Encoder
from virgule.pipeline.intake import read_message
from virgule.pipeline.processor import Processor
from virgule.wire import dump_json, hypothesis_to_json, update_to_json

STREAMS, WORDS = 16, 120


def spoken(stream, words):
    """A growing partial and a heartbeat for each word, and a final at every eighth."""
    for at, word in enumerate(words):
        segment = words[at - at % 8 : at + 1]
        yield (final if at % 8 == 7 else partial)(segment, time=word.end, stream=stream)
        yield partial([] if at % 8 == 7 else segment, time=round(word.end + 0.15, 2), stream=stream)


def calls_in(work):
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def restore(config, lines):
    outcomes = Processor(lambda _: config).process([read_message(*line, None) for line in enumerate(lines)])
    assert len([dump_json(update_to_json(update)) for update in outcomes]) >= STREAMS * WORDS


@pytest.mark.parametrize(
    ("model", "settings", "most"),
    [(SAMPLES / "training" / "bundle-1", {}, 130), ("fast", {}, 160), ("fast", {"display": "news"}, 185)],
)
def test_a_word_costs_few_calls(model, settings, most):
    config, text = config_of(Encoder(model, "cpu", 1), **settings), bare(prose(STREAMS + WORDS))
    streams = [spoken(str(n), timed(" ".join(text[n : n + WORDS]), n)) for n in range(STREAMS)]
    lines = [dump_json(hypothesis_to_json(own)) for turn in zip(*streams, strict=True) for own in turn]
    restore(config, lines[: 2 * STREAMS * WORDS])  # so that each spelling has been seen
    assert calls_in(lambda: restore(config, lines)) / (STREAMS * WORDS) < most


def test_a_heartbeat_that_changes_nothing_costs_next_to_nothing():
    processor = Processor(lambda _: config)
    config, words = config_of(Encoder("fast", "cpu", 1)), timed("good evening")
    beats = (dump_json(hypothesis_to_json(partial(words, time=0.6 + n / 1000))) for n in range(501))
    first, *rest = enumerate(beats)
    assert processor.process([read_message(*first, None)])
    assert calls_in(lambda: processor.process([read_message(*line, None) for line in rest])) / len(rest) < 8
