"""The pipe, where a test must choose the moment that something happens."""

import threading

import pytest

from support.commands import PATIENCE_S
from support.messages import final
from support.models import Script
from virgule import Settings, Word
from virgule.config import Profile, Profiles
from virgule.formats.files import Line
from virgule.pipe import Pipe
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.wire import dump_json, hypothesis_to_json


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_stop_during_a_batch_loses_none_of_the_lines_behind_it(padding):
    scoring, all_read, test_over = (threading.Event() for _ in range(3))
    later = [f"word{number}" for number in range(10)]

    def line(number, words):
        return Line(number, dump_json(hypothesis_to_json(final(words))).decode() + " " * padding)

    def lines():
        yield line(1, "good evening everyone")
        scoring.wait(PATIENCE_S)
        yield from (line(number, [Word(word)]) for number, word in enumerate(later, 2))
        all_read.set()
        test_over.wait(PATIENCE_S)

    class Interrupted(Script):
        def score(self, windows):
            scoring.set()
            all_read.wait(PATIENCE_S)
            pipe.stop()
            return super().score(windows)

    pipe = Pipe(StreamConfigs(Profiles(Profile(Settings())), lambda _: Interrupted()))
    updates = [update for results in pipe.run(lines(), live=True) for update in results]
    test_over.set()

    words = [word.source.word for update in updates for word in update.committed]
    assert words == ["good", "evening", "everyone", *later]
    assert updates[-1].closed
