"""The live page, and WebVTT as a text track, in Chromium."""

import base64
import re
import socket
import subprocess
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from captions.browser import record_text, transcript_of, wait_for_transcript
from captions.speech import AWKWARD, NEWS, Run, cues_of, plain, rendered, said, styled
from virgule import RunningText
from virgule.captions.page.model import KEPT_WORDS
from virgule.messages import Correction

pytestmark = pytest.mark.slow

GAP = "Some words were missed here"


def style(locator, name):
    return locator.evaluate(f"node => getComputedStyle(node).{name}")


def test_committed_text_is_steady_and_pending_text_is_dimmed(live, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(live.address)
    committed, pending = page.locator("#transcript .committed"), page.locator("#transcript .pending")
    run, words = Run(), said("Good evening. Here is the news.")

    live.send(run.update(words[:2], said("Hear is", 0.8)))
    expect(pending).to_have_text("Hear is")
    first_word = committed.evaluate_handle("node => node.firstChild")
    live.send(run.update(words[2:4], words[4:]))

    expect(committed).to_have_text("Good evening. Here is")
    expect(pending).to_have_text("the news.")
    expect(page.locator("#delay")).to_have_text("1.0 s")
    assert first_word.evaluate("node => node.isConnected")
    assert (style(committed, "color"), style(pending, "color")) == (
        "rgb(241, 243, 245)",
        "rgb(138, 147, 160)",
    )
    assert {urlsplit(url).netloc for url in requests} == {urlsplit(live.address).netloc}


def test_streams_are_listed_and_names_and_words_stay_text(live, page):
    name = '<img src=x onerror="alert(1)"> ../a&b=c#d?'
    live.send(Run().close(said("First.")), Run(name).update(said(AWKWARD, speaker="<i>Jo</i>"), said("<u>")))
    page.goto(f"{live.address}?stream=news")
    expect(page.locator("#streams .name")).to_have_text(["news", name])
    expect(page.locator("#streams small").first).to_have_text("en · ended")

    page.locator("#streams a").last.click()

    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("#transcript section")).to_have_text(f"00:00:00<i>Jo</i>{AWKWARD} <u>")
    assert page.locator("body :is(img, script, i, u), #transcript b").count() == 0
    page.get_by_text("Overlay").click()
    live.send(Run(name, run="2").update(said("<b>x</b>", speaker="<i>Al</i>"), said("<u>")))
    expect(page.locator("#rows")).to_contain_text("<i>Al</i>: <b>x</b> <u>")
    assert page.locator("body :is(img, script, i, u, b)").count() == 0


def test_a_stream_that_stops_is_marked_silent_and_one_that_ends_says_so(live, page):
    runs = {name: Run(name) for name in ("news", "sport", "weather")}
    live.send(*(run.update(said("Hello.")) for run in runs.values()))
    page.goto(f"{live.address}?stream=sport")
    expect(page.locator("#transcript")).to_contain_text("Hello.")
    links = page.locator("#streams a")
    expect(links).to_have_count(3)

    page.clock.set_system_time(time.time() + 125)

    expect(links.nth(1)).to_contain_text(re.compile(r"en · silent for 2 min \d+ s"))
    expect(page.locator("header")).to_have_text(
        re.compile(r"sport\s+Silent for 2 min \d+ s\s+Overlay"), use_inner_text=True
    )
    assert (
        links.nth(1).evaluate("link => getComputedStyle(link, '::before').backgroundColor")
        == "rgb(255, 138, 117)"
    )
    live.send(runs["news"].update(said("More.", 120)), runs["sport"].close())
    expect(links.nth(0)).to_have_class("live")
    expect(page.locator("#state")).to_have_text("ended")


@pytest.mark.parametrize(("width", "height"), [(390, 720), (320, 568), (720, 320)])
def test_on_a_phone_the_page_follows_live_until_the_reader_scrolls_back(live, page, width, height):
    run, back, transcript = (
        Run(),
        page.get_by_role("button", name="Back to live"),
        page.locator("#transcript"),
    )
    live.send(Run("sport").update(said("Goal.")), run.update(said(" ".join([NEWS] * 5)), said("Newest")))
    page.set_viewport_size({"width": width, "height": height})
    page.goto(f"{live.address}?stream=news")
    expect(page.locator("#streams a")).to_have_count(2)
    expect(page.get_by_text("Newest")).to_be_in_viewport(ratio=1)
    live.send(run.update(said(NEWS, 100), said("Newer")))
    expect(page.get_by_text("Newer")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert transcript.bounding_box()["height"] > 0.6 * height
    expect(back).to_be_hidden()

    transcript.evaluate("box => box.scrollTop = 40")
    live.send(run.update(said(NEWS, 200), said("Latest")))

    expect(page.get_by_text("Latest")).not_to_be_in_viewport()
    expect(transcript).to_contain_text("Latest")
    assert transcript.evaluate("box => box.scrollTop") == 40
    back.click()
    expect(page.get_by_text("Latest")).to_be_in_viewport(ratio=1)
    expect(back).to_be_hidden()


def test_after_a_restart_the_reader_keeps_text_place_and_list_and_a_gap_is_marked(live, start, page):
    run, transcript = Run(), page.locator("#transcript")
    live.send(Run("quiet").update(said("Hush.")), run.update(said(" ".join([NEWS] * 12))))
    page.goto(f"{(address := live.address)}?stream=news")
    expect(page.locator("#streams .name")).to_have_text(["quiet", "news"])
    expect(transcript).to_contain_text("last?")
    transcript.evaluate("box => box.scrollTop = 100")

    live.kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    run.update(said("Missed.", 300))
    start("--web-port", urlsplit(address).port).send(run.update(said("After.", 301)))

    expect(page.locator("#transcript > :nth-last-child(-n + 2)")).to_have_text([GAP, "00:05:01After."])
    assert transcript_of(page) == plain(" ".join([NEWS] * 12)) + " After."
    assert transcript.evaluate("box => box.scrollTop") == 100
    expect(page.locator("#streams .name")).to_have_text(["quiet", "news"])
    expect(page.locator("#connection")).to_have_text("Connected")


@pytest.mark.parametrize(
    ("again", "shown"),
    [
        ("Good evening. Heavy snow", ["Good evening. Heavy snow"]),
        ("Sport is next", ["Good evening. Heavy", GAP, "Sport is next"]),
        ("Good evening. Sport", ["Good evening. Heavy", GAP, "Good evening. Sport"]),
    ],
    ids=["a repeat that goes on", "another run", "another run that opens alike"],
)
def test_a_pipe_that_restarts_under_the_old_runs_name_is_told_from_a_repeat(live, start, page, again, shown):
    def spoken(text):
        run = Run()
        return [run.update([word]) for word in said(text)]

    live.send(*spoken("Good evening. Heavy"))
    page.goto(address := live.address)
    expect(page.locator("#transcript")).to_contain_text("Heavy")

    live.kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    *opening, last = spoken(again)
    restarted = start("--web-port", urlsplit(address).port).send(*opening)
    expect(page.locator("#streams a")).to_have_class("live")
    restarted.send(last)

    expect(page.locator("#transcript :is(.committed, .gap)")).to_have_text(shown)


def test_a_programme_that_ended_shows_again_when_it_is_played_again(live, start, page):
    updates = Run().whole(said("Good evening. Good night."))
    live.send(*updates)
    page.goto(address := live.address)
    expect(page.locator("#state")).to_have_text("ended")

    live.kill()
    start("--web-port", urlsplit(address).port).send(*updates[:2])

    shown = page.locator("#transcript :is(.committed, .gap)")
    expect(shown).to_have_text(["Good evening. Good night.", "Good evening."])


def test_a_reload_or_a_visit_to_another_stream_loses_no_word(live, page):
    run, text = Run(), " ".join([NEWS] * 30)
    live.send(*run.word_by_word(said(text)), Run("sport").update(said("Goal.")))
    page.goto(f"{live.address}?stream=news")
    wait_for_transcript(page, plain(text))

    page.reload()
    wait_for_transcript(page, plain(text))
    for name, shown in (("sport", "Goal."), ("news", plain(text))):
        page.get_by_role("link", name=name).click()
        wait_for_transcript(page, shown)
    assert run.index > 1000
    assert page.locator(".earlier").count() == 0


def test_a_transcript_that_lacks_its_start_says_so(live, page):
    run = Run()
    run.update(said("Before the process began."))
    live.send(run.update(said("After.", 2)))

    page.goto(live.address)

    expect(page.locator("#transcript > *")).to_have_text(["Earlier words are not kept", "00:00:02After."])


@pytest.mark.parametrize("width", [1280, 390])
def test_names_that_begin_alike_are_shown_whole_and_the_chosen_one_is_in_sight(live, page, width):
    names = [f"parliament-committee-{number}" for number in range(1, 21)]
    live.send(*(Run(name).update(said("Order.")) for name in names))
    page.set_viewport_size({"width": width, "height": 720})

    page.goto(f"{live.address}?stream={names[-2]}")

    expect(page.locator("#streams .name")).to_have_text(names)
    expect(page.locator("#streams [aria-current]")).to_be_in_viewport(ratio=0.99)
    is_whole = "node => node.scrollWidth <= node.clientWidth && node.scrollHeight <= node.clientHeight"
    assert all(node.evaluate(is_whole) for node in page.locator("h1, #streams a").all())


def test_the_keyboard_reaches_both_ends_while_words_arrive_and_keeps_its_focus(live, page):
    run, transcript, back = Run(), page.locator("#transcript"), page.locator("#back-to-live")
    live.send(run.update(said(" ".join([NEWS] * 12))))
    page.goto(live.address)
    expect(transcript).to_contain_text("last?")
    transcript.focus()

    for round in range(12):
        page.keyboard.press("Home")
        expect(page.get_by_text("00:00:00")).to_be_in_viewport()
        live.send(run.update(said(NEWS, run.time), said(f"Round{round}.", run.time + 30)))
        page.keyboard.press("End")
        expect(page.get_by_text(f"Round{round}.")).to_be_in_viewport(ratio=1)
        expect(back).to_be_hidden()

    page.keyboard.press("Home")
    back.press("Enter")
    expect(back).to_be_hidden()
    expect(transcript).to_be_focused()


def test_with_the_server_down_no_stream_is_called_silent(live, page):
    page.clock.install()
    live.send(Run().update(said("Hello.")))
    page.goto(live.address)
    expect(page.locator("#streams a")).to_have_class("live")

    live.kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    page.clock.run_for(30_000)

    expect(page.locator("#streams small")).to_have_text("en · no connection")
    expect(page.locator("#state")).to_have_text("no connection")


@pytest.mark.parametrize(("missed", "gaps"), [(5, 0), (700, 0), (KEPT_WORDS + 100, 1)])
def test_after_a_cut_connection_the_page_has_each_word_once_or_a_gap_mark(live, page, missed, gaps):
    run, sockets, is_cut = Run(), [], False

    def route(socket):
        sockets.append(socket)
        return socket.close() if is_cut else socket.connect_to_server()

    page.route_web_socket(re.compile("feed"), route)
    live.send(run.update(said("Before.")))
    page.goto(live.address)
    expect(page.locator("#transcript")).to_contain_text("Before.")

    is_cut = True
    sockets[0].close()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    numbers = [str(number) for number in range(missed)]
    live.send(*(run.update(said(" ".join(numbers[at : at + 100]), at + 1)) for at in range(0, missed, 100)))
    live.send(Run("sport").update(said("Goal.")))
    live.until(lambda: live.metric("silence_seconds", stream="sport") is not None, "every word")
    is_cut = False

    expect(page.locator("#transcript")).to_contain_text(f"{missed - 2} {missed - 1}")
    assert transcript_of(page).split() == ["Before.", *numbers][-KEPT_WORDS:]
    assert page.locator(".gap").count() == gaps


def test_a_view_never_changes_stream_by_itself(live, start, page):
    news, sport = Run(), Run("sport")
    overlay, waiting = page.context.new_page(), page.context.new_page()
    live.send(news.update(said("News.")), sport.update(said("Sport.")))
    page.goto(address := live.address)
    overlay.goto(f"{address}overlay")
    waiting.goto(f"{address}?stream=later")
    expect(waiting.locator("#state")).to_have_text("not begun")
    waiting.get_by_text("Overlay").click()
    waiting.wait_for_url(f"{address}overlay?stream=later")
    expect(page.locator("h1")).to_have_text("news")
    expect(overlay).to_have_url(f"{address}overlay?stream=news")

    live.send(news.close(), sport.update(said("Goal.", 1)))
    expect(page.locator("#state")).to_have_text("ended")
    live.kill()
    again = start("--web-port", urlsplit(address).port).send(sport.update(said("Offside.", 2)))
    again.send(Run("later").update(said("Begun.")))
    expect(waiting.locator("#rows")).to_have_text("Begun.")
    again.send(Run(run="2").update(said("More news.")))

    expect(page.locator("#transcript .committed")).to_have_text(["News.", "More news."])
    assert page.locator(".gap").count() == 0
    expect(overlay.locator("#rows p").last).to_have_text("More news.")
    assert "Offside" not in overlay.locator("#rows").inner_text()


def test_the_page_and_the_overlay_show_display_text_and_never_a_masked_word(live, page):
    overlay, frames = page.context.new_page(), []
    for view, path in ((page, ""), (overlay, "overlay")):
        record_text(view)
        view.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        view.goto(f"{live.address}{path}?stream=news")
    run, words = Run(), styled(said("Um, damn, two point five percent."), "", "D***,", "2.5%.", "", "", "")

    live.send(run.update(pending=words))
    expect(page.locator("#transcript .pending")).to_have_text("D***, 2.5%.")
    expect(overlay.locator("#rows .pending")).to_have_text("D***, 2.5%.")
    live.send(run.update(words))
    expect(page.locator("#transcript .committed")).to_have_text("D***, 2.5%.")
    expect(overlay.locator("#rows .committed")).to_have_text("D***, 2.5%.")
    live.send(run.update(corrections=[Correction(1, 1, styled(said("Damned,"), "D*****,"))]))
    expect(page.locator("#transcript .committed")).to_have_text("D*****, 2.5%.")

    for texts in (page.evaluate("everShown"), overlay.evaluate("everShown"), frames):
        assert "D***," in " ".join(texts)
        assert not re.search(r"damn|\bum\b|percent", " ".join(texts), re.IGNORECASE)


def test_the_transcript_takes_corrections_in_place_and_the_overlay_shows_the_phrase(live, page):
    overlay, run, text = page.context.new_page(), Run(), RunningText()
    page.goto(f"{live.address}?stream=news")
    overlay.goto(f"{live.address}overlay?stream=news")
    words = said("A: He will resign. B: Um, forty one men are well well known")
    figure = styled(said("fifty one"), "51", "")
    updates = [
        run.update(styled(words, None, None, None, "", "41", "")),
        run.update(corrections=[Correction(0, 0, said("<b>So</b>")), Correction(9, 1, [])]),
        run.update(corrections=[Correction(4, 2, figure), Correction(11, 0, said("here"))]),
        run.update(corrections=[Correction(3, 0, said("Today."))]),
        run.update(said("now.", 9), corrections=[Correction(2, 0, said("not"), "-- will not resign --")]),
    ]

    for update in updates:
        live.send(update)
        text.add(update)
        wait_for_transcript(page, text.corrected)

    paragraphs = ["<b>So</b> He will not resign. Today.", "51 men are well known here now."]
    expect(overlay.locator("#rows")).to_contain_text("not resign --")
    for _ in ("as it happened", "after a reload"):
        expect(page.locator("#transcript .committed")).to_have_text(paragraphs)
        expect(page.locator("#transcript ins")).to_have_text(["<b>So</b>", "not", "Today.", "51", "here"])
        page.reload()


def test_a_correction_changes_only_its_own_run_and_reaches_back_across_a_restart(live, start, page):
    run = Run(run="2")
    live.send(Run().close(said("He will go.")), run.update(said("She will stay.")))
    page.goto(address := live.address)
    expect(page.locator("#transcript")).to_contain_text("stay.")

    live.kill()
    start("--web-port", urlsplit(address).port).send(run.update(corrections=[Correction(1, 1, said("may"))]))

    expect(page.locator("#transcript .committed")).to_have_text(["He will go.", "She may stay."])
    assert page.locator(".gap").count() == 0


def test_the_page_shows_when_the_script_is_being_followed(live, page):
    run, badge, words = Run(), page.get_by_text("On script"), said("Good evening. Hear is what I think of it")
    scripted = [replace(word, scripted=True) for word in words[:2]]
    page.goto(live.address)

    live.send(run.update([*scripted, words[2]]))
    expect(badge).to_be_visible()
    expect(page.locator("#transcript .scripted")).to_have_text(["Good", "evening."])
    assert style(page.locator("#transcript .scripted").first, "color") != style(page.locator("h1"), "color")
    live.send(run.update(words[3:]))
    expect(badge).to_be_hidden()


def test_a_viewer_that_reads_nothing_holds_up_nobody(live, page):
    address, run = urlsplit(live.address), Run()
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect((address.hostname, address.port))
        key = base64.b64encode(bytes(16)).decode()
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        upgrade += f"\r\nSec-WebSocket-Key: {key}"
        stuck.sendall(f"GET /feed HTTP/1.1\r\nHost: {address.netloc}\r\n{upgrade}\r\n\r\n".encode())
        assert stuck.recv(12) == b"HTTP/1.1 101"
        page.goto(live.address)

        for round in range(30):  # 8 MB, which is more than the kernel will hold for it
            live.send(run.update(pending=said(" ".join([f"{round}{'x' * 900}"] * 300))))
            page.wait_for_function(
                f"() => document.querySelector('#transcript').textContent.includes(' {round}x')"
            )
        live.send(run.update(said("Still here.")))

        expect(page.locator("#transcript .committed")).to_have_text("Still here.")
        assert live.finish() == 0


def test_chromium_plays_the_webvtt_as_a_text_track(page, ffmpeg, tmp_path):
    updates = Run().whole(said(f"{AWKWARD} / / {NEWS}", start=0.5))
    (tmp_path / "news.vtt").write_text(rendered(updates, "vtt"))
    subprocess.run(
        [*ffmpeg, "-f", "lavfi", "-i", "color=size=32x18:rate=5:duration=30", tmp_path / "news.webm"],
        check=True,
    )
    (tmp_path / "player.html").write_text(
        '<video muted src="news.webm"><track default src="news.vtt"></video>'
    )
    page.route("**/*", lambda route: route.fulfill(path=tmp_path / route.request.url.rsplit("/")[-1]))
    page.goto("http://127.0.0.1/player.html")
    page.wait_for_function("() => document.querySelector('track').readyState === HTMLTrackElement.LOADED")

    shown = page.evaluate("""async () => {
        const video = document.querySelector("video"), shown = [];
        for (const cue of video.textTracks[0].cues) {
            const times = [cue.startTime, cue.endTime].map((time) => Math.round(time * 1000));
            cue.onenter = () => shown.push([...times, cue.getCueAsHTML().textContent]);
        }
        video.playbackRate = 16;
        await video.play();
        await new Promise((resolve) => (video.onended = resolve));
        return shown;
    }""")

    assert shown == [[cue.start, cue.end, "\n".join(cue.lines)] for cue in cues_of(updates)]
    assert " ".join(text for _, _, text in shown).replace("\n", " ") == f"{AWKWARD} {plain(NEWS)}"


def test_the_newest_words_stay_in_sight(live, page):
    page.goto(live.address)
    live.send(Run().update(said(" ".join([NEWS] * 12)), said("Newest")))
    newest = page.get_by_text("Newest")
    expect(newest).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 700})

    expect(newest).to_be_in_viewport()
