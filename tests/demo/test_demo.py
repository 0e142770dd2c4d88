import os
import pty
import re
import signal
import socket
import subprocess
import urllib.request
from functools import partial

import pytest
from playwright.sync_api import expect

from broker import free_port
from captions.browser import wait_for_transcript
from support.commands import PATIENCE_S, VIRGULE, environment, virgule


@pytest.fixture(params=["directly", pytest.param("through Kafka", marks=pytest.mark.kafka)])
def route(request):
    if request.param == "directly":
        return []
    return ["--kafka", "--broker", request.getfixturevalue("broker").address]


@pytest.mark.slow
def test_the_page_shows_the_bulletin_as_it_plays(route, page):
    command = [*VIRGULE, "demo", "--speed", "3", "--threads", "1", "--web-port", "0", *route]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as demo:
        page.goto(demo.stdout.readline().removeprefix("Live page: "))
        expect(page.locator("#transcript .pending")).not_to_be_empty()
        text = demo.communicate(timeout=PATIENCE_S)[0].splitlines()[-1]

    assert demo.returncode == 0
    assert text.startswith("Good evening")
    wait_for_transcript(page, text)
    assert "Heavy snow has closed" in "".join(page.locator("#transcript .scripted").all_text_contents())


@pytest.mark.slow
def test_a_tab_that_is_left_open_shows_each_demo(page):
    def start(port):
        command = [*VIRGULE, "demo", "--speed", "5", "--threads", "1", "--web-port", str(port)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment())

    with start(port := free_port()) as demo:
        page.goto(demo.stdout.readline().removeprefix("Live page: "))
        text = demo.communicate(timeout=PATIENCE_S)[0].splitlines()[-1]
    with start(port) as demo:
        demo.communicate(timeout=PATIENCE_S)

    wait_for_transcript(page, f"{text} {text}")
    assert page.locator(".gap").count() == 0


def test_a_port_that_is_taken_gives_way_to_another():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = virgule("demo", "--speed", 0, "--threads", 1, "--web-port", port)

    assert (done.returncode, done.stderr) == (0, "")
    assert int(re.match(r"Live page: http://127.0.0.1:(\d+)/\n", done.stdout)[1]) != port
    text = done.stdout.splitlines()[-1]
    assert "whales" not in text.lower()
    assert "£2.5 million" in text
    assert "7:30" in text
    assert "News at Six" in text  # the script's capitals
    assert "more than 40 schools" in text  # but never its number


@pytest.mark.slow
def test_in_a_terminal_the_page_stays_up_until_ctrl_c():
    screen, terminal = pty.openpty()
    command = [*VIRGULE, "demo", "--speed", "0", "--threads", "1", "--web-port", "0"]
    # A shell has its background jobs ignore Ctrl-C, and the demo would inherit that from these tests.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=terminal, stderr=subprocess.PIPE, env=environment(), preexec_fn=hear_ctrl_c
    ) as demo:
        os.close(terminal)
        shown = b""
        while b"Press Ctrl-C" not in shown:
            shown += os.read(screen, 10_000)
        address = re.search(r"Live page: (\S+)", shown.decode())[1]
        with urllib.request.urlopen(address, timeout=PATIENCE_S) as response:
            assert response.status == 200
        demo.send_signal(signal.SIGINT)

        assert (demo.communicate(timeout=PATIENCE_S)[1], demo.returncode) == (b"", 0)
    os.close(screen)
