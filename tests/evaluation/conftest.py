import json

import pytest
from click.testing import CliRunner

from captions.browser import chromium, page  # noqa: F401
from support.models import Chaos
from virgule.cli import main
from virgule.cli.options import RestoreOptions
from virgule.pipeline.stream_configs import StreamConfigs


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Keyword arguments are files to write there first."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, content in files.items():
            text = content if isinstance(content, str) else "".join(json.dumps(it) + "\n" for it in content)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture
def figures(run):
    def figures(*arguments, **files):
        done = run(*arguments, "--json", **files)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    return figures


@pytest.fixture
def use_model(monkeypatch):
    """Give the commands that `run` runs a model with no weights: by default, one that any change upsets."""

    def use_model(model=None):
        model = model or Chaos()
        monkeypatch.setattr(
            RestoreOptions, "load", lambda self: StreamConfigs(self.profiles, lambda _: model)
        )
        return model

    return use_model
