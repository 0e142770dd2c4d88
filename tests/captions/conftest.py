import shutil

import pytest

from broker import free_port
from captions.browser import chromium, page  # noqa: F401
from captions.running import Captions, StandIn


@pytest.fixture(scope="session")
def ffmpeg():
    if not (path := shutil.which("ffmpeg")):
        pytest.skip("needs ffmpeg on PATH")
    return [path, "-nostdin", "-v", "error"]


@pytest.fixture
def start(tmp_path):
    """Starts `virgule captions`, and ends it after the test."""
    started = []

    def start(*options):
        started.append(Captions(options, tmp_path / f"captions-{len(started)}.log"))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def live(start):
    """A running command that serves the live page."""
    return start("--web-port", free_port())


@pytest.fixture
def stand_in(tmp_path):
    made = []

    def make(*script, **options):
        made.append(StandIn(tmp_path / f"url-{len(made)}.txt", script, **options))
        return made[-1]

    yield make
    for endpoint in made:
        endpoint.close()
