"""What a user gets from `pip install`."""

import subprocess
import sys
import zipfile

import pytest

from support.commands import ROOT, environment

OFFLINE = """
import socket, sys
def refuse(*_): raise OSError("the network was used")
socket.socket.connect = socket.getaddrinfo = refuse
sys.modules.update(torch=None, transformers=None)
sys.path.insert(0, sys.argv.pop(1))
import virgule.cli, virgule_models
assert virgule.__file__.startswith(sys.path[0]) and virgule_models.__file__.startswith(sys.path[0])
virgule.cli.main()
"""


@pytest.mark.slow
def test_the_wheel_holds_the_model_and_works_with_no_torch_and_no_network(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (tmp_path / "talk.txt").write_text("thank you very much")

    def run(*arguments):
        command = [sys.executable, "-c", OFFLINE, tmp_path / "site", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True, check=True
        )

    assert run("punctuate", "talk.txt").stdout == "Thank you very much.\n"
    assert (tmp_path / "site" / "virgule_training" / "recipes" / "fast.toml").is_file()
