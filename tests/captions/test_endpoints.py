import signal
import time
from datetime import UTC, datetime, timedelta

import pytest
from yarl import URL

from captions.running import SIGNED
from captions.speech import NEWS, Run, cues_of, plain, said
from support.commands import error_line, virgule
from virgule.captions.live.endpoints import Caption, YouTube


def stamp_of(post):
    return datetime.fromisoformat(post.body.split("\n")[0]).replace(tzinfo=UTC)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--zoom", "--youtube"])
def test_an_endpoint_that_fails_stalls_and_recovers_gets_each_caption_once_in_order(start, stand_in, option):
    endpoint = stand_in(400, 200, "mute", 500, 302, "drop", 200, 200, "stall")
    updates = [Run().close(said(NEWS))]

    live = start(option, f"news={endpoint.file}", "--max-age", 600).send(*updates)

    assert live.finish() == 0
    assert endpoint.text == plain(NEWS)
    assert [post.seq for post in endpoint.posts] == [1, 1, 2, 2, 2, 2, 2, 3, 4, 4, 5]
    assert len(endpoint.taken) == len(cues_of(updates))
    assert len({(post.seq, post.body) for post in endpoint.posts}) == 5
    for told in ("HTTP 400 (has the event begun?)", "no answer in 3 s", "connection failed", "through again"):
        assert told in live.log
    assert "s3cr3t" not in live.log


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--zoom", "--youtube"])
def test_after_an_outage_late_captions_are_dropped_and_counted_and_files_keep_them(
    start, stand_in, tmp_path, option
):
    endpoint, run = stand_in(*[503] * 1000), Run()
    live = start(option, f"news={endpoint.file}", "--max-age", 5, "--out", tmp_path, "--web-port", 0)
    live.send(run.update(said(NEWS), cause="break"))
    live.until(lambda: live.metric("output_dropped_words_total", output=option[2:]), "the captions to age")

    endpoint.script.clear()
    live.send(run.close(said("Back on air.", 60)))

    assert live.finish() == 0
    assert [(post.seq, endpoint.text) for post in endpoint.taken] == [(2, "Back on air.")]
    assert f"{len(said(NEWS))} words were older than --max-age, and were dropped" in live.log
    assert "cold last?" in (tmp_path / "news.vtt").read_text()


@pytest.mark.slow
def test_a_stalled_endpoint_holds_up_no_other_stream_or_output(start, stand_in, tmp_path):
    stalled, working = stand_in(), stand_in()
    stalled.is_up = False
    live = start(
        "--youtube",
        f"news={stalled.file}",
        "--zoom",
        f"sport={working.file}",
        "--out",
        tmp_path,
        "--max-age",
        600,
    )

    live.send(Run().close(said(NEWS))).until(lambda: stalled.posts, "the stall")
    live.send(Run("sport").close(said(NEWS))).until(lambda: working.text == plain(NEWS), "the other stream")

    assert stalled.taken == []
    assert "cold last?" in (tmp_path / "news.vtt").read_text()
    stalled.is_up = True
    assert (live.finish(), stalled.text) == (0, plain(NEWS))


def test_zoom_gets_plain_text_on_its_signed_url_and_its_numbering_goes_on(start, stand_in):
    zoom = stand_in(last_seq=41)

    start("--zoom", f"news={zoom.file}").send(Run(language="fr").close(said("Ça <script> --> &."))).finish()

    [post] = zoom.posts
    assert post.path == f"/closedcaption?{SIGNED}&seq=42&lang=fr-FR"
    assert (post.content_type, post.body) == ("text/plain", "Ça <script> --> &.\n")


def test_youtube_gets_a_time_and_only_our_line_breaks(start, stand_in):
    youtube, began = stand_in(), datetime.now(UTC)
    updates = [Run().close(said("A line will not end at <br>, but it does end here."))]

    start("--youtube", f"news={youtube.file}").send(*updates).finish()

    [post] = youtube.posts
    assert (post.path, post.content_type) == (f"/closedcaption?{SIGNED}&seq=1", "text/plain")
    assert post.body.split("\n")[1:] == ["A line will not end at <\u2060br>,<br>but it does end here.", ""]
    assert began - timedelta(seconds=updates[0].time + 1) < stamp_of(post) < datetime.now(UTC)


def test_youtubes_times_are_those_of_speech_but_never_stale_early_or_backwards(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    youtube = YouTube("news", URL("http://127.0.0.1/closedcaption"))

    bodies = [youtube.request(Caption(["Hi."], "en", said_at), 1)[1] for said_at in (5, 995.25, 990, 2000)]

    assert bodies == [
        f"1970-01-01T00:16:{seconds}\nHi.\n" for seconds in ("10.000", "35.250", "35.250", "40.000")
    ]


def test_youtubes_own_clock_is_followed(start, stand_in):
    its_time = datetime.now(UTC) + timedelta(days=1)
    youtube = stand_in(400, answer=its_time.isoformat(timespec="milliseconds")[:23] + "\n")

    start("--youtube", f"news={youtube.file}").send(Run().close(said("Hello."))).finish()

    assert abs(stamp_of(youtube.taken[0]) - its_time) < timedelta(seconds=60)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--zoom", "--youtube"])
def test_a_restart_sends_what_was_left_with_the_same_numbers(start, stand_in, tmp_path, option):
    endpoint, updates = stand_in(200, 200, "mute"), [Run().close(said(NEWS))]
    options = [option, f"news={endpoint.file}", "--out", tmp_path / "out", "--max-age", 600]
    live = start(*options).send(*updates)
    live.until(lambda: len(endpoint.taken) >= 3, "a caption that is taken but not answered")
    live.kill()

    assert start(*options).send(*updates).finish() == 0
    assert endpoint.text == plain(NEWS)
    assert [post.seq for post in endpoint.taken] == [1, 2, 3, 4, 5]
    assert not any(b"s3cr3t" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())


@pytest.mark.slow
def test_captions_left_for_one_meeting_do_not_reach_the_next(start, stand_in, tmp_path):
    old, new = stand_in(*[403] * 1000), stand_in()
    live = start("--zoom", f"news={old.file}", "--out", tmp_path).send(Run().close(said("Private.")))
    live.until(lambda: old.posts, "a refusal")
    live.process.send_signal(signal.SIGTERM)
    assert live.process.wait() == 1
    assert "1 captions were not delivered" in live.log

    start("--zoom", f"news={new.file}", "--out", tmp_path).send(Run(run="2").close(said("Public."))).finish()

    assert new.text == "Public."


def test_an_endpoint_whose_stream_never_came_is_pointed_out(start, stand_in):
    live = start("--zoom", f"nwes={stand_in().file}").send(Run().close(said("Hello.")))

    live.finish()

    assert live.log == "Warning: Zoom got nothing: there was no stream 'nwes'\n"


@pytest.mark.parametrize("option", ["--zoom", "--youtube"])
def test_a_url_is_reached_through_the_proxy_and_in_the_clear_only_if_allowed(
    start, stand_in, monkeypatch, option
):
    proxy = stand_in()
    monkeypatch.setenv("http_proxy", proxy.file.read_text().partition("/closedcaption")[0])
    proxy.file.write_text(f"http://captions.invalid/closedcaption?{SIGNED}")

    refused = error_line(virgule("captions", option, f"news={proxy.file}"))
    start(option, f"news={proxy.file}", "--allow-cleartext").send(Run().close(said("Hello."))).finish()

    assert f"use https:// for {option}, or --allow-cleartext" in refused
    assert "s3cr3t" not in refused
    assert [(post.path.partition("?")[0], proxy.text) for post in proxy.posts] == [
        ("http://captions.invalid/closedcaption", "Hello.")
    ]


def test_a_loopback_url_is_kept_from_the_proxy(start, stand_in, monkeypatch):
    proxy, zoom = stand_in(), stand_in()
    monkeypatch.setenv("http_proxy", proxy.file.read_text().partition("/closedcaption")[0])

    start("--zoom", f"news={zoom.file}").send(Run().close(said("Hello."))).finish()

    assert (zoom.text, proxy.posts) == ("Hello.", [])
