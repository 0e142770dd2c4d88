"""`virgule captions` on a real broker."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from broker import free_port
from captions.browser import transcript_of
from captions.speech import NEWS, Run, plain, said
from virgule.wire import update_to_json


@pytest.fixture
def topic(deployment):
    class Topic:
        producer = deployment.producer()

        def create(self):
            with ThreadPoolExecutor() as pool:  # the browser may own this thread's event loop
                pool.submit(deployment.create_topics, 4).result()
            return self

        def send(self, *updates, age_s=0):
            for update in updates:
                value = update if isinstance(update, bytes) else json.dumps(update_to_json(update))
                self.producer.produce(
                    f"{deployment.prefix}.updates",
                    value,
                    getattr(update, "stream", "news"),
                    timestamp=round((time.time() - age_s) * 1000),
                )
            assert self.producer.flush(60) == 0

    return Topic()


def text_in(path):
    return " ".join(path.read_text().split()[1:]) if path.exists() else ""


@pytest.mark.slow
def test_a_restart_goes_on_from_where_it_was_killed(deployment, topic, start, tmp_path):
    updates, out = Run().whole(said(NEWS.replace("/ ", ""))), tmp_path / "out"
    options = [*deployment.options, "--out", out, "--to", "paragraphs", "--max-hold", 60]
    topic.create().send(Run("earlier").close(said("Before the first start.")))
    live = start(*options)
    live.until((out / ".virgule" / "positions.json").exists, "the start")
    topic.send(*updates[:20])
    live.until(lambda: "England." in text_in(out / "news.txt"), "two cues")
    live.kill()

    topic.send(*updates[10:25], b"no update", *updates[25:], Run("sport").close(said("While it was down.")))
    live = start(*options)
    live.until(lambda: "last?" in text_in(out / "news.txt") and text_in(out / "sport.txt"), "the rest")
    live.process.send_signal(signal.SIGTERM)

    assert live.process.wait() == 0
    assert {path.stem: text_in(path) for path in out.glob("*.txt")} == {
        "news": plain(NEWS),
        "sport": "While it was down.",
    }
    assert "not valid JSON" in live.log


@pytest.mark.slow
def test_a_page_fed_from_kafka_has_every_word_once_across_a_restart(deployment, topic, start, tmp_path, page):
    updates, options = Run().whole(said(NEWS)), [*deployment.options, "--out", tmp_path / "out", "--web-port"]
    topic.create()
    live = start(*options, free_port())
    live.until(lambda: live.get("readyz")[0] == 200, "the start")
    topic.send(Run("quiet").update(said("Hush.")))
    live.until((tmp_path / "out" / "quiet.vtt").exists, "the quiet stream")
    page.goto(f"{(address := live.address)}?stream=news")
    topic.send(*updates[:20])
    expect(page.locator("#transcript .pending")).to_have_text("stayed")

    live.kill()
    topic.send(*updates[20:])
    start(*options, urlsplit(address).port)

    expect(page.locator("#state")).to_have_text("ended")
    expect(page.locator("#transcript")).to_contain_text("last?")
    assert (transcript_of(page), page.locator(".gap").count()) == (plain(NEWS), 0)
    page.reload()
    expect(page.locator("#streams .name").filter(has_text="quiet")).to_have_count(1)


def test_a_backlog_goes_to_files_and_only_its_end_to_zoom(deployment, topic, start, stand_in, tmp_path):
    run, zoom = Run(), stand_in()
    topic.create().send(run.update(said(NEWS), cause="break"), age_s=3600)
    topic.send(run.close(said("Just now.", 3600)))

    options = ["--from-start", "--out", tmp_path, "--to", "paragraphs", "--max-age", 600]
    live = start(*deployment.options, *options, "--zoom", f"news={zoom.file}")

    assert live.until(lambda: zoom.text, "a caption") == "Just now."
    assert "cold last?" in text_in(tmp_path / "news.txt")


def test_from_start_reads_what_is_there(deployment, topic, start, tmp_path):
    topic.create().send(Run().close(said("Already there.")))

    live = start(*deployment.options, "--out", tmp_path, "--to", "paragraphs", "--from-start")

    assert live.until(lambda: text_in(tmp_path / "news.txt"), "the cue") == "Already there."


def test_it_waits_for_a_topic_that_is_not_there_yet(deployment, topic, start, tmp_path):
    live = start(*deployment.options, "--out", tmp_path, "--to", "paragraphs", "--web-port", 0)
    live.until(lambda: "waiting for the topic" in live.log, "the warning")
    assert [live.get(path)[0] for path in ("healthz", "readyz")] == [200, 503]

    topic.create().send(Run().close(said("First words.")))

    assert live.until(lambda: text_in(tmp_path / "news.txt"), "the cue") == "First words."


@pytest.mark.slow
def test_a_page_shows_once_the_programmes_that_a_restart_reads_again(deployment, topic, start, page):
    older, options = Run(run="0"), (*deployment.options, "--web-port")
    topic.create().send(older.close(said("Before the page.")), age_s=60)
    live = start(*options, free_port())
    live.until(lambda: live.get("readyz")[0] == 200, "the start")
    topic.send(*Run().whole(said("Good evening.")))
    page.goto(address := live.address)
    expect(page.locator("#state")).to_have_text("ended")

    live.kill()
    topic.send(Run(run="2").update(said("Sport.")))
    start(*options, urlsplit(address).port, "--from-start")

    expect(page.locator("#transcript :is(.committed, .gap)")).to_have_text(["Good evening.", "Sport."])


def test_with_its_position_damaged_it_loses_and_repeats_nothing(deployment, topic, start, tmp_path):
    run, options = Run(), [*deployment.options, "--out", tmp_path, "--to", "paragraphs"]
    topic.create().send(run.update(said("One.")))
    live = start(*options, "--from-start")
    live.until(lambda: text_in(tmp_path / "news.txt"), "the first cue")
    live.kill()
    (tmp_path / ".virgule" / "positions.json").write_bytes(b"")
    topic.send(run.close(said("Two.", 1)))

    start(*options).until(lambda: text_in(tmp_path / "news.txt") == "One. Two.", "the word that it missed")
