"""The pipe, where a test must choose the moment that something happens."""

import threading

import pytest

from support.commands import PATIENCE_S
from support.messages import committed_text, final
from support.models import Script
from virgule import Settings, Word
from virgule.config import Profile, Profiles
from virgule.formats.files import Line
from virgule.pipe import Pipe
from virgule.pipeline.prefetch import Prefetcher
from virgule.pipeline.processor import Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Record
from virgule.wire import dump_json, hypothesis_to_json


@pytest.mark.parametrize("padding", [0, 100_000])
def test_a_stop_during_a_batch_loses_none_of_the_lines_behind_it(padding):
    scoring, all_read, test_over = (threading.Event() for _ in range(3))
    later = [f"word{number}" for number in range(10)]

    def line(number, words):
        return [Line(number, dump_json(hypothesis_to_json(final(words))).decode() + " " * padding)]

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


def test_an_edited_house_style_is_taken_up_on_air_and_a_broken_one_is_not(tmp_path, caplog):
    style = tmp_path / "house.toml"
    style.write_text('format_version = 1\n[replacements]\nsnow = "sleet"\n')
    configs = StreamConfigs(Profiles(Profile(Settings(display=style))), lambda _: Script())
    processor = Processor(configs)

    def shown_after_writing(text):
        if text:
            style.write_text(text)
        broken = configs.refresh_files()
        return broken, committed_text(processor.process([Record(0, final("more snow", break_=True))]))

    assert shown_after_writing("") == (0, "More sleet.")
    assert shown_after_writing('format_version = 1\n[replacements]\nsnow = "hail"\n') == (0, "More hail.")
    assert shown_after_writing("figures = ") == (1, "More hail.")
    assert shown_after_writing("") == (0, "More hail.")
    assert caplog.text.count("the old house style stays in use") == 1


def test_the_reader_keeps_only_one_batch_ahead_and_hands_on_its_sources_error():
    def source():
        for number in range(25):
            read.append(number)
            yield number
        raise OSError("the cable is out")

    read, taken = [], []
    reader = Prefetcher(source(), batch_items=100, size=lambda _: 1, batch_size=10)
    while not reader.ended:
        taken += reader.take(PATIENCE_S)
        assert len(read) <= len(taken) + 10

    assert (taken, str(reader.error)) == (list(range(25)), "the cable is out")


def test_a_live_pipe_closes_an_abandoned_stream_and_so_has_room_for_another():
    expired, updates = threading.Event(), []

    def blocks():
        yield [Record(1, final("good evening", stream="old"))]
        expired.wait(PATIENCE_S)
        yield [Record(2, final("good morning", stream="new"))]

    configs = StreamConfigs(Profiles(Profile(Settings())), lambda _: Script())
    for outcomes in Pipe(configs, max_streams=1, expire_after_s=0.05).run(blocks(), live=True):
        updates += outcomes
        if updates and updates[-1].closed:
            expired.set()

    assert next((update.stream, update.cause) for update in updates if update.closed) == ("old", "expired")
    assert committed_text(updates) == "Good evening. Good morning."
