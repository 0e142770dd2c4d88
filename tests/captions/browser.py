"""Headless Chromium, as fixtures."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.commands import PATIENCE_S

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:  # it owns this thread's event loop, so it ends with the module
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def page(chromium):
    """A test fails if its page threw an error, or was refused something by its own policy."""
    context, faults = chromium.new_context(viewport={"width": 1280, "height": 720}), []
    made = context.new_page()
    context.set_default_timeout(PATIENCE_S * 1000)
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield made
    context.close()
    assert faults == []


def record_text(page):
    """From now on, have each document note in `everShown` all text that enters it, however briefly."""
    page.add_init_script("""
        window.everShown = [];
        new MutationObserver((changes) => {
            for (const { addedNodes, removedNodes, oldValue, target, attributeName } of changes) {
                const nodes = [...addedNodes, ...removedNodes, target];
                everShown.push(oldValue ?? "", ...nodes.map((node) => node.textContent ?? ""));
                if (attributeName) everShown.push(target.getAttribute(attributeName) ?? "");
            }
        }).observe(document, {
            subtree: true, childList: true, characterDataOldValue: true, attributeOldValue: true,
        });
    """)


def transcript_of(page):
    return "".join(page.locator("#transcript .committed").all_text_contents()).strip()


def wait_for_transcript(page, text):
    is_shown = """text => [...document.querySelectorAll("#transcript .committed")]
        .map(node => node.textContent).join("").trim() === text"""
    page.wait_for_function(is_shown, arg=text)
