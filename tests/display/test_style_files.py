"""A station's style file, and the ways of naming it."""

import re
import shutil

import pytest

from support.commands import SAMPLES, error_line, json_lines, virgule
from support.messages import Live, final
from support.models import Script
from virgule import Settings, SettingsError, Word
from virgule.config import ConfigFile, Profile

SAMPLE = SAMPLES / "display" / "house-v1.toml"


def test_a_style_of_version_1_holds_in_full():
    spoken = "um storm ay oh win [music] cost five people a blimey damn shit load <breath>"
    live = (
        Live(Script(), display=SAMPLE).push(final([Word(word, speaker=0) for word in spoken.split()])).close()
    )
    assert live.text == "Storm Éowyn cost 5 people a [bleep] damn shit load."
    assert {word.speaker_name for word in live.words} == {"Presenter"}


def test_a_style_that_extends_none_does_only_what_it_says(tmp_path):
    path = tmp_path / "plain.toml"
    path.write_text('format_version = 1\nmask = "stars"\n')
    assert Live(Script(), display=path).speak("um twenty five shit").close().text == "Um twenty five s***."


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_style_saved_by_any_editor_reads_the_same(tmp_path, encoding, newline):
    path = tmp_path / "house.toml"
    path.write_text(SAMPLE.read_text(encoding="utf-8"), encoding=encoding, newline=newline)
    assert Settings(display=path).house_style == Settings(display=SAMPLE).house_style


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: a house style starts with format_version = 1"),
        (b"\nformat_version = 2", "line 2: format_version is 2; upgrade"),
        (b'V\nextends = "sport"', "line 2: there is no style 'sport'; choose from: news"),
        (b"V\n\nmask = stars", "line 3: not valid TOML"),
        (b'V\nmask = "stars', "line 2: not valid TOML"),
        (
            b'V\n# mask = "off"\nmask = "beep"\n# mask = 1',
            "line 3: mask cannot be 'beep'; choose from: off, stars",
        ),
        (b"V\nfigure = true", "line 2: 'figure' is no key of a house style; did you mean figures?"),
        (b'V\nfigures = "yes"', "line 2: figures must be true or false"),
        (b"V\nwords_below = true", "line 2: words_below must be a whole number"),
        (b'V\nmask_words = "damn"', "line 2: mask_words must be a list"),
        (b'V\nmask_words = ["two words"]', "line 2: mask_words takes single words"),
        (b'V\nspeakers = "Ana"', "line 2: write speakers as a table"),
        (b'V\n[replacements]\na = "b"\n"c d" = 4', "line 4: 'c d' needs one line"),
        (b'V\n[replacements]\na = "b\\nc"', "line 3: 'a' needs one line"),
        (b'V\n[replacements]\n"?" = "b"', "line 3: '?' cannot be replaced"),
        (
            b'V\n[replacements]\nnato = "Nato"\nNATO = "NATO"',
            "line 4: 'NATO' already has another replacement",
        ),
        (b'V\n[speakers]\n1 = "Ana"\nmask = "stars"', "line 4: 'mask' is a key of the style"),
        (b'V\n[speakers]\n1 = "Jos\xe9"', "line 3: not UTF-8"),
    ],
)
def test_a_bad_style_is_named_with_its_line(tmp_path, content, message):
    path = tmp_path / "house.toml"
    path.write_bytes(content.replace(b"V\n", b"format_version = 1\n"))
    with pytest.raises(SettingsError, match=re.escape(f"{path} {message}")):
        Settings(display=path)


def test_a_stream_may_have_its_own_style_or_none(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "house.toml")
    path = tmp_path / "virgule.toml"
    path.write_text('[streams.tv]\ndisplay = "house.toml"\ngate = false\n[streams.raw]\ndisplay = ""\n')
    profiles = ConfigFile.read(path).profiles(Profile(Settings(display="news")))
    assert profiles.for_stream("tv").settings == Settings(display=SAMPLE, gate=False)
    assert profiles.for_stream("raw").settings == Settings()
    assert profiles.for_stream("other").settings == Settings(display="news")


@pytest.mark.slow
def test_the_command_takes_a_shipped_style_or_a_file_beside_its_settings(tmp_path):
    model = ("--model", "fast", "--threads", "1")
    done = virgule("punctuate", *model, "--display", "news", stdin="it cost two point five billion pounds")
    assert done.stdout == "It cost £2.5 billion.\n"

    shutil.copy(SAMPLE, tmp_path / "house.toml")
    (tmp_path / "virgule.toml").write_text('display = "house.toml"\n')
    words = [{"word": word} for word in "storm ay oh win".split()]
    done = virgule("stream", *model, "--config", tmp_path / "virgule.toml", stdin=[{"words": words}])
    committed = [word for update in json_lines(done.stdout) for word in update["committed"]]
    assert [word.get("display") for word in committed] == [None, "Éowyn.", "", ""]

    assert "nesw" in error_line(virgule("punctuate", "--display", "nesw", stdin="hello"))
