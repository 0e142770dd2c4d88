import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.speech import bare, prose, repunctuated

pytestmark = pytest.mark.slow

MARKUP = "<script>document.title='x'</script>"
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the report's test needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    return browser.new_page()


def test_the_report_stands_alone_and_shows_the_transcript_as_text(run, use_model, page, tmp_path):
    use_model()
    rest = " ".join(prose(150))
    ref = [{"id": NAME, "text": f'Good evening, Wales. Use a{MARKUP}b or X"onclick="y now. {rest}'}]
    out = [{"id": NAME, "text": f'Good evening wales. Use a{MARKUP}b or x"onclick="y um now. {rest}'}]
    options = ["--reference", "ref", "--baseline", "ref", "--html", "report.html", "--sweep", 60]
    assert run("evaluate", "out", *options, ref=ref, out=out).exit_code == 0

    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := (tmp_path / "report.html").as_uri())

    transcript = page.locator(".transcript").first
    assert (requests, complaints, page.title()) == ([address], [], "Evaluation of out")
    assert page.locator("script, [onclick], [onerror]").count() == 0
    assert NAME in transcript.locator("summary").inner_text()
    assert MARKUP in transcript.inner_text()
    assert transcript.locator("mark").evaluate_all(
        "all => all.map(mark => [mark.innerText, mark.dataset.reference])"
    ) == [
        ["evening", ","],
        ["wales.", "Wales"],
        ['x"onclick="y', 'X"onclick="y'],
    ]
    assert transcript.locator(".word").all_inner_texts() == ["um"]
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True]
    assert page.locator(".matrix").first.locator("tbody td").count() == 12 * 12
    assert page.get_by_role("rowheader", name="--preset careful").count() == 1


def test_half_a_programme_is_compared_on_its_own_words_and_the_rest_is_marked(run, page, tmp_path):
    reference = prose(600)
    whole = reference[:300] + repunctuated(reference[300:], 0.8)
    files = {"ref": " ".join(reference), "whole": " ".join(whole), "half": " ".join(whole[:300])}
    options = ["--reference", "ref", "--baseline", "whole", "--html", "report.html", "--sweep", 0]

    done = run("evaluate", "half", *options, **files)

    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".gain b").inner_text() == "+0.0 F1"
    assert done.stderr == f"Warning: {page.locator('.warnings').inner_text()}\n"
    assert "half lacks words 301 to 600" in done.stderr
    of_half, of_whole = page.locator(".transcript").all()
    assert "301 to 600" in of_half.locator(".missing").inner_text()
    assert " ".join(of_whole.locator(".unshared").all_inner_texts()).split() == whole[300:]
    assert page.locator(".transcript mark").count() == 0


def test_long_file_names_leave_the_gain_in_view(run, page, tmp_path):
    text = prose(40)
    (tmp_path / "words").write_text(" ".join(bare(text)))
    names = [f"{'six_o_clock_bulletin_2026_03_01_' * 3}{take}.updates.jsonl" for take in ("new", "old")]
    for name, preset in zip(names, ["careful", "live"], strict=True):
        assert run("replay", "words", "--model", "fast", "--preset", preset, "-o", name).exit_code == 0
    options = ["--reference", "ref", "--baseline", names[1], "--html", "report.html", "--sweep", 0]
    assert run("evaluate", names[0], *options, ref=" ".join(text)).exit_code == 0

    page.set_viewport_size({"width": 390, "height": 720})
    page.goto((tmp_path / "report.html").as_uri())

    new, old, gain, interval = page.locator("thead").first.locator("th").all()[1:]
    assert re.fullmatch(r"new \(fast-[\d.]+, careful\)", new.inner_text())
    assert re.fullmatch(r"old \(fast-[\d.]+, live\)", old.inner_text())
    assert gain.inner_text() == "Gain"
    assert interval.evaluate("cell => cell.getBoundingClientRect().right") <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
