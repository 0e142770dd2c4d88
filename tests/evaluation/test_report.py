import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.speech import prose

MARKUP = "<script>document.title='x'</script>"
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the report's test needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def test_the_report_stands_alone_and_shows_the_transcript_as_text(run, use_model, page, tmp_path):
    use_model()
    rest = " ".join(prose(150))
    ref = [{"id": NAME, "text": f'Good evening, Wales. Use a{MARKUP}b or X"onclick="y now. {rest}'}]
    out = [{"id": NAME, "text": f'Good evening wales. Use a{MARKUP}b or x"onclick="y um now. {rest}'}]
    options = ["--reference", "ref", "--baseline", "ref", "--html", "report.html", "--sweep", 60]
    assert run("evaluate", "out", *options, ref=ref, out=out).exit_code == 0

    requests, complaints = [], []
    page.on("request", lambda it: requests.append(it.url))
    page.on("console", lambda it: complaints.append(it.text))
    page.goto(address := (tmp_path / "report.html").as_uri())

    transcript = page.locator(".transcript").first
    assert (requests, complaints, page.title()) == ([address], [], "Evaluation of out")
    assert page.locator("script, [onclick], [onerror]").count() == 0
    assert NAME in transcript.locator("summary").inner_text()
    assert MARKUP in transcript.inner_text()
    assert transcript.locator("mark").evaluate_all(
        "all => all.map(it => [it.innerText, it.dataset.reference])"
    ) == [
        ["evening", ","],
        ["wales.", "Wales"],
        ['x"onclick="y', 'X"onclick="y'],
    ]
    assert transcript.locator(".word").all_inner_texts() == ["um"]
    assert page.locator("img").evaluate_all("all => all.map(it => it.naturalWidth > 0)") == [True]
    assert page.locator(".matrix").first.locator("tbody td").count() == 12 * 12
    assert page.get_by_role("rowheader", name="--preset careful").count() == 1
