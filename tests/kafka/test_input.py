"""Records as other clients send them, records past the limits, and records that crash Virgule."""

import asyncio
import base64
import json
import random

import pytest
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from support import rigged
from support.commands import wait_until
from support.studio import audit, closing, saying, take
from virgule import limits
from virgule.kafka import clients
from virgule.kafka.cluster import Cluster, Topics
from virgule.kafka.transactions import Transaction, open_writer


def spoken(deployment, stream):
    return " ".join(word.source.word for word in deployment.words(stream))


def rejections(deployment, count):
    found = [json.loads(record.value()) for record in deployment.records("rejected", count)]
    return sorted(found, key=lambda rejection: rejection["offset"])


@pytest.fixture
def worker(deployment):
    return rigged.start(deployment, "--partitions", 1, "--log-level", "debug").until_ready()


def test_every_compression_codec_is_read(deployment, worker):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        producer = deployment.producer(**{"compression.type": codec})
        message = saying(codec, "again " * 200, close=True)  # librdkafka compresses only what shrinks
        producer.produce(f"{deployment.prefix}.hypotheses", json.dumps(message), codec)
        assert producer.flush() == 0
    deployment.read_until_closed(*codecs)

    assert [len(deployment.words(codec)) for codec in codecs] == [200] * 4


def test_tombstones_are_passed_over_and_either_a_key_or_a_name_will_do(deployment, worker):
    deployment.send_raw(None, "news")
    deployment.send_raw(None, None)
    deployment.send_raw(json.dumps(saying("news", "named")), None)
    deployment.send_raw(b'{"words": [{"word": "keyed"}]}', "news", headers={"trace": None})
    deployment.send_raw(json.dumps(saying("news", "both", close=True)), b"\xff not text")
    deployment.read_until_closed("news")

    assert spoken(deployment, "news") == "named keyed both"
    assert worker.metric("virgule_rejects_total") == 0


def test_a_header_that_aiokafka_cannot_unpack_is_rejected(deployment, worker):
    """A producer written in C can name a header with any bytes."""

    async def send_with_bad_header():
        async with clients.producer(Cluster(deployment.address), enable_idempotence=False) as producer:
            batch = producer.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, -1, 1000)
            for headers in ([], [(BadName(), b"")], []):
                batch.append(
                    timestamp=None, key=b"news", value=b'{"words": [{"word": "one"}]}', headers=headers
                )
            await (await producer.send_batch(batch, f"{deployment.prefix}.hypotheses", partition=0))

    class BadName(str):
        def encode(self, *_):
            return b"\xff"

    asyncio.run(send_with_bad_header())
    deployment.send(saying("news", "two", close=True))
    deployment.read_until_closed("news")

    assert spoken(deployment, "news") == "one two"
    assert [
        (rejection["offset"], "not UTF-8" in rejection["value"]) for rejection in rejections(deployment, 2)
    ] == [
        (1, True),
        (2, True),
    ]


def test_aborted_transactions_are_not_read_and_an_open_one_does_not_stop_a_restart(deployment, worker):
    producer = deployment.producer(**{"transactional.id": deployment.prefix})
    producer.init_transactions()

    def begin(text, **fields):
        producer.begin_transaction()
        producer.produce(
            f"{deployment.prefix}.hypotheses", json.dumps(saying("news", text, **fields)), "news"
        )
        assert producer.flush() == 0

    begin("one")
    producer.commit_transaction()
    begin("never")
    producer.abort_transaction()
    begin("two")
    producer.commit_transaction()
    wait_until(lambda: worker.metric("virgule_records_total") == 2, "the committed records")
    begin("three")
    deployment.send(saying("news", "four"))
    assert worker.stop() == 0
    successor = rigged.start(deployment).until_ready()
    producer.commit_transaction()
    deployment.send(saying("news", "five", close=True))
    deployment.read_until_closed("news")

    assert spoken(deployment, "news") == "one two three four five"
    wait_until(lambda: successor.metric("virgule_lag_records") == 0, "markers not to count as lag")
    assert successor.metric("virgule_recoveries_total") == 0


def test_what_cannot_be_used_is_rejected_and_the_stream_goes_on(deployment, worker):
    """Faust would skip a record that it cannot decode, and tell nobody."""
    nested = {"word": "deep", "field": json.loads("[" * 40 + "]" * 40)}
    bad = [
        (b"confidential {", "news", "not valid JSON"),
        (b"\xff\xfe confidential", "news", "UTF-8"),
        (b"", "news", "not valid JSON"),
        (b"[" * 100_000, "news", "not valid JSON"),
        (b'{"words": [{"word": "confidential"}]}', None, "neither a key nor"),
        (b'{"words": "confidential"}', "news", '"words" must be a list'),
        (json.dumps({"words": [{"word": "x" * 1001}]}), "news", "the limit is 1000"),
        (json.dumps({"words": [nested]}), "news", "nested too deeply"),
        (json.dumps(saying("news", "so " * (limits.NEW_WORDS + 1))), "news", "the limit is 20000"),
        (json.dumps(saying("n" * 257, "hello")), "news", "the limit is 256"),
    ]
    deployment.send(saying("news", "confidential before"))
    for value, key, _ in bad:
        deployment.send_raw(value, key)
    deployment.send(saying("news", "after", close=True))
    deployment.read_until_closed("news")

    found = rejections(deployment, len(bad))
    assert spoken(deployment, "news") == "confidential before after"
    assert [rejection["offset"] for rejection in found] == list(range(1, len(bad) + 1))
    for rejection, (_, _, reason) in zip(found, bad, strict=True):
        assert reason in rejection["reason"]
    assert found[0]["value"] == "confidential {"
    assert base64.b64decode(found[1]["value_base64"]) == bad[1][0]
    assert "confidential" not in worker.log.read_text()


def test_the_largest_input_gives_records_that_the_broker_takes(deployment, worker):
    """Its words do not compress, and a rejection's control characters grow sixfold as JSON."""
    chance = random.Random(0)
    words = [{"word": chance.randbytes(485).hex() + ","} for _ in range(3000)]
    producer = deployment.producer(**{"message.max.bytes": limits.RECORD_BYTES})
    for value in (json.dumps({"final": False, "words": words}), b"\x01" * 10_000_000, b'{"close": true}'):
        producer.produce(f"{deployment.prefix}.hypotheses", value, "news")
    assert producer.flush() == 0
    deployment.read_until_closed("news")

    [rejection] = rejections(deployment, 1)
    assert [word.source.word for word in deployment.words("news")] == [word["word"] for word in words]
    assert rejection["truncated"]
    assert worker.metric("virgule_recoveries_total") == 0


def test_a_recogniser_that_never_sends_a_final_is_not_stuck(deployment, worker):
    messages = take("news", 2 * limits.PENDING_WORDS, final_every=1e9)[::10]
    deployment.send(*messages)
    deployment.read(lambda: len(deployment.words("news")) > limits.PENDING_WORDS)
    deployment.send(closing(messages[-1]))
    deployment.read_until_closed("news")

    assert audit(dict(enumerate(messages)), deployment.updates["news"]).is_clean


def test_a_record_that_crashes_the_core_is_rejected_once(deployment, worker):
    """Faust would take an agent's exception for success."""
    deployment.send(
        saying("news", "good evening"),
        saying("sport", "no goals"),
        saying("news", "it went kaboom and then it stopped"),
        saying("news", "and goodbye", close=True),
        saying("sport", "today", close=True),
    )
    deployment.read_until_closed("news", "sport")

    [rejection] = rejections(deployment, 1)
    assert (rejection["offset"], spoken(deployment, "news")) == (2, "good evening and goodbye")
    assert spoken(deployment, "sport") == "no goals today"
    assert worker.stop() == 0
    assert "crashed at offset 2" in worker.log.read_text()
    assert "kaboom" not in worker.log.read_text()


def test_words_that_crash_the_model_pass_through_and_the_model_comes_back(deployment, worker):
    """The model first reads the word while a later record, which is innocent, is applied."""
    words = "it went by kerplunk and".split()
    deployment.send(*(saying("news", word) for word in words))
    deployment.read(lambda: len(deployment.words("news")) == len(words))
    deployment.send(saying("news", "then it stopped", close=True))
    deployment.read_until_closed("news")

    assert spoken(deployment, "news") == "it went by kerplunk and then it stopped"
    models = [update.config.split("/")[0] for update in deployment.updates["news"]]
    assert ("none" in models, models[-1]) == (True, "fake-1")
    assert worker.metric("virgule_rejects_total") == 0


def test_a_record_that_crashes_an_overloaded_step_is_found(deployment):
    messages = [saying("news", "kaboom" if n == 150 else f"w{n}") for n in range(300)]
    deployment.create_topics()
    deployment.send(*messages, {"stream": "news", "close": True})

    rigged.start(deployment, "--overload-after", 0.1, window_s=0.02)
    deployment.read_until_closed("news")

    found = [rejection["offset"] for rejection in rejections(deployment, 1)]
    assert "overload" in {update.cause for update in deployment.updates["news"]}
    assert found == [150]
    assert spoken(deployment, "news").split() == [f"w{n}" for n in range(300) if n != 150]


def test_a_model_that_fails_for_good_stops_the_worker_and_rejects_nothing(deployment, worker):
    deployment.send(saying("news", "it is doomsday for this device", close=True))

    assert wait_until(worker.process.poll, "the exit") == 1
    assert "check --device" in worker.log.read_text().splitlines()[-1]
    deployment.start_worker("--model", "fast")
    deployment.read_until_closed("news")
    assert spoken(deployment, "news") == "it is doomsday for this device"


def test_streams_past_the_limit_are_rejected_and_ended_ones_free_their_state(deployment):
    worker = rigged.start(
        deployment, "--partitions", 1, "--max-streams", 2, "--expire-after", 4
    ).until_ready()
    deployment.send(saying("closed", "one"), saying("abandoned", "two"), saying("late", "three"))
    [rejection] = rejections(deployment, 1)
    deployment.send({"stream": "closed", "close": True})
    deployment.read_until_closed("closed")
    deployment.send(saying("late", "four", close=True))
    deployment.read_until_closed("late", "abandoned")

    state = {}

    def is_freed():
        state.update((record.key(), record.value()) for record in deployment.poll("state"))
        return b"stream/late" in state and [key for key, value in state.items() if value] == [b"position"]

    wait_until(is_freed, "the checkpoints to go")
    assert "--max-streams" in rejection["reason"]
    assert spoken(deployment, "late") == "four"
    assert deployment.updates["abandoned"][-1].cause == "expired"
    assert worker.metric("virgule_streams") == 0


def test_no_request_is_larger_than_event_hubs_takes(deployment, monkeypatch):
    """Each topic's one batch is below the limit, and a request would hold them all."""
    sizes, send = [], AIOKafkaConnection.send

    def measured(self, request, **options):
        if isinstance(request, ProduceRequest):
            sizes.append(len(request.prepare(self._versions).encode()))
        return send(self, request, **options)

    async def write():
        async with open_writer(cluster, deployment.prefix, 0) as writer:
            await writer.write(Transaction([(b"key", value)] * 2, [(0, b"key", value)] * 2, [(None, value)]))

    monkeypatch.setattr(AIOKafkaConnection, "send", measured)
    cluster = Cluster(deployment.address, Topics.under(deployment.prefix), compression="none")
    value = b"x" * 450_000
    deployment.create_topics()
    asyncio.run(write())

    assert max(sizes) < 1_046_528 < 5 * len(value) < sum(sizes)
    roles = ("state", "updates", "rejected")
    wait_until(lambda: [len(deployment.stored(role)) for role in roles] == [2, 2, 1], "the records")
