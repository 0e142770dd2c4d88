"""A partition's processor, with a dict for the state topic."""

import json
import math
import random

import pytest

from support.commands import SAMPLES
from support.rigged import Rigged
from support.studio import audit, closing, saying, take
from virgule import Reader, limits
from virgule.config import Profiles
from virgule.core import snapshot
from virgule.kafka.history import RecordedInput
from virgule.kafka.topics import CHECKPOINT_BYTES
from virgule.messages import Hypothesis, Word
from virgule.pipeline import processor
from virgule.pipeline.processor import Job
from virgule.pipeline.rounds import finish
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.worker import partition_processor
from virgule.worker.checkpoints import load_checkpoints
from virgule.worker.partition_processor import PartitionLimits, PartitionProcessor
from virgule.worker.quarantine import Quarantine


class FakePartition:
    def __init__(self, max_streams=math.inf, state=(), gated=False):
        self.input, self.updates, self.rejected, self.state = [], [], [], dict(state)
        self.quarantine = Quarantine()
        configs = StreamConfigs(Profiles(), lambda _: Rigged(gated=gated))
        self._limits = PartitionLimits(
            configs, 60, lambda: len(self.processor.processor.streams) < max_streams, lambda _: False
        )
        self.restart()

    def restart(self):
        self.processor = PartitionProcessor(
            "hypotheses", 0, self._limits, load_checkpoints(self.state), self.quarantine
        )

    def send(self, *messages, key=None):
        for message in messages:
            self.input.append(RecordedInput(0, len(self.input), key, json.dumps(message).encode(), {}))
        return self

    def step(self, now=0.0, read=None, write=True, save_all=True):
        backlog = self.processor.backlog
        for record in self.input[backlog.next_offset :][:read]:
            backlog.admit(record)
        batch = self.processor.take_batch(now)
        finish(self.processor.processor.task(batch.jobs))
        self.processor.settle(batch, now)
        if write:
            transaction = self.processor.take_transaction(save_all=save_all)
            self.written = [key for key, _ in transaction.state]
            self.updates += [Reader().read(value) for *_, value in transaction.updates]
            self.rejected += [json.loads(value) for _, value in transaction.rejected]
            self.state = {
                key: value for key, value in (self.state | dict(transaction.state)).items() if value
            }
        return self

    def spoken(self, stream):
        words = (word for update in self.updates if update.stream == stream for word in update.committed)
        return " ".join(word.source.word for word in words)


@pytest.fixture
def channels(monkeypatch):
    """A recogniser's format: `{"say": {CHANNEL: WORD}}` or `{"keep": ANYTHING}`."""
    decode = processor.decode

    def decode_channels(message, source, memory, *rest):
        if isinstance(message, Hypothesis):
            return [message]
        if "keep" in message:
            memory["kept"] = message["keep"]
            return [1 / 0] if message["keep"] == "crash" else []
        if "say" in message:
            return [Hypothesis([Word(word)], stream=f"{source}/{n}") for n, word in message["say"].items()]
        return decode(message, source, memory, *rest)

    monkeypatch.setattr(processor, "decode", decode_channels)


def with_heartbeats(messages):
    """After each hypothesis, the open partial once or twice more, a little later."""
    for at, message in enumerate(messages):
        yield message
        for beat in range(1, 1 + at % 3):
            words = [] if message["final"] else message["words"]
            yield message | {"final": False, "words": words, "time": round(message["time"] + beat / 10, 2)}


def test_a_heartbeat_costs_no_checkpoint_and_a_successor_applies_it_again():
    partition = FakePartition().send(*take("a", 3), *take("b", 3)).step()
    partition.send(take("a", 3)[-1] | {"time": take("a", 3)[-1]["time"] + 0.01}, take("b", 4)[-1])

    assert sorted(partition.step(save_all=False).written) == [b"position", b"source/b", b"stream/b"]
    assert load_checkpoints(partition.state).position == 6
    partition.restart()
    assert sorted(partition.step().written) == [b"position", b"source/a", b"stream/a"]
    assert load_checkpoints(partition.state).position == 8


@pytest.mark.parametrize("gated", [False, True], ids=["ungated", "gated"])
@pytest.mark.parametrize("seed", range(5))
def test_restarts_anywhere_change_nothing_while_streams_overtake_each_other(seed, gated):
    chance, partition = random.Random(seed), FakePartition(gated=gated)
    scripts = [list(with_heartbeats(take(f"s{n}", words, seed=seed))) for n, words in enumerate((120, 30, 6))]
    scripts = [[*script, closing(script[-1]), ["no hypothesis"]] for script in scripts]
    while scripts := [script for script in scripts if script]:
        script, burst = chance.choice(scripts), chance.choice([1, 1, 40])
        partition.send(*script[:burst])
        del script[:burst]

    while partition.state.keys() != {b"position"} or partition.processor.backlog.position < len(
        partition.input
    ):
        partition.step(
            read=chance.choice([1, 2, 3, 10, 200]),
            write=chance.random() < 0.7,
            save_all=chance.random() < 0.1,
        )
        if chance.random() < 0.3:
            partition.restart()
    partition.step()

    undisturbed = FakePartition(gated=gated)
    undisturbed.input = partition.input
    while undisturbed.step().processor.backlog.position < len(partition.input):
        pass
    messages = {record.offset: json.loads(record.value) for record in partition.input}
    for name in ("s0", "s1", "s2"):
        own = {
            at: message
            for at, message in messages.items()
            if isinstance(message, dict) and message["stream"] == name
        }
        updates = [update for update in partition.updates if update.stream == name]
        assert audit(own, updates, Rigged(gated=gated)).is_clean
        assert updates == [update for update in undisturbed.updates if update.stream == name]
        assert [update.seq for update in updates] == list(range(len(updates)))
    assert [rejection["offset"] for rejection in partition.rejected] == [
        at for at, message in messages.items() if "stream" not in message
    ]


def test_a_stream_that_was_refused_leaves_nothing_behind():
    partition = (
        FakePartition(max_streams=1).send(saying("a", "one"), saying("b", "two"), saying("b", "three")).step()
    )

    assert [rejection["offset"] for rejection in partition.rejected] == [1, 2]
    assert partition.state.keys() == {b"position", b"source/a", b"stream/a"}


def test_a_name_can_be_used_again_in_the_batch_that_closes_it():
    partition = FakePartition().send(saying("a", "one", close=True), saying("a", "two")).step()
    partition.restart()
    partition.send(saying("a", "three", close=True)).step()

    assert partition.spoken("a") == "one two three"
    assert list(dict.fromkeys(update.run for update in partition.updates)) == ["0-0", "0-1"]


def test_a_stream_takes_words_from_one_source_at_a_time(channels):
    partition = FakePartition().send({"say": {0: "one", 1: "other"}}, key=b"call").step()
    partition.restart()
    partition.send(saying("call/0", "intruder")).send({"say": {0: "two"}}, key=b"call").step().step(now=61)

    assert (partition.spoken("call/0"), partition.spoken("call/1")) == ("one two", "other")
    assert "'call' already feeds" in partition.rejected[0]["reason"]
    assert partition.state.keys() == {b"position"}


def test_what_a_recogniser_says_before_its_first_word_is_kept_until_it_expires(channels):
    partition = FakePartition().send({"keep": "French"}, key=b"call").step()
    partition.restart()

    assert load_checkpoints(partition.step(now=59).state).sources["call"].memory == {"kept": "French"}
    assert partition.step(now=60).state.keys() == {b"position"}


def test_sources_that_never_speak_are_bounded(channels, monkeypatch):
    monkeypatch.setattr(partition_processor, "MAX_IDLE_SOURCES", 2)
    partition = FakePartition()
    for key in (b"a", b"b", b"c"):
        partition.send({"keep": 1}, key=key).step()

    assert partition.step().state.keys() == {b"position", b"source/b", b"source/c"}


def test_a_record_that_leaves_too_much_unfinished_is_rejected_and_undone(monkeypatch):
    def delta(text):
        return {"type": "conversation.item.input_audio_transcription.delta", "item_id": "a", "delta": text}

    monkeypatch.setattr(limits, "DECODER_BYTES", 1000)
    partition = FakePartition().send(delta("snow"), delta(" and sleet" * 100), key=b"call").step()

    assert ["send a final" in own["reason"] for own in partition.rejected] == [True]
    memory = str(load_checkpoints(partition.state).sources["call"].memory)
    assert ("snow" in memory, "sleet" in memory) == (True, False)


def test_a_record_that_spoils_the_decoder_is_rejected_and_undone(channels):
    partition = FakePartition().send({"keep": "French"}, {"keep": "crash"}, key=b"call").step()

    assert "made Virgule fail" in partition.rejected[0]["reason"]
    assert load_checkpoints(partition.state).sources["call"].memory == {"kept": "French"}


def test_a_stream_that_cannot_be_saved_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(snapshot, "save_state", lambda state: state.no_such_field)
    partition = FakePartition().send(saying("a", "one")).step().send(saying("a", "two", close=True)).step()

    assert partition.spoken("a") == "one two"
    assert "saving the stream 'a' crashed" in caplog.text


@pytest.mark.parametrize(("letters", "is_saved"), [(240, True), (480, False)])
def test_no_checkpoint_is_so_large_that_it_would_stop_the_partition(caplog, letters, is_saved):
    words = " ".join(f"{n:04}{'İ' * letters}," for n in range(900))
    partition = FakePartition().send(saying("a", words, final=False)).step()

    assert (b"stream/a" in partition.state, "too much to be saved" not in caplog.text) == (is_saved, is_saved)
    assert max(map(len, partition.state.values())) < CHECKPOINT_BYTES
    assert partition.send(saying("a", words, close=True)).step().spoken("a") == words


def test_a_stream_that_crashes_even_without_the_model_is_dropped_and_starts_afresh():
    partition = FakePartition().send(saying("a", "one")).step()
    for cause in ("idle", "break"):
        partition.quarantine.note(Job("a", cause=cause), [])
    partition.restart()

    assert partition.step().state.keys() == {b"position"}
    assert partition.send(saying("a", "two", close=True)).step().updates[-1].run == "0-1"


def test_version_1_checkpoints_resume_mid_sentence():
    lines = (SAMPLES / "worker" / "state-v1.jsonl").read_text().splitlines()
    partition = FakePartition(
        state={
            record["key"].encode(): json.dumps(record["value"]).encode() for record in map(json.loads, lines)
        }
    )
    partition.send(
        saying("news", "old"),
        saying("news", "old"),
        saying("news", "here is the news at ten tonight", close=True),
    ).step()

    [update] = partition.updates
    assert (update.run, update.seq) == ("0-0", 2)
    assert update.index + len(update.committed) == len("good evening here is the news at ten tonight".split())
    assert partition.spoken("news").endswith("ten tonight")
    assert partition.state.keys() == {b"position"}
