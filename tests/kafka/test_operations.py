"""What an operator sees and does: the web port, the log, the topics, `virgule doctor`, and repairs."""

import json
import socket

import psutil
import pytest
from confluent_kafka.admin import NewTopic

from broker import free_port
from support import rigged
from support.commands import error_line, virgule, wait_until
from support.studio import saying

DOCTOR = ("doctor", "--model", "fast", "--threads", 1)


def create(deployment, role, partitions, **config):
    config = {name.replace("_", "."): value for name, value in config.items()}
    admin, name = deployment.admin(), f"{deployment.prefix}.{role}"
    admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
    wait_until(lambda: name in admin.list_topics().topics, name)


def test_the_web_port_has_probes_and_metrics_on_loopback_and_nothing_else(deployment, studio):
    worker = rigged.start(deployment).until_ready()
    studio.start().until_live()
    audit = studio.finish()

    sockets = psutil.Process(worker.process.pid).net_connections()
    assert [own.laddr for own in sockets if own.status == "LISTEN"] == [("127.0.0.1", worker.port)]
    assert json.loads(worker.get("/healthz")[1]) == {"ok": True, "problems": []}
    assert {worker.get(path)[0] for path in ("/", "/table/", "/router/", "/graph/")} == {404}
    wait_until(lambda: worker.metric("virgule_words_total") == audit.words, "the words to be counted")
    assert worker.metric("virgule_commit_delay_seconds_count") == audit.words
    assert worker.metric("virgule_records_total") == sum(map(len, studio.sent.values()))
    for histogram in ("processing_seconds", "inference_seconds", "batch_records", "restore_seconds"):
        assert worker.metric(f"virgule_{histogram}_sum") > 0
    assert worker.stop() == 0
    events = [json.loads(line) for line in worker.log.open()]
    assert {event["level"] for event in events} == {"info"}
    assert events[-1]["message"] == "stopped"


def test_an_engine_that_hangs_fails_both_probes(deployment):
    worker = rigged.start(deployment, window_s=3600, stuck_s=2).until_ready()
    deployment.send(saying("news", "this will never be scored"))

    wait_until(lambda: "the engine has been on one batch" in worker.get("/healthz")[1], "liveness to fail")
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (503, 503)


def test_a_late_revision_is_counted(deployment):
    worker = rigged.start(deployment, "--max-words", 1).until_ready()
    deployment.send(saying("news", "the whether is fine for now", final=False))
    deployment.read(lambda: len(deployment.words("news")) > 1)
    deployment.send(saying("news", "the weather is fine for now"))

    wait_until(lambda: worker.metric("virgule_late_revisions_total") == 1, "the count")


def test_missing_topics_are_made_as_the_settings_say(deployment):
    name = f"{deployment.prefix}-words"
    rigged.start(deployment, "--partitions", 3, "--hypotheses-topic", name).until_ready()

    admin = deployment.admin()
    topics = [
        topic for topic in admin.list_topics().topics.values() if topic.topic.startswith(deployment.prefix)
    ]
    assert [len(topic.partitions) for topic in topics] == [3] * 4
    assert deployment.settings("topic", name)["retention.ms"] == str(30 * 86_400_000)
    assert virgule(*DOCTOR, *deployment.options, "--hypotheses-topic", name).returncode == 0


def test_doctor_lists_what_to_fix_and_serve_refuses_what_would_lose_state(deployment):
    create(deployment, "hypotheses", 3, cleanup_policy="compact")
    create(deployment, "state", 2)
    create(deployment, "updates", 3, max_message_bytes="100000")

    checked = virgule(*DOCTOR, *deployment.options, "--language", "pl")
    worker = rigged.start(deployment)

    fixes = "\n".join(line for line in checked.stdout.splitlines() if line.startswith("FIX"))
    assert checked.returncode == 1
    for advice in (
        "know pl",
        "rejected is missing",
        "to compact",
        "to delete",
        "first to 3",
        "bytes=100000",
        "segment.ms",
    ):
        assert advice in fixes
    assert wait_until(worker.process.poll, "the exit") == 1
    assert "set it to compact" in worker.log.read_text()


@pytest.mark.slow
def test_with_no_broker_or_no_port_the_commands_say_so():
    nowhere = ("--broker", f"127.0.0.1:{free_port()}", "--model", "fast", "--threads", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--web-port" in error_line(virgule("serve", *nowhere, "--web-port", taken.getsockname()[1]))
    assert "make broker" in error_line(virgule("serve", *nowhere))
    checked = virgule("doctor", *nowhere)
    assert [line.split()[0] for line in checked.stdout.splitlines()] == ["ok", "FIX"]


def test_moving_the_groups_offset_forward_skips_a_backlog(deployment):
    deployment.create_topics()
    deployment.send(saying("news", "stale"), saying("news", "fresh", close=True))
    deployment.move_offset(1)

    rigged.start(deployment)
    deployment.read_until_closed("news")

    assert [word.source.word for word in deployment.words("news")] == ["fresh"]


def test_state_that_does_not_belong_to_the_input_is_refused_until_it_is_put_right(deployment):
    deployment.create_topics()
    producer = deployment.producer()

    def store(key, value):
        producer.produce(f"{deployment.prefix}.state", value, key)
        assert producer.flush() == 0

    store("position", '{"version": 1, "offset": 1000}')
    store("stream/news", '{"version": 1, "state": "confidential"}')
    worker = rigged.start(deployment)
    wait_until(lambda: "past the input's end" in worker.get("/readyz")[1], "the first refusal")
    store("position", '{"version": 2}')
    wait_until(lambda: "upgrade this worker" in worker.get("/readyz")[1], "the second refusal")
    store("position", None)
    deployment.send(saying("news", "hello", close=True))
    deployment.read_until_closed("news")

    assert "is damaged" in worker.log.read_text()
    assert "confidential" not in worker.log.read_text()
