"""The service's page, in Chromium."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "<i>talk</i>.ctm"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_a_newcomer_restores_a_text_and_a_file(api, page):
    result, message = page.get_by_role("region", name="Result"), page.locator("#message")
    page.goto(api.address)

    page.get_by_role("button", name="Restore").click()
    expect(result).to_contain_text("two point five million pounds")
    page.get_by_label("House style").select_option("news")
    expect(result).to_contain_text("£2.5 million")

    page.get_by_label("Paste").fill("good evening the council has set aside two million pounds")
    page.get_by_label("Script").select_option("six")
    expect(result).to_contain_text("Good evening!")
    page.get_by_label("Script").select_option("")

    page.evaluate(DROP, "talk 1 61.0 0.4 good\ntalk 1 61.4 0.4 evening\n")
    expect(result).to_have_text("Good evening.")
    page.get_by_label("Output").select_option("vtt")
    expect(result).to_contain_text("00:01:01.000 -->")

    page.get_by_label("Paste").fill(
        "bonsoir et bienvenue le gouvernement a annoncé une nouvelle réforme des retraites"
    )
    page.get_by_label("Output").select_option("text")
    expect(message).to_contain_text("seems to be in 'fr'")
    page.get_by_label("Language").select_option(label="French")
    expect(result).to_contain_text("retraites")
    expect(message).not_to_contain_text("seems")


def test_words_and_errors_stay_text(api, page):
    markup = "<img src=x onerror=alert(1)>"
    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(api.address)

    for text, place in ((f"see {markup} here", "#result"), (f'{{"words": "{markup}"}}', "#message")):
        page.get_by_label("Paste").fill(text)
        page.get_by_role("button", name="Restore").click()
        expect(page.locator(place)).to_contain_text("<img", ignore_case=True)
        assert page.locator("img").count() == 0
    expect(page.locator("#result")).to_be_empty()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_page_asks_for_the_token(start, token, page):
    with start("--token-file", token) as api:
        page.goto(api.address)
        expect(page.get_by_role("status")).to_have_text("Enter the service’s token.")

        page.get_by_label("Token").fill(token.read_text().strip())
        page.get_by_label("Token").press("Enter")

        expect(page.locator("#result")).to_contain_text("Good evening")
        expect(page.get_by_label("House style")).to_be_visible()
