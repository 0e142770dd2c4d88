"""Caption files and playlists that someone edits, empties, replaces or deletes."""

import os
import re
import shutil
from random import Random

import pytest

from captions.parsers import by_ttconv
from captions.speech import BBC, Run, as_lines, said
from support.commands import virgule
from virgule.captions.files import CAPTION_FORMATS
from virgule.captions.live.hls import HlsOptions
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.live.store import LiveStreamState, opened_store
from virgule.captions.live.stream import CaptionOptions, LiveStream

FORMATS = [*CAPTION_FORMATS, "hls"]


class Meddler:
    """Changes the files in a folder, and checks that each stays as it left it."""

    def __init__(self, out, seed):
        self.out, self.random = out, Random(seed)
        self.left, self.destroyed = {}, []
        """What it left in each file, and each file's name and content before it changed them."""

    @property
    def files(self):
        return sorted(path for path in self.out.glob("[!.]*") if path.is_file()) + sorted(
            self.out.glob("*.hls/[!.]*")
        )

    def meddle(self):
        if not (files := [path for path in self.files if path not in self.left]):
            return
        path = self.random.choice(self.random.choice([files, files[:6]]))
        self.destroyed.append((path.name, old := path.read_bytes()))
        at = self.random.randrange(len(old) // 2 or 1)
        match self.random.choice(
            ["shorter", "longer", "same", "added", "cut", "empty", "other", "gone", "next"]
        ):
            case "shorter":
                self.write(path, old[:at] + b"@" + old[at + 2 :])
            case "longer":
                self.write(path, old[:at] + b"@@" + old[at:])
            case "same":
                self.write(path, old[:at] + b"@" + old[at + 1 :])
            case "added":
                self.write(path, old + b"NOTE @\n")
            case "cut":
                self.write(path, old[: at + 1])
            case "empty":
                path.write_bytes(b"")
            case "other":
                path.unlink()
                self.write(path, b"@ line of my own\n" * 500)
            case "gone":
                path.unlink()
            case "next":  # at a name that the captions will want
                stem, _, number = path.stem.partition("+")
                name = f"{int(stem) + 3}" if stem.isdigit() else f"{stem}+{int(number or 1) + 1}"
                if not path.with_stem(name).exists():
                    self.write(path.with_stem(name), b"@ mine")

    def write(self, path, content):
        path.write_bytes(content)
        self.left[path] = content

    def check(self):
        assert {path: path.read_bytes() for path in self.left} == self.left

    def sentences_in(self, suffix, folder="."):
        """The numbers of those that were written in that format, whatever became of them."""
        contents = [(path.name, path.read_bytes()) for path in self.files if path not in self.left]
        wanted = [
            content
            for name, content in contents + self.destroyed
            if name.endswith(suffix) and name[0].isdigit() == (folder == "hls")
        ]
        if suffix == ".scc":
            wanted = [
                " ".join(text for _, _, text in by_ttconv(scc.decode(), "scc")).encode()
                for scc in wanted
                if scc
            ]
        return {int(number) for content in wanted for number in re.findall(rb"Item(\d+)", content)}

    def check_that_all_were_written(self, count):
        for suffix in CAPTION_FORMATS.values():
            assert self.sentences_in(suffix) == set(range(count)), suffix
        assert self.sentences_in(".vtt", "hls") == set(range(count))


def sentence(number):
    return said(f"Item{number} is next.", 3 * number)


@pytest.mark.parametrize("seed", range(12))
def test_no_byte_of_anothers_and_no_caption_is_lost_while_running_or_across_crashes(
    tmp_path, seed, monkeypatch
):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    options = CaptionOptions(profile=BBC, formats=FORMATS, out=tmp_path, hls=HlsOptions(window_s=12))
    meddler, run = Meddler(tmp_path, seed), Run()
    with opened_store(tmp_path) as store:
        stream = LiveStream(LiveStreamState("news"), options, store, CaptionMetrics())
        for number in range(50):
            stream.push(run.update(sentence(number), closed=number == 49), wall := 1000 + 3 * number, wall)
            stream.tick(wall + 1)
            stream.publish()
            meddler.check()
            # Segments are deleted as they age, so they are noted now.
            meddler.destroyed += [(path.name, path.read_bytes()) for path in tmp_path.glob("*.hls/*.vtt")]
            if number < 49 and meddler.random.random() < 0.7:
                meddler.meddle()
            if meddler.random.random() < 0.2:
                stream = LiveStream(store.load("news"), options, store, CaptionMetrics())
        stream.flush(is_input_over=True)
        stream.publish()

    meddler.check()
    assert len(meddler.left) > 10
    meddler.check_that_all_were_written(50)


@pytest.mark.slow
def test_the_command_loses_nothing_between_its_runs_or_during_them(start, tmp_path):
    out, run = tmp_path / "out", Run()
    meddler, options = Meddler(out, 0), [option for format in FORMATS for option in ("--to", format)]
    for first in range(0, 18, 6):
        live = start("--out", out, *options, "--web-port", 0)
        for count in range(1, 7):
            live.send(run.update(sentence(first + count - 1)))
            live.until(lambda: live.metric("output_delay_seconds_count", output="vtt") == count, "the cue")  # noqa: B023
            meddler.meddle()
        assert live.finish() == 0
        for _ in range(3):
            meddler.check()
            meddler.meddle()

    assert len(meddler.left) > 10
    meddler.check_that_all_were_written(18)


@pytest.mark.parametrize(
    ("meddle", "told", "name"),
    [
        (lambda path: path.write_text(path.read_text()[:-3]), "was changed by another", "news+2.srt"),
        (lambda path: (path.unlink(), path.mkdir()), "was changed by another", "news+2.srt"),
        (lambda path: path.write_text(""), "was emptied", "news.srt"),
        (lambda path: path.unlink(), "has gone", "news.srt"),
    ],
)
@pytest.mark.slow
def test_a_line_says_where_the_captions_go_on_and_the_new_file_is_whole(tmp_path, meddle, told, name):
    run, command = Run(), ["captions", "--out", tmp_path, "--to", "srt"]
    virgule(*command, stdin=as_lines([run.update(said("One."))]))
    meddle(tmp_path / "news.srt")

    done = virgule(*command, stdin=as_lines([run.close(said("Two.", 5))]))

    assert done.stderr == f"Warning: {tmp_path / 'news.srt'} {told}, so the captions go on in a new {name}\n"
    assert (tmp_path / name).read_text() == "1\n00:00:05,000 --> 00:00:06,000\nTwo.\n\n"


def test_a_file_and_a_playlist_that_were_there_first_are_left_alone(tmp_path):
    (tmp_path / "news.hls").mkdir()
    (tmp_path / "sport.hls").mkdir()
    meddler = Meddler(tmp_path, 0)
    for name in ("news.vtt", "news.hls/index.m3u8"):
        meddler.write(tmp_path / name, b"mine")
    updates = [Run().close(said("Hello.")), Run("sport").close(said("Goal."))]

    done = virgule("captions", "--out", tmp_path, "--to", "vtt", "--to", "hls", stdin=as_lines(updates))

    meddler.check()
    assert all("Hello." in (tmp_path / name).read_text() for name in ("news+2.vtt", "news+2.hls/0.vtt"))
    assert "Goal." in (tmp_path / "sport.hls" / "0.vtt").read_text()
    assert "these captions go to news+2.vtt" in done.stderr
    assert "news.hls is there already, so the stream goes on in news+2.hls" in done.stderr


def test_captions_go_on_when_their_whole_folder_is_deleted(start, tmp_path):
    live, run = start("--out", out := tmp_path / "out", "--to", "vtt", "--to", "hls", "--web-port", 0), Run()
    live.send(run.update(sentence(0))).until((out / "news.vtt").exists, "the first cue")

    shutil.rmtree(out.rename(tmp_path / "old"))

    assert live.send(run.close(sentence(1))).finish() == 0
    assert "Item1" in (out / "news.vtt").read_text()
    assert "Item1" in (out / "news.hls" / "1.vtt").read_text()
