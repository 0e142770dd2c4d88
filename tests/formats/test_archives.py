"""`virgule punctuate` on whole files and folders."""

import gzip
import json
import os
import pty
import shutil
import subprocess
import sys
import termios
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import dialects
from formats.dialects import FILES, PHRASES, WORDS, ctm
from formats.listening import played, read
from support.commands import PATIENCE_S, ROOT, SAMPLES, VIRGULE, environment, error_line, json_lines, virgule
from support.messages import committed_text, config_of, timed
from support.models import Script
from virgule import RestoredWord, Word
from virgule.archive.reading import FileReader
from virgule.archive.restoring import restore
from virgule.archive.side_files import SpeakerTurn, SpeakerTurns, read_segments, read_speakers
from virgule.archive.writing import Output
from virgule.captions.profiles import PROFILES
from virgule.config import Profiles
from virgule.messages import Correction
from virgule.wire import update_from_json


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".virgule"))
    return {str(path.relative_to(folder)): path.read_text("utf-8") for path in files}


@pytest.fixture
def punctuate(tmp_path):
    return lambda *arguments, **how: virgule("punctuate", "--threads", 1, *arguments, cwd=tmp_path, **how)


def test_plain_text_comes_out_as_the_library_gives_it(punctuate, restorer):
    text = "good evening\there is\nthe news\n\n  is it raining yes it is \n"
    assert punctuate("--model", "fast", stdin=text).stdout == restorer.restore(text) + "\n"


@pytest.mark.parametrize(
    ("content", "to", "output"), [("", "text", ""), (" \n", "json", ""), ("[]", "vtt", "WEBVTT")]
)
def test_empty_input_is_no_error(punctuate, content, to, output):
    done = punctuate("--to", to, stdin=content)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, output, "")


def test_bad_lines_and_files_are_reported_and_the_rest_is_restored(punctuate, tmp_path):
    write(tmp_path, {"a.ctm": ctm() + "oops\n", "b.txt": "déjà".encode("cp1252"), "c.json": "oops"})
    done = punctuate("gone.ctm", "b.txt", "c.json", "a.ctm")

    assert done.returncode == 1
    assert len(done.stdout.split()) == len(WORDS)
    places = [line.split(":")[0] for line in done.stderr.splitlines()]
    assert places == ["gone.ctm", "b.txt", "c.json line 1", "a.ctm line 10"]


def test_captions_for_several_recordings_need_a_folder(punctuate):
    assert "--out-dir" in error_line(punctuate("--to", "srt", stdin=ctm() + ctm(recording="sport")))


def test_word_level_json_has_the_first_versions_shape_and_one_timeline(punctuate):
    stored = json.loads((SAMPLES / "formats" / "words-v1.json").read_text())
    [recording] = json_lines(
        punctuate("--to", "json", stdin=ctm(timed("good", 300) + timed("evening", 0))).stdout
    )

    assert recording | {"words": None} == stored | {"words": None}
    assert [word.keys() for word in recording["words"]] == [word.keys() for word in stored["words"]]
    assert [(word["text"], word["start"]) for word in recording["words"]] == [
        ("Good", 300),
        ("evening.", 300.3),
    ]


def test_updates_come_whole_for_each_recording_in_turn(punctuate):
    rows = [
        row
        for pair in zip(ctm().splitlines(True), ctm(recording="b").splitlines(True), strict=True)
        for row in pair
    ]
    updates = json_lines(punctuate("--to", "updates", "--preset", "live", stdin="".join(rows)).stdout)

    half = len(updates) // 2
    assert [(it["stream"], it["run"], it["seq"]) for it in updates] == [
        (stream, run, seq) for stream, run in (("news", "1"), ("b", "2")) for seq in range(half)
    ]
    assert updates[0]["pending"]
    assert updates[-1]["closed"]


ARCHIVE = {
    "in/monday.ctm.gz": gzip.compress(ctm().encode()),
    "in/calls.ctm": ctm(recording="monday") + ctm(recording="../up") + ctm(recording="call", channel="B"),
    "in/same.srt": FILES["srt"],
    "in/same.nlp": FILES["nlp"],
    "in/2026/late.json": FILES["whisper job"],
    "in/2026/silent.txt": "",
    "in/broken.json": FILES["whisper job"][:200],
    "in/monday.wav": b"RIFF\0\0",
    "in/.DS_Store": b"\0\0",
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.slow
def test_a_folder_gives_one_file_a_recording_and_a_bad_file_stops_nothing(punctuate, tmp_path, threads):
    write(tmp_path, ARCHIVE)
    done = punctuate("in", "--out-dir", "in/out", "--threads", threads)

    outputs = contents(tmp_path / "in" / "out")
    assert outputs.pop("2026/silent.txt") == ""
    [unsafe] = [name for name in outputs if name.startswith("up~")]
    names = {
        "monday.txt",
        "calls.monday.txt",
        unsafe,
        "call.B.txt",
        "same.txt",
        "same.srt.txt",
        "2026/late.txt",
    }
    assert outputs == dict.fromkeys(names, punctuate(stdin=ctm()).stdout)
    problem, summary = done.stderr.splitlines()
    assert problem.startswith("in/broken.json line 1: not valid JSON")
    assert (done.returncode, summary) == (1, "8 written, 0 up to date, 1 failed")


@pytest.mark.slow
def test_a_rerun_does_only_what_is_missing_or_out_of_date(punctuate, tmp_path):
    write(
        tmp_path, {"in/a.ctm": ctm(), "in/b.ctm": ctm(), "in/c.ctm": ctm(recording="x") + ctm(recording="y")}
    )
    arguments = ("in", "--out-dir", "in/out", "--to", "vtt")
    punctuate(*arguments)
    first = contents(out := tmp_path / "in" / "out")
    write(out, {"a.vtt": "edited"})
    write(tmp_path, {"in/b.ctm": ctm() + ";; another byte\n"})
    os.utime(tmp_path / "in" / "b.ctm", (0, 0))
    (tmp_path / "in" / "c.ctm").touch()
    (out / "y.vtt").unlink()

    warning, summary = punctuate(*arguments).stderr.splitlines()
    assert warning.startswith("Warning: kept in/out/a.vtt, as edited")
    assert summary == "2 written, 1 up to date, 0 failed, 1 kept"
    assert contents(out) == first | {"a.vtt": "edited"}
    assert punctuate(*arguments, "--force").returncode == 0
    assert contents(out) == first
    assert first["a.vtt"].startswith("WEBVTT\n\n00:00:00.300 --> ")


@pytest.mark.slow
def test_a_folder_is_redone_when_the_options_have_changed(punctuate, tmp_path):
    write(tmp_path, {"in/a.ctm": ctm(), "in/b.ctm": ctm()})

    def summary(*arguments):
        return punctuate(*arguments, "--out-dir", "out").stderr.splitlines()[-1]

    assert summary("in") == "2 written, 0 up to date, 0 failed"
    assert summary("in/a.ctm", "--style", "basic") == "1 written, 0 up to date, 0 failed"
    assert summary("in", "--style", "basic") == "1 written, 1 up to date, 0 failed"
    for rttm, written in [(RTTM, 1), (RTTM, 0), (RTTM.replace("ben", "bob"), 1)]:
        write(tmp_path, {"who.rttm": rttm})
        assert summary("in/a.ctm", "--speakers", "who.rttm").startswith(f"{written} written")


@pytest.mark.parametrize("age_s", [-9, 9])
def test_a_transcript_of_the_users_own_is_neither_replaced_nor_up_to_date(punctuate, tmp_path, age_s):
    write(tmp_path, {"talk.ctm": ctm(), "talk.txt": "mine"})
    os.utime(tmp_path / "talk.txt", (0, (tmp_path / "talk.ctm").stat().st_mtime - age_s))

    done = punctuate("talk.ctm", "--out-dir", ".")

    assert (done.returncode, contents(tmp_path)["talk.txt"]) == (1, "mine")
    assert "talk.txt is there already; move it away, or pass --force" in done.stderr


@pytest.mark.slow
def test_two_folders_with_one_name_both_keep_their_outputs_even_when_moved(punctuate, tmp_path):
    write(tmp_path, {"jan/news.ctm": ctm(timed("snow fell")), "feb/news.ctm": ctm(timed("rivers rose"))})
    punctuate("jan", "--out-dir", "out")

    done = punctuate("feb", "--out-dir", "out")

    assert "made from jan/news.ctm, so the output of feb/news.ctm is out/news.ctm.txt" in done.stderr
    assert {name: text[:4] for name, text in contents(tmp_path / "out").items()} == {
        "news.txt": "Snow",
        "news.ctm.txt": "Rive",
    }
    (tmp_path / "feb").rename(tmp_path / "done")
    assert punctuate("done", "jan", "--out-dir", "out").stderr == "0 written, 2 up to date, 0 failed\n"


@pytest.mark.slow
def test_a_folder_from_before_there_were_receipts_is_kept_and_added_to(punctuate, tmp_path):
    write(tmp_path, {"in/a.ctm": ctm(), "in/new.ctm": ctm(), "in/redone.ctm": ctm()})
    write(tmp_path, old := {"out/a.txt": "Perhaps edited.", "out/redone.txt": "So is this."})
    os.utime(
        shutil.copy(SAMPLES / "formats" / "options-v1.txt", tmp_path / "out/.virgule.txt.options"), (0, 0)
    )

    done = punctuate("in", "--out-dir", "out")

    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "1 written, 0 up to date, 0 failed, 2 kept")
    os.utime(tmp_path / "out/redone.txt", (0, 0))
    assert punctuate("in", "--out-dir", "out").stderr.endswith("0 written, 1 up to date, 1 failed, 1 kept\n")
    assert contents(tmp_path).items() >= old.items()


def test_output_never_replaces_an_input(punctuate, tmp_path):
    write(tmp_path, {"in/a.txt": "good evening", "in/b.ctm": ctm()})
    (tmp_path / "link").symlink_to("in")

    done = punctuate("in/a.txt", "in/b.ctm", "--out-dir", "link", "--force")

    assert done.returncode == 1
    assert "would replace the input" in done.stderr
    assert "is the input folder" in error_line(punctuate("in", "--out-dir", "link"))
    assert contents(tmp_path / "in")["a.txt"] == "good evening"
    assert contents(tmp_path / "in")["b.txt"].startswith("Good evening")


def test_an_output_that_cannot_be_written_stops_nothing(punctuate, tmp_path):
    write(tmp_path, {"in/a.ctm": ctm(), "in/b.ctm": ctm(), "out/a.txt/in the way": ""})
    write(tmp_path, {f"in/{'z' * 255}": ctm()})
    done = punctuate("in", "--out-dir", "out")

    assert done.stderr.startswith("in/a.ctm: cannot write its output")
    assert "File name too long" in done.stderr
    assert (done.returncode, sorted(contents(tmp_path / "out"))) == (1, ["a.txt/in the way", "b.txt"])


def test_a_terminal_shows_a_progress_bar(tmp_path):
    write(tmp_path, {"a.ctm": ctm()})
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*VIRGULE, "punctuate", "a.ctm", "--out-dir", "out", "--threads", "1"]
    subprocess.run(command, cwd=tmp_path, stderr=terminal, env=environment(), timeout=PATIENCE_S, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)

    assert "Restoring:   0%|" in shown


RTTM = """;; from a diariser
SPKR-INFO news 1 <NA> <NA> <NA> unknown anna <NA> <NA>
SPEAKER news 1 2.50 2.00 <NA> <NA> ben <NA> <NA>
SPEAKER news 1 0.00 2.55 <NA> <NA> anna <NA> <NA>
SPEAKER news 1 5.00 1.00 <NA> <NA> anna <NA> <NA>
"""


def test_speakers_are_assigned_by_overlap_and_a_recording_that_has_none_is_pointed_out(punctuate, tmp_path):
    write(tmp_path, {"who.rttm": RTTM.encode("utf-16")})
    done = punctuate("--speakers", "who.rttm", "--to", "json", stdin=ctm() + ctm(recording="sport"))

    news, sport = ([word.get("speaker") for word in it["words"]] for it in json_lines(done.stdout))
    assert news == ["anna"] * 4 + ["ben"] * 4 + ["anna"]
    assert sport == [None] * 9
    assert done.stderr == "Warning: --speakers has no recording 'sport', so its words get no speakers\n"


_SPANS = st.tuples(st.integers(0, 30), st.integers(0, 9)).map(lambda it: (it[0], it[0] + it[1]))


@given(st.lists(_SPANS, min_size=1, max_size=8), _SPANS)
def test_no_turn_overlaps_a_word_more_than_the_one_chosen(spans, word):
    turns = SpeakerTurns(SpeakerTurn(*span, str(at)) for at, span in enumerate(spans))
    overlaps = [min(end, word[1]) - max(start, word[0]) for start, end in spans]
    assert overlaps[int(turns.label(Word("hi", *word)).speaker)] == max(overlaps)


def test_segments_join_utterances_in_order_of_time(punctuate, tmp_path):
    utterances = {"anna-1": PHRASES[0], "anna-2": PHRASES[2], "ben-1": PHRASES[1]}
    content = "".join(
        ctm([Word(it.word, it.start - words[0].start, it.end - words[0].start) for it in words], name, "1")
        for name, words in utterances.items()
    )
    segments = "".join(
        f"{name} news {words[0].start} {words[-1].end}\n" for name, words in utterances.items()
    )
    write(tmp_path, {"segments": segments})

    done = punctuate("--segments", "segments", "--to", "json", stdin=content + ctm(recording="stray"))

    assert done.stdout == punctuate("--to", "json", stdin=ctm()).stdout
    assert error_line(done) == "line 10: the utterance 'stray' is not in --segments"


@pytest.mark.parametrize("option", ["--speakers", "--segments"])
def test_a_bad_side_file_is_refused_by_line(punctuate, tmp_path, option):
    write(tmp_path, {"side": "\nSPEAKER news 1\n"})
    assert error_line(punctuate(option, "side", stdin=ctm())).startswith("Error: side line 2: not ")


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["unpacked", "gzip"])
def test_a_side_files_content_tells_its_compression_and_its_suffix_does_not(tmp_path, pack):
    write(tmp_path, {"who.rttm.gz": pack(RTTM.encode()), "segments.xz": pack(b"anna-1 news 2.5 4\n")})

    assert read_speakers(tmp_path / "who.rttm.gz")["news"].label(Word("hi", 3, 4)).speaker == "ben"
    assert read_segments(tmp_path / "segments.xz") == {"anna-1": ("news", 2.5)}


def restored(path, model):
    setup = config_of(model, preset="offline")
    return restore(path, FileReader(Profiles()).read(path), lambda stream: setup)


def test_corrections_are_made_in_place_on_the_clock_of_the_words_that_they_correct():
    def words(text):
        return [RestoredWord(Word(word, 1, 2), word, 1.0) for word in text.split()]

    def updates():
        script = [
            ("So he", []),
            ("will resign", []),
            ("at two", [Correction(3, 0, words("not"), "-- will not resign --")]),
            ("today.", [Correction(4, 2, words("until ten")), Correction(6, 0, words("later"))]),
            ("Sport.", []),
        ]
        index = 0
        for seq, (text, corrections) in enumerate(script):
            place = {"seq": seq, "index": index, "shift": 10.0 * seq, "time": 2.0}
            yield replace(sample, **place, committed=words(text), pending=(), corrections=corrections)
            index += len(text.split())

    sample = update_from_json(json_lines((SAMPLES / "messages" / "updates-v1.jsonl").read_text())[0])

    def written(to):
        return b"".join(Output(to, PROFILES["bbc"]).pieces("news", updates())).decode()

    assert written("text") == "So he will not resign until ten later today. Sport.\n"
    starts = [word["start"] for word in json.loads(written("json"))["words"]]
    assert starts == [1, 1, 11, 11, 11, 21, 21, 31, 31, 41]
    assert "will not resign\n" in written("srt")
    assert "-- will not resign --" in written("updates")


def test_joining_finals_keeps_repeats_breaks_restarts_and_languages_as_the_core_has_them(tmp_path):
    def final(text, start, **fields):
        return dialects.hypotheses(timed(text, start), True) | fields

    long = " ".join(f"w{number}" for number in range(2100))
    messages = [final("good evening", 300), final("Good evening.", 300), {"time": 305}, final("again", 0)]
    messages += [{"break": True}, final("oui oui", 1, language="fr"), final(long, 2), final("end", 700)]
    write(tmp_path, {"a": dialects.json_lines(messages)})

    def summary(updates):
        return [(word.text, it.language, it.shift) for it in updates for word in it.committed]

    one_by_one = played(read(dialects.json_lines(messages)), preset="offline").updates
    assert [summary(it.updates) for it in restored(tmp_path / "a", Script())] == [summary(one_by_one)]
    assert committed_text(one_by_one).startswith("Good evening again. Oui oui w0")


@pytest.mark.slow
def test_ten_times_the_file_takes_ten_times_the_model_and_no_more_memory(tmp_path):
    sizes = {"short": 1_200, "long": 12_000}
    write(tmp_path, {name: ctm(timed("the river rose overnight " * (it // 4))) for name, it in sizes.items()})
    meter = [sys.executable, "-m", "support.metered", *(tmp_path / name for name in sizes)]
    costs = json.loads(subprocess.check_output(meter, cwd=ROOT / "tests", timeout=PATIENCE_S))
    (words, work, memory), (more_words, more_work, more_memory) = costs

    assert [words, more_words] == list(sizes.values())
    assert more_work == pytest.approx(10 * work, rel=0.2)
    assert more_memory < 1.5 * memory
