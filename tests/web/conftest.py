import pytest

from captions.browser import chromium, page  # noqa: F401
from support.web import Api

SETTINGS = """
model = "fast"
threads = 1

[streams."sport*"]
glossary = "teams.txt"
display = "styles/news.toml"

[streams.six]
script = "six.txt"
"""


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    """A folder with a settings file, the files that it names, and one that it does not."""
    folder = tmp_path_factory.mktemp("station")
    (folder / "styles").mkdir()
    (folder / "virgule.toml").write_text(SETTINGS)
    (folder / "teams.txt").write_text("ManCity\n")
    (folder / "six.txt").write_text(
        "Good evening! The Council has set aside two million pounds; for the footy.\n"
    )
    for name in ("styles/news.toml", "private.toml"):
        (folder / name).write_text('format_version = 1\n[replacements]\n"footy" = "football"\n')
    return folder


@pytest.fixture(scope="module")
def api(station):
    with Api(station / "api.log", "--config", "virgule.toml", cwd=station) as running:
        yield running


@pytest.fixture
def start(tmp_path):
    """For a service of the test's own: `with start(*options) as api`."""
    return lambda *options, **popen: Api(
        tmp_path / "api.log", "--model", "fast", "--threads", 1, *options, **popen
    )


@pytest.fixture
def token(tmp_path):
    (path := tmp_path / "token").write_text("0123456789abcdef0123\n")
    return path
