"""`--model auto`: a bundle for each language, loaded when first needed, holding up no other stream."""

import json
import threading

import pytest

from support.commands import PATIENCE_S, json_lines, virgule, wait_until
from support.messages import committed_text, final
from support.models import Script
from support.studio import saying
from virgule import ModelError, Reader, Restorer, Settings, Update, api
from virgule.config import Profile, Profiles
from virgule.kafka.history import RecordedInput
from virgule.pipe import Pipe
from virgule.pipeline import bundles
from virgule.pipeline.processor import Processor
from virgule.pipeline.rounds import finish
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Record
from virgule.worker.checkpoints import load_checkpoints
from virgule.worker.partition_processor import PartitionLimits, PartitionProcessor
from virgule.worker.quarantine import Quarantine


class Shelf:
    """Loads scripted models by name. `accurate` waits until it is let through, and may be damaged."""

    def __init__(self):
        self.asked, self.let_through, self.is_damaged = [], threading.Event(), False

    def __call__(self, name, *_):
        self.asked.append(name)
        if name == "accurate":
            self.let_through.wait(PATIENCE_S)
            if self.is_damaged:
                raise ModelError("its checksum is wrong")
        model = Script()
        model.name = name
        return model


@pytest.fixture
def shelf():
    shelf = Shelf()
    yield shelf
    shelf.let_through.set()


def said(offset, stream, text, **fields):
    return Record(offset, final(text, stream=stream, **fields))


def bundles_used(updates):
    return [(update.config.split("/")[0], committed_text([update])) for update in updates if update.committed]


def test_each_language_gets_its_bundle_and_none_is_loaded_before_it_is_needed(shelf, monkeypatch):
    monkeypatch.setattr(api, "Encoder", shelf)
    shelf.let_through.set()
    restorer = Restorer()
    session = restorer.session()
    updates = session.push(final("good evening"))
    assert {"en", "fr"} <= set(restorer.languages)
    assert shelf.asked == ["fast"]

    updates += session.push(final("bonsoir", language="fr"))
    updates += session.push(final("goodbye", language="en", close=True))

    assert shelf.asked == ["fast", "accurate"]
    assert {update.language: update.config.split("/")[0] for update in updates} == {
        "en": "fast",
        "fr": "accurate",
    }


@pytest.mark.parametrize(("model", "loaded"), [("auto", "accurate"), ("fast", "fast"), ("./own", "./own")])
def test_a_named_bundle_serves_every_language(shelf, model, loaded):
    shelf.let_through.set()
    StreamConfigs(Profiles(Profile(Settings(language="fr"), model)), shelf)
    assert shelf.asked == [loaded]


def test_the_pipe_serves_other_streams_during_a_load_and_the_wait_changes_no_text(shelf):
    records = [
        said(1, "mixed", "good evening"),
        said(2, "mixed", "bonsoir à tous", language="fr"),
        said(3, "mixed", "and back", language="en"),
        said(4, "english", "not held up", close=True),
    ]
    configs, updates = StreamConfigs(Profiles(), shelf), []
    for outcomes in Pipe(configs).run([records], live=True):
        updates += outcomes
        if any(update.closed for update in outcomes) and not shelf.let_through.is_set():
            assert [update.stream for update in updates if update.offset > 1] == ["english"]
            shelf.let_through.set()

    unhurried = [update for outcomes in Pipe(configs).run([records], live=False) for update in outcomes]
    assert sorted(updates, key=repr) == sorted(unhurried, key=repr)
    assert shelf.asked == ["fast", "accurate"]


def test_a_partition_serves_other_streams_during_a_load_and_its_position_waits(shelf):
    rules = PartitionLimits(StreamConfigs(Profiles(), shelf), 60, lambda: True, lambda _: False)
    partition = PartitionProcessor("hypotheses", 0, rules, load_checkpoints({}), Quarantine())
    messages = [
        saying("mixed", "good evening"),
        saying("mixed", "bonsoir", language="fr", close=True),
        saying("english", "not held up", close=True),
    ]
    for offset, message in enumerate(messages):
        partition.backlog.admit(RecordedInput(0, offset, None, json.dumps(message).encode(), {}))

    def closed_streams():
        batch = partition.take_batch(read_until=30)
        finish(partition.processor.task(batch.jobs))
        updates = partition.settle(batch, 0)
        assert "idle" not in {update.cause for update in updates}
        return [update.stream for update in updates if update.closed]

    assert (closed_streams(), closed_streams()) == (["english"], [])
    assert (partition.backlog.position, partition.backlog.has_turns) == (1, False)
    shelf.let_through.set()
    assert wait_until(closed_streams, "the load") == ["mixed"]
    assert partition.backlog.position == 3


def test_a_bundle_that_fails_on_air_costs_only_its_own_records_and_is_tried_again(shelf, monkeypatch):
    shelf.is_damaged = True
    shelf.let_through.set()
    monkeypatch.setattr(bundles, "_RETRY_S", 0.5)
    configs = StreamConfigs(Profiles(), shelf)
    processor = Processor(configs, configs.format_for, configs.is_loaded)

    def outcomes_of(record):
        return processor.process([record]) or wait_until(lambda: processor.process([]), "the load")

    [rejection] = outcomes_of(said(1, "a", "bonsoir", language="fr", close=True))
    assert rejection.reason == "the model accurate cannot be loaded: its checksum is wrong"
    assert bundles_used(outcomes_of(said(2, "b", "hello", close=True))) == [("fast", "Hello.")]
    shelf.is_damaged = False
    french = said(3, "a", "bonsoir", language="fr", close=True)
    wait_until(lambda: isinstance(outcomes_of(french)[0], Update), "the second load")


def test_a_bundle_that_fails_off_air_is_an_error(shelf, monkeypatch):
    monkeypatch.setattr(api, "Encoder", shelf)
    shelf.is_damaged = True
    shelf.let_through.set()
    with pytest.raises(ModelError, match="checksum"):
        Restorer().restore("bonsoir", Settings(language="fr"))


@pytest.mark.slow
def test_a_stream_goes_from_english_to_spanish_and_back_through_kafka_across_a_restart(deployment):
    options = ("--max-wait", 3600)
    before = [
        saying("tv", "good evening we go now to our reporter in madrid", language="en"),
        saying("tv", "bonsoir à tous nous sommes à paris ce soir", language="fr"),
        saying("tv", "buenas tardes el gobierno se reúne hoy", language="es"),
    ]
    after = [
        saying("tv", "en madrid para hablar de la sequía"),
        saying("tv", "thank you for that report", language="en", close=True),
    ]
    deployment.create_topics()
    deployment.send(*before)
    worker = deployment.start_worker(*options)
    deployment.read(lambda: any(update.language == "es" for update in deployment.updates["tv"]))
    assert deployment.updates["tv"][-1].pending
    worker.stop()
    deployment.send(*after)
    deployment.start_worker(*options)
    deployment.read_until_closed("tv")

    updates = deployment.updates["tv"]
    piped = virgule("stream", "--threads", 1, *options, stdin=before + after)
    assert bundles_used(updates) == bundles_used(map(Reader().read, json_lines(piped.stdout)))
    assert {update.language: update.config.split("-")[0] for update in updates} == {
        "en": "fast",
        "fr": "accurate",
        "es": "accurate",
    }
    spoken = [word["word"] for message in before + after for word in message["words"]]
    assert [word.source.word for word in deployment.words("tv")] == spoken
    assert "à Paris" in deployment.text("tv")
    assert "hoy en Madrid" in deployment.text("tv")
    assert deployment.text("tv").endswith("hank you for that report.")
