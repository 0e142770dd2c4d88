import json
from datetime import UTC, datetime

import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from support.commands import PATIENCE_S, json_lines, wait_until
from support.messages import committed_text, timed
from support.models import Script
from virgule import Reader
from virgule.demo.bulletin import bulletin
from virgule.wire import hypothesis_to_json, word_to_json

SPORT = "and now the sport / did the champions win on saturday / no they lost at home"


def updates_in(output, stream=None):
    return [it for it in map(Reader().read, json_lines(output)) if stream in (None, it.stream)]


def offsets(deployment):
    """The live group's committed offsets, and the ends of the input and output topics."""
    consumer = Consumer({"bootstrap.servers": deployment.address, "group.id": deployment.prefix})
    try:
        inputs, outputs = (
            [TopicPartition(f"{deployment.prefix}.{role}", number) for number in range(2)]
            for role in ("hypotheses", "updates")
        )
        committed = [max(0, it.offset) for it in consumer.committed(inputs, PATIENCE_S)]
        return committed, *(
            [consumer.get_watermark_offsets(it, PATIENCE_S)[1] for it in own] for own in (inputs, outputs)
        )
    finally:
        consumer.close()


@pytest.mark.slow
def test_a_replay_gives_the_text_that_went_on_air_and_leaves_no_trace(deployment, run, figures):
    sport = [{"stream": "sport", "words": [word_to_json(word)]} for word in timed(SPORT)]
    news = [hypothesis_to_json(it) for it in bulletin("news")]
    # Neither a late flush nor skipped steps on a busy machine: those may differ, as promised.
    settings = ["--max-wait", 600, "--threads", 1]
    deployment.start_worker("--overload-after", 3600, "--partitions", 2, *settings).until_ready()
    deployment.send(*news, *sport, {"stream": "sport", "close": True})
    deployment.read_until_closed("news", "sport")
    wait_until(lambda: (now := offsets(deployment))[0] == now[1], "the worker to commit")
    assert deployment.workers[0].stop() == 0
    deployment.send({"stream": "later", "words": [{"word": "unread"}]})  # a commit would now move the group
    before = offsets(deployment)

    done = run("replay", *deployment.options, *settings, "--save", "range")

    assert done.exit_code == 0
    assert "compared with what went on air, and are the same" in done.stderr
    for stream in ("news", "sport"):
        assert updates_in(done.stdout, stream) == deployment.updates[stream]
    assert offsets(deployment) == before
    assert run("replay", "range", *settings, "--stream", "sport").stdout.splitlines() == [
        line for line in done.stdout.splitlines() if json.loads(line)["stream"] == "sport"
    ]

    chosen = ["--reference", "ref", "--stream", "sport", *deployment.options]
    assert figures("evaluate", *chosen, ref=deployment.text("sport"))["f1"] == 100
    hurried = figures("evaluate", *chosen, "--replay", "--max-words", 1, "--threads", 1)
    assert hurried["baseline"]["f1"] == 100
    assert hurried["live"]["delay_words"]["mean"] < hurried["baseline"]["live"]["delay_words"]["mean"]


NOW_S = int(datetime.now(UTC).timestamp())


def minute(number):
    return datetime.fromtimestamp(NOW_S - 3600 + 60 * number, UTC)


@pytest.fixture
def history(deployment, use_model):
    """Ten words in each of two partitions, a minute apart, which no worker has read."""
    use_model(Script())
    admin = AdminClient({"bootstrap.servers": deployment.address})
    topics = [NewTopic(f"{deployment.prefix}.{role}", 2, 1) for role in ("hypotheses", "updates")]
    for created in admin.create_topics(topics).values():
        created.result(PATIENCE_S)
    for partition, stream in enumerate("ab"):
        for number in range(10):
            record = json.dumps({"words": [{"word": f"{stream}{number}"}]})
            deployment.send_raw(
                record, stream, partition=partition, timestamp=int(1000 * minute(number).timestamp())
            )
    return admin


def test_a_range_is_chosen_by_time_offset_or_stream(deployment, history, run):
    def text(*options):
        done = run("replay", *deployment.options, *options)
        assert done.exit_code == 0, done.stderr
        return committed_text(updates_in(done.stdout))

    cold = ("--warm-up", 0)
    assert text("--since", minute(3), "--until", minute(5), *cold) == "A3 a4. B3 b4."
    assert text("--offsets", "1:8-", *cold) == "B8 b9."
    assert text("--offsets", "-1", "--stream", "a") == "A0 a1."
    assert text("--since", minute(20)) == ""
    # With a warm-up the range starts in mid-sentence, on the words that were then still pending.
    assert text("--offsets", "0:7-8", "--warm-up", 180).endswith("a6 a7 a8.")
    assert "only partitions 0 to 1" in run("replay", *deployment.options, "--offsets", "2:0-").stderr


def test_it_says_when_retention_has_removed_part_of_the_range(deployment, history, run):
    for deleted in history.delete_records([TopicPartition(f"{deployment.prefix}.hypotheses", 0, 4)]).values():
        deleted.result(PATIENCE_S)

    def told(*options):
        return run("replay", *deployment.options, *options).stderr

    gone = f"partition 0 now starts at offset 4, from {minute(4):%FT%TZ}"
    assert gone in told("--offsets", "0:2-6", "--save", "range")
    assert gone in run("replay", "range").stderr
    assert gone in told("--since", minute(2))
    assert gone in told("--offsets", "0:0-1")
    assert "retention" not in told("--offsets", "4-") + told("--since", minute(5))


def test_without_the_updates_topic_it_warns_and_replays_all_the_same(deployment, history, run):
    done = run("replay", *deployment.options, "--updates-topic", f"{deployment.prefix}.none", "--stream", "b")

    assert f"what went on air cannot be read: there is no topic {deployment.prefix}.none" in done.stderr
    assert (done.exit_code, len(committed_text(updates_in(done.stdout)).split())) == (0, 10)


def test_a_missing_topic_is_one_line_and_costs_no_saved_file(deployment, run, use_model, tmp_path):
    use_model()
    done = run("replay", *deployment.options, "--save", "range", "--force", range="earlier")

    [line] = done.stderr.splitlines()
    assert "there is no topic" in line
    assert (tmp_path / "range").read_text() == "earlier"
