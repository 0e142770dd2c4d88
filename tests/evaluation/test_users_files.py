"""Whatever users do to the outputs of `punctuate`, `replay` and `evaluate`, no byte of theirs is lost."""

import os
import random
from collections import Counter
from pathlib import Path

import pytest

from support.commands import SAMPLES
from support.speech import bare, prose
from virgule.formats.files import read_lines
from virgule.replay.saved import read_saved
from virgule.replay.sources import TopicSource

COMMANDS = {
    "punctuate in --out-dir out --threads 1": ["out/a.txt", "out/b.txt"],
    "punctuate in/a.txt --out-dir . --to srt --threads 1": ["a.srt"],
    "replay in/a.txt -o updates": ["updates"],
    "replay --broker unused:1 --save range -o updates": ["range", "updates"],
    "evaluate in/a.txt --reference ref --html page --sweep 0": ["page"],
}


@pytest.fixture(autouse=True)
def _folder(run, use_model, monkeypatch):
    def events(self, progress):
        with (SAMPLES / "evaluation" / "range-v1.jsonl").open("rb") as file:
            yield from read_saved(read_lines(file))

    use_model()
    monkeypatch.setattr(TopicSource, "events", events)
    for folder in ("in", "out"):
        Path(folder).mkdir()
    Path("ref").write_text(" ".join(prose(40)))
    for name in "ab":
        Path(f"in/{name}.txt").write_text(" ".join(bare(prose(30))))


class Meddler:
    """Edits, truncates, replaces and deletes files, and remembers what it left in them."""

    def __init__(self, paths, seed):
        self.paths, self.chance, self.left, self.deeds = paths, random.Random(seed), {}, Counter()

    def meddle(self):
        path = self.chance.choice(self.paths)
        old, mine = path.read_bytes() if path.exists() else b"", b"mine %d" % self.deeds.total()
        deed = self.chance.choice(["edit", "lengthen", "truncate", "replace", "delete", "delete", "delete"])
        self.deeds[deed] += 1
        times = path.exists() and (path.stat().st_atime_ns, path.stat().st_mtime_ns)
        if deed in ("replace", "delete"):
            path.unlink(missing_ok=True)
        new = {"edit": mine + old[len(mine) :], "lengthen": old + mine, "truncate": old[:-1], "replace": mine}
        self.left[path] = new.get(deed)
        if deed in new:
            path.write_bytes(new[deed])
            if times and self.chance.random() < 0.5:
                os.utime(path, ns=times)

    def check(self):
        for path, content in self.left.items():
            assert not content or path.read_bytes() == content


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_no_byte_that_virgule_did_not_write_is_lost(run, monkeypatch, command):
    user, sync, statuses = Meddler(list(map(Path, COMMANDS[command])), command), os.fsync, Counter()

    def sync_and_meddle(descriptor):
        """A run syncs its draft, its receipt and its folder, so these are the moments around each rename."""
        sync(descriptor)
        user.check()
        if user.chance.random() < 0.2:
            user.meddle()

    monkeypatch.setattr(os, "fsync", sync_and_meddle)
    for _ in range(80):
        if user.chance.random() < 0.6:
            user.meddle()
        if user.chance.random() < 0.5:
            Path("in/a.txt").write_text(" ".join(bare(prose(user.chance.randrange(20, 40)))))
        done = run(*command.split())
        user.check()
        statuses[done.exit_code] += 1
        assert done.exit_code == 0 or "--force" in done.stderr

    assert len(user.deeds) == 5
    assert min(statuses[0], statuses[1]) >= 5
    assert not list(Path().rglob("*.part"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_replaces_its_own_output_and_with_force_any_other(run, command):
    assert [run(*command.split()).exit_code for _ in range(2)] == [0, 0]
    written = {path: path.read_bytes() for path in map(Path, COMMANDS[command])}
    for path in written:
        path.write_text("mine")
    assert run(*command.split(), "--force").exit_code == 0
    assert written == {path: path.read_bytes() for path in written}


SIDE_FILES = {
    "--glossary": "BBC\n",
    "--script": "Good evening.\n",
    "--display": "format_version = 1\n",
    "--config": "style = 'basic'\n",
}


@pytest.mark.parametrize("option", SIDE_FILES)
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("command", COMMANDS)
def test_not_even_force_replaces_a_file_that_the_command_reads(run, command, option, link):
    (side := Path("side.toml").absolute()).write_text(SIDE_FILES[option])
    link(side, output := COMMANDS[command][0])

    done = run(*command.split(), option, side, "--force")

    assert (done.exit_code, Path(output).read_text()) == (1, SIDE_FILES[option])
    assert "would replace the input" in done.stderr


def test_a_glossary_that_only_a_streams_table_names_is_an_input_too(run):
    files = {"settings": "[streams.sport]\nglossary = 'names'\n", "names": "BBC\n"}
    done = run("replay", "in/a.txt", "--config", "settings", "-o", "names", "--force", **files)
    assert (done.exit_code, Path("names").read_text()) == (1, "BBC\n")
