"""The overlay in Chromium."""

from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from broker import free_port
from captions.browser import record_text, transcript_of
from captions.speech import Run, said

pytestmark = pytest.mark.slow

RECORD_FRAMES = """() => {
    const box = document.querySelector("#rows");
    window.shown = [];
    const note = () => shown.push([performance.now() / 1000, [...box.children].map(row => row.textContent)]);
    new MutationObserver(note).observe(box, {childList: true});
}"""


@pytest.fixture
def rows(live, page):
    """The rows of an overlay that is connected, and that records what it shows."""
    live.send(Run(run="0").update())
    page.goto(f"{live.address}overlay")
    expect(page).to_have_url(f"{live.address}overlay?stream=news")
    page.evaluate(RECORD_FRAMES)
    return page.locator("#rows p")


def frames_of(page):
    return page.evaluate("shown")


def test_a_word_keeps_its_row_and_rows_only_roll_up(live, page, rows):
    run, first, second = Run(), "Heavy snow has closed roads across", "Scotland and the north of"
    steps = [
        (run.update(said(f"A: {first} {second}"), said("Wales", 5)), [first, f"{second} Wales"]),
        (run.update(pending=said("Northumberland", 5)), [first, second]),
        (run.update(pending=said("Kent", 5)), [first, f"{second} Kent"]),
        (run.update(pending=said("Southampton", 5)), [first, second]),  # it fits, but not with a period
        (run.update(said("Southampton.", 5)), [second, "Southampton."]),
        (run.update(pending=said("Is", 6)), [second, "Southampton. Is"]),
        (run.update(pending=said("B: Really", 6)), [second, "Southampton."]),
        (run.update(said("B: Really?", 6)), ["Southampton.", "- Really?"]),
    ]

    for update, expected in steps:
        live.send(update)
        expect(rows).to_have_text(expected)

    shown = [screen for _, screen in frames_of(page) if screen]
    assert [screen for screen, last in zip(shown, [None, *shown], strict=False) if screen != last] == [
        expected for at, (_, expected) in enumerate(steps) if not at or expected != steps[at - 1][1]
    ]
    assert rows.last.evaluate("row => getComputedStyle(row).color") == "rgb(255, 255, 0)"
    backgrounds = page.locator("html, body").evaluate_all(
        "all => all.map(n => getComputedStyle(n).backgroundColor)"
    )
    assert set(backgrounds) == {"rgba(0, 0, 0, 0)"}


def test_every_word_of_two_long_finals_and_a_break_is_on_screen_long_enough_to_read(live, page, rows):
    run, words = Run(), said(" ".join(f"w{number}" for number in range(48)))

    live.send(run.update(words[:24]), run.update(words[24:], cause="break"))

    page.wait_for_function("() => shown.some(([, rows]) => rows.join().includes('w47'))")
    expect(rows).to_have_count(0)
    frames = frames_of(page)
    for word in words:
        times = [
            end - start
            for (start, screen), (end, _) in pairwise(frames)
            if word.text in " ".join(screen).split()
        ]
        assert sum(times) > 1, word.text


def test_cleared_words_do_not_return_on_a_reload(live, page, rows):
    run = Run()
    live.send(run.update(said("Goodbye."), said("And", 1)))
    expect(rows).to_have_text(["Goodbye. And"])
    expect(rows).to_have_count(0)

    live.send(run.update(pending=said("And", 1), time=9.0))
    page.reload()
    page.evaluate(RECORD_FRAMES)
    live.send(run.update(said("Hello", 10)))

    expect(rows).to_have_text(["Hello"])
    assert {row for _, screen in frames_of(page) for row in screen} == {"Hello"}


@pytest.mark.parametrize(
    "address", ["https://www.example.org/" + "news/" * 9 + "snow", "W" * 73, "HOMEWORK" * 9]
)
@pytest.mark.parametrize(("width", "height"), [(1280, 720), (640, 480), (720, 1280)])
def test_a_long_address_and_capitals_stay_title_safe(live, page, rows, address, width, height):
    page.set_viewport_size({"width": width, "height": height})
    live.send(Run().update(said(address)))

    expect(rows).to_have_text([address[:37], address[37:]])
    for row in rows.all():
        box = row.bounding_box()
        assert 0.1 * width <= box["x"] < box["x"] + box["width"] <= 0.9 * width + 1
        assert 0.1 * height <= box["y"] < box["y"] + box["height"] <= 0.9 * height + 1


def test_updates_that_the_file_skips_after_a_restart_are_not_shown_again(start, page, tmp_path):
    run, options = Run(), ("--out", tmp_path / "captions", "--web-port")
    updates, transcript = run.whole(said("Good evening.")), page.context.new_page()
    first = start(*options, free_port()).send(*updates)
    transcript.goto(address := first.address)
    expect(transcript.locator("#state")).to_have_text("ended")
    assert first.finish() == 0

    again = start(*options, urlsplit(address).port)
    record_text(page)
    page.goto(f"{again.address}overlay?stream=news")
    again.send(*updates, Run(run="2").update(said("Sport.")))

    expect(page.locator("#rows p")).to_have_text(["Sport."])
    assert "Good" not in " ".join(page.evaluate("everShown"))
    expect(transcript.locator("#transcript")).to_contain_text("Sport.")
    assert transcript_of(transcript) == "Good evening. Sport."


def test_pending_words_can_be_left_out_and_rows_clear_when_the_server_is_gone(live, page):
    page.clock.install()
    page.goto(f"{live.address}overlay?stream=news&pending=off")
    live.send(Run().update(said("Good evening."), said("Maybe", 1)))
    expect(page.locator("#rows p")).to_have_text(["Good evening."])

    live.kill()
    page.clock.run_for(6000)

    assert page.locator("#rows p").count() == 0
