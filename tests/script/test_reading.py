"""Scripts as newsrooms have them, in a text, a file or a folder."""

import os

import pytest

from support import models
from support.commands import wait_until
from support.messages import committed_text, final
from virgule import limits
from virgule.config import ConfigFile, Profile
from virgule.errors import InputError
from virgule.formats.script import ScriptFiles
from virgule.pipeline.processor import Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.records import Record
from virgule.script import Script

STORY = "The bridge is closed. Drivers face long delays."
CUES = (
    "1\n00:00:01,000 --> 00:00:02,000\n- The bridge\n\n2\n00:00:02,000 --> 00:00:04,000\n<i>is closed.</i>\n"
)


def words_of(script):
    return " ".join(typed.before + typed.word + typed.after for typed in script.words)


def save(path, content):
    """Write a file with a later time than it had, however coarse the file system's clock is."""
    earlier = path.stat().st_mtime_ns if path.exists() else 0
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, ns=(earlier + 10**9,) * 2)


@pytest.mark.parametrize(
    "typed",
    [
        "PRESENTER: The bridge is closed. [VT]\nREPORTER 2: Drivers face long delays.",
        "[TAKE SOT\nIN: the bridge] The bridge is closed. {CAM 2} Drivers face long delays. ((pause))",
        "***LIVE***\n(turn to camera)\nThe bridge is closed. (OOV) Drivers face long delays. //",
        "The bridge is\r\nclosed. Drivers face\r\nlong delays.\r\n",
        ">> The bridge is closed.\n- Drivers face long delays.",
        f"{STORY}\n\n{STORY}",
        "BRIDGE/OOV\nThe bridge is closed.\nVT DELAYS\nDrivers face long delays.",
        "PRESENTER (OOV): The bridge is *closed*. Drivers (DRY-vurz) face/ _long_ delays.",
        "10:02:03 The bridge is closed.\n10:02:05:12 Drivers face long delays.",
    ],
)
def test_only_what_is_to_be_said_is_read(typed):
    assert words_of(Script(typed)) == STORY


@pytest.mark.parametrize(
    "typed",
    [
        "AND THEN\nHE SAID:\nNO.",
        "POLICE SAY THE\nROAD IS SHUT.\nIt was awful.",
        "NHS\nleaders say no.",
        "Prices rose (year-on-year) again.",
    ],
)
def test_what_only_looks_like_a_slug_or_a_direction_is_read(typed):
    assert words_of(Script(typed)).split() == typed.split()


def test_the_words_between_two_comparisons_are_no_direction():
    assert "and prices rose" in words_of(Script("Growth was <1% and prices rose >5%."))


def test_a_slug_may_follow_a_headline_with_no_full_stop():
    assert words_of(Script("Bridge closed\nPRESENTER: Drivers wait.")) == "Bridge closed Drivers wait."


def test_a_blank_line_parts_stories():
    assert list(Script("One two.\n \n\nThree.\r\n\r\nFour\nfive.").openings.values()) == [
        range(2),
        range(2, 3),
        range(3, 5),
    ]


def test_a_script_past_the_limit_is_refused_by_name(tmp_path):
    save(path := tmp_path / "archive.txt", "word " * (limits.SCRIPT_WORDS + 1))
    with pytest.raises(InputError, match=r"archive\.txt: the script has more than 500,000 words"):
        ScriptFiles(path)


def test_a_folder_gives_its_text_and_subtitle_files(tmp_path):
    (tmp_path / "sport").mkdir()
    save(tmp_path / "a.srt", CUES)
    save(tmp_path / "b.TXT", "Rain is due in Łódź.".encode("utf-16"))
    save(tmp_path / "sport" / "c.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Tom>Leeds won.\n")
    for other in ("logo.png", ".b.txt", "~$b.txt"):
        save(tmp_path / other, b"\x00\x01")
    script = ScriptFiles(tmp_path).script
    assert words_of(script) == "The bridge is closed. Rain is due in Łódź. Leeds won."
    assert len(script.openings) == 3


def test_the_marks_that_only_join_or_part_cues_are_not_read(tmp_path):
    cues = ["The bridge is...", "...closed tonight.", "- Is it?\n- It is, at -2."]
    text = "".join(f"{at}\n00:00:0{at},000 --> 00:00:0{at},900\n{cue}\n\n" for at, cue in enumerate(cues, 1))
    save(tmp_path / "a.srt", text)
    assert words_of(ScriptFiles(tmp_path).script) == "The bridge is closed tonight. Is it? It is, at -2."


def test_a_last_story_may_be_deleted_from_under_a_headline(tmp_path):
    save(path := tmp_path / "a.txt", "Storm shuts bridge\n\nRain is due.")
    files = ScriptFiles(path)
    save(path, "Storm shuts bridge\n")
    assert (files.refresh(), words_of(files.script)) == ([], "Storm shuts bridge")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "half saved"),
        (STORY[:30], "half saved"),
        ("Caf\xe9s are closed.".encode("latin-1"), "not valid UTF-8"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        (r"{\rtf1\ansi The bridge}", "RTF"),
    ],
)
def test_a_broken_file_keeps_its_last_good_text_and_holds_up_no_other(tmp_path, content, reason):
    save(tmp_path / "a.txt", STORY)
    files = ScriptFiles(tmp_path)
    save(tmp_path / "a.txt", content)
    save(tmp_path / "b.txt", "Leeds won.")
    [fault] = files.refresh()
    assert "a.txt" in fault
    assert reason in fault
    assert words_of(files.script) == f"{STORY} Leeds won."
    assert files.refresh() == []

    save(tmp_path / "a.txt", "The bridge is closed.")
    (tmp_path / "b.txt").unlink()
    assert files.refresh() == []
    assert words_of(files.script) == "The bridge is closed."


def test_a_missing_script_is_an_error_at_first_and_is_reported_once_later(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the script .*a\.txt"):
        ScriptFiles(tmp_path / "a.txt")
    save(tmp_path / "a.txt", STORY)
    files = ScriptFiles(tmp_path / "a.txt")
    (tmp_path / "a.txt").unlink()
    assert [len(files.refresh()), len(files.refresh())] == [1, 0]
    assert words_of(files.script) == STORY


def test_a_streams_script_reloads_on_air_and_the_last_good_one_stays(tmp_path, caplog):
    save(path := tmp_path / "rundown.txt", "The harbour bridge is closed. Drivers face long delays.")
    save(tmp_path / "virgule.toml", "[streams.default]\nscript = 'rundown.txt'\n")
    configs = StreamConfigs(
        ConfigFile.read(tmp_path / "virgule.toml").profiles(Profile()), lambda _: models.Script()
    )
    processor, speech = (
        Processor(configs),
        final("the harbour bridge is closed drivers face long delays", close=True),
    )

    def shown():
        return committed_text(processor.process([Record(0, speech)]))

    assert shown() == "The harbour bridge is closed. Drivers face long delays."
    save(path, edited := "The Harbour Bridge is closed; drivers face long delays.")
    wait_until(lambda: configs.refresh_files() == 0 and shown() == edited, "the edit")
    save(path, edited[:20])
    wait_until(configs.refresh_files, "the fault")
    assert shown() == edited
    assert caplog.text.count("seems half saved") == 1
    assert configs("sport").settings.script is None
