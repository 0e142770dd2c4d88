"""Recognisers' own messages on their way through Kafka."""

import json
import subprocess

import pytest

from formats import dialects
from formats.dialects import FILES, PHRASES, WORDS, session
from formats.listening import spans
from support.commands import PATIENCE_S, VIRGULE, environment, error_line, virgule, wait_until
from support.messages import final, timed
from virgule import Hypothesis
from virgule.formats.pacing import schedule


@pytest.mark.slow
def test_feed_forwards_each_message_at_once_to_the_partition_that_others_would_use(deployment):
    command = [*VIRGULE, "feed", "-", "--from", "speechmatics", "--stream", "tv3", *deployment.options]
    deployment.start_worker("--from", "speechmatics").until_ready()

    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, env=environment()) as feed:
        for count, message in enumerate(session("speechmatics", PHRASES[:1]), 1):
            print(json.dumps(message), file=feed.stdin, flush=True)
            [record] = wait_until(
                lambda: deployment.poll("hypotheses"), "the message, with the pipe still open"
            )
            assert (record.key(), record.offset()) == (b"tv3", count - 1)
        feed.communicate(timeout=PATIENCE_S)
    deployment.send({"stream": "tv3", "close": True})
    deployment.read_until_closed("tv3")

    assert feed.returncode == 0
    assert deployment.poll("hypotheses")[0].partition() == record.partition()
    assert spans(word.source for word in deployment.words("tv3")) == spans(PHRASES[0])


def test_feed_reports_a_bad_line_and_lets_a_stream_keep_the_language_it_named(deployment):
    content = '{"words": [], "language": "pl"}\noops\n{"partial": "tak"}\n{"stream": "b", "words": []}\n'
    done = virgule("feed", "-", "--language", "FR", *deployment.options, stdin=content)

    assert error_line(done).startswith("line 2: not valid JSON")
    records = []
    wait_until(lambda: records.extend(deployment.poll("hypotheses")) or len(records) == 3, "the records")
    languages = sorted((record.key(), json.loads(record.value())["language"]) for record in records)
    assert languages == [(b"b", "fr"), (b"default", "pl"), (b"default", "pl")]


@pytest.mark.slow
def test_feed_sends_a_file_under_the_name_given(deployment, tmp_path):
    (tmp_path / "a.ctm").write_text(FILES["ctm"], "utf-16")
    done = virgule("feed", tmp_path / "a.ctm", "--stream", "tv3", "--speed", 0, *deployment.options)
    deployment.start_worker()
    deployment.read_until_closed("tv3")

    assert (done.returncode, done.stderr) == (0, "")
    assert spans(word.source for word in deployment.words("tv3")) == spans(WORDS)


@pytest.mark.slow
def test_vendors_messages_go_on_the_topic_as_they_are_and_survive_a_new_worker(deployment):
    def send(format, messages, **headers):
        for message in messages:
            deployment.send_raw(json.dumps(message), format, headers=list(headers.items()))

    worker = deployment.start_worker().until_ready()
    for format in dialects.LIVE:
        send(
            format, [dialects.LIVE[format](PHRASES[0], True)], language="en-GB", origin="2026-03-01T18:00:00Z"
        )
    deployment.read(lambda: all(deployment.updates[format] for format in dialects.LIVE))
    worker.stop()
    for format, message in dialects.LIVE.items():
        # Google, with diarisation, restates its first final, which only the saved memory knows of.
        send(format, [message(WORDS[:6] if format == "google" else PHRASES[1], True, 1)], **{"break": "true"})
        send(format, [message(PHRASES[2], True, 2)], close="true")
    deployment.start_worker()
    deployment.read_until_closed(*dialects.LIVE)

    for format, updates in deployment.updates.items():
        assert [word.source.word for word in deployment.words(format)] == [word.word for word in WORDS], (
            format
        )
        assert "break" in {update.cause for update in updates}
        assert updates[-1].origin.isoformat() == "2026-03-01T18:00:00+00:00"


def test_a_recording_is_paced_by_its_times_with_heartbeats_in_its_silences():
    sent = list(
        schedule([final(timed("one", 10)), final(timed("two", 10.6)), final("three")], heartbeats=True)
    )

    assert [at for at, _ in sent] == pytest.approx([0, 0.25, 0.5, 0.6, 0.95, 0.95])
    assert [(hypothesis.final, hypothesis.time) for _, hypothesis in sent[1:3]] == [
        (False, 10.55),
        (False, 10.8),
    ]
    assert sent[-1][1] == Hypothesis(close=True)
