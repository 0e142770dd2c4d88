"""`virgule captions` on a pipe: its files, and what a restart does to them."""

import json
import shutil
import signal
import socket
import subprocess
from xml.etree import ElementTree

import pytest

from captions.parsers import by_ttconv
from captions.speech import BBC, NEWS, Run, as_lines, plain, rendered, said, untimed
from support.commands import SAMPLES, VIRGULE, environment, error_line, virgule
from virgule.captions.files import CAPTION_FORMATS, file_stem
from virgule.captions.live.files import GrowingFile
from virgule.captions.live.output import CaptionMetrics
from virgule.captions.live.store import LiveStreamState, opened_store, state_file
from virgule.captions.live.stream import CaptionOptions, LiveStream

ALL_FORMATS = [option for format in CAPTION_FORMATS for option in ("--to", format)]


def captions(*options, updates):
    return virgule("captions", *options, stdin=as_lines(updates))


def spoken(vtt):
    return " ".join(line for line in vtt.splitlines()[1:] if line and "-->" not in line)


def holds(path, text):
    return lambda: path.exists() and text in path.read_text()


def test_webvtt_goes_to_standard_output_by_default():
    updates = [Run().close(said(NEWS))]

    done = captions(updates=updates)

    assert (done.returncode, done.stdout, done.stderr) == (0, rendered(updates, "vtt"), "")


def test_options_override_the_profile():
    options = ["--profile", "Netflix", "--lines", 1, "--line-length", 20, "--max-wpm", 60, "--to", "srt"]

    done = captions(*options, updates=[Run().close(said("Snow has closed roads across Scotland."))])

    assert [cue.split("\n")[2:] for cue in done.stdout.strip().split("\n\n")] == [
        ["Snow has closed"],
        ["roads"],
        ["across Scotland."],
    ]
    assert "too fast for 60 words a minute, the" in done.stderr


def test_a_settings_file_may_name_one_format_or_several(tmp_path):
    for to in ('"srt"', '["srt"]'):
        (tmp_path / "virgule.toml").write_text(f"[captions]\nto = {to}\n")

        done = captions("--config", tmp_path / "virgule.toml", updates=[Run().close(said("Hello."))])

        assert done.stdout == "1\n00:00:00,000 --> 00:00:01,000\nHello.\n\n"


def test_a_recording_gives_the_same_files_as_render_for_each_stream(tmp_path):
    streams = {"news": Run().whole(said(NEWS)), "sport": Run("sport").whole(said("A: Goal. B: Offside."))}
    recording = tmp_path / "updates.jsonl"
    recording.write_text(as_lines(sorted(streams["news"] + streams["sport"], key=lambda update: update.seq)))

    with recording.open() as stdin:
        command = [*VIRGULE, "captions", "--out", tmp_path, *ALL_FORMATS]
        subprocess.run(command, stdin=stdin, env=environment(), check=True)

    for name, updates in streams.items():
        for format, suffix in CAPTION_FORMATS.items():
            assert (tmp_path / f"{name}{suffix}").read_text() == rendered(updates, format)


def test_a_second_stream_on_standard_output_is_pointed_out():
    updates = [Run().close(said("News.")), Run("sport").close(said("Sport."))]

    both, one = captions(updates=updates), captions("--stream", "sp*", updates=updates)

    assert "'sport' and any others are left out; use --out or --stream" in error_line(both)
    assert (spoken(both.stdout), spoken(one.stdout), one.returncode) == ("News.", "Sport.", 0)


def test_a_bad_line_is_reported_and_the_rest_is_captioned():
    run = Run()
    first, last = as_lines([run.update(said("One two"))]), as_lines([run.close(said("three.", 0.8))])
    odd = [
        json.dumps(json.loads(last) | fields) + "\n"
        for fields in ({"time": 1e300}, {"origin": 5}, {"version": 9})
    ]

    done = virgule("captions", stdin="".join([first, "{oops\n", '{"words": []}\n', *odd, first, last]))

    assert (done.returncode, spoken(done.stdout)) == (1, "One two three.")
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        f"line {number}" for number in range(2, 7)
    ]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--to", "hls"], "name a folder with --out"),
        (["--to", "srt", "--to", "vtt"], "name a folder with --out"),
        (["--start-timecode", "10:00:00:30"], "write it as 10:00:00:00"),
        (["--encoder", "news=127.0.0.1:1", "--encoder-args", "2\r\x016"], "give a channel, a number of rows"),
        (["--lines", 9], "--lines must be from 1 to 4"),
        (["--hls-anchor", "2026-03-01T18:00:00=5"], "as 2026-03-01T18:00:00Z=900000"),
        (["--zoom", "news=http://127.0.0.1/cc?signature=s3cr3t"], "keep the URL in that file"),
        (["--youtube", "news=s3cr3t"], "cannot read the --youtube file for 'news'"),
        (["--zoom", f"news={__file__}"], "must hold one http or https URL"),
    ],
)
@pytest.mark.slow
def test_a_wrong_option_gets_one_line_of_advice(options, advice):
    line = error_line(virgule("captions", *options))

    assert advice in line
    assert "s3cr3t" not in line


def test_a_port_that_is_taken_gets_one_line_of_advice():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = virgule("captions", "--web-port", taken.getsockname()[1])

    assert "set --web-port" in error_line(done)


def test_any_stream_name_gives_its_own_file_inside_the_folder(tmp_path):
    names = ["../up", "a/b", "a b", "a-b", ".virgule", "..", "CON", "x" * 256, "<script>", "ż", "ź", "a\nb\0"]
    out = tmp_path / "out"

    done = captions(
        "--out",
        out,
        "--to",
        "vtt",
        "--to",
        "hls",
        updates=[Run(name).close(said(f"{at}.")) for at, name in enumerate(names)],
    )

    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [out])
    assert [spoken((out / f"{file_stem(name)}.vtt").read_text()) for name in names] == [
        f"{at}." for at in range(12)
    ]
    assert file_stem("a-b") == "a-b"


def test_a_file_grows_in_mid_sentence_is_always_whole_and_can_be_rotated(start, tmp_path):
    run, ttml = Run(), tmp_path / "news.ttml"
    live = start("--out", tmp_path, "--to", "ttml", "--max-hold", 0.2)

    live.send(run.update(said("and still more snow"))).until(holds(ttml, "</tt>"), "a cue")
    first = ttml.rename(tmp_path / "yesterday.ttml")
    live.send(run.update(said("fell overnight", 2))).until(holds(ttml, "</tt>"), "a new file")

    assert ["".join(ElementTree.parse(path).getroot().itertext()).strip() for path in (first, ttml)] == [
        "and still more snow",
        "fell overnight",
    ]
    assert "give each its own --out" in error_line(captions("--out", tmp_path, updates=[]))
    assert live.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_repeats_no_cue_and_loses_none(start, tmp_path, how):
    updates, options = Run().whole(said(NEWS)), ["--out", tmp_path, *ALL_FORMATS, "--max-hold", 60]
    live = start(*options).send(*updates[:20])
    live.until(holds(tmp_path / "news.vtt", "England."), "two cues")
    live.process.send_signal(how)
    live.process.wait()

    again = captions(*options, updates=updates)

    assert again.returncode == 0
    assert spoken((tmp_path / "news.vtt").read_text()) == plain(NEWS)
    assert (tmp_path / "news.txt").read_text() == rendered(updates, "paragraphs")
    assert (tmp_path / "news.scc").read_text() == rendered(updates, "scc")
    numbers = [cue.split("\n")[0] for cue in (tmp_path / "news.srt").read_text().strip().split("\n\n")]
    assert numbers == [str(number + 1) for number in range(len(numbers))]


@pytest.mark.parametrize("is_written", [False, True])
def test_a_crash_on_either_side_of_the_write_leaves_each_cue_once(tmp_path, monkeypatch, is_written):
    updates, options = [Run().close(said(NEWS))], CaptionOptions(profile=BBC, formats=["ttml"], out=tmp_path)
    write = GrowingFile.publish

    def crash(file):
        if is_written:
            write(file)
        raise SystemExit

    with opened_store(tmp_path) as store:
        stream = LiveStream(LiveStreamState("news"), options, store, CaptionMetrics())
        with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
            patch.setattr(GrowingFile, "publish", crash)
            stream.push(updates[0], None, 0)
        LiveStream(store.load("news"), options, store, CaptionMetrics())

    assert (tmp_path / "news.ttml").read_text() == rendered(updates, "ttml")


@pytest.mark.slow
def test_another_programme_under_the_same_run_name_is_not_taken_for_a_repeat(tmp_path):
    days = ["Good evening, and welcome. It is Monday.", "Good evening, and welcome. It is Tuesday."]

    for day in (*days, days[1]):
        done = captions("--out", tmp_path, updates=Run().whole(untimed(day)))

    vtt = (tmp_path / "news.vtt").read_text()
    times = [time for line in vtt.splitlines() if "-->" in line for time in line.split(" --> ")]
    assert spoken(vtt) == " ".join(days)
    assert times == sorted(times)
    assert "8 updates are in" in done.stderr


@pytest.mark.parametrize("sample", ["state-v1", "state-v2", "state-v3"])
@pytest.mark.slow
def test_saved_state_still_resumes(tmp_path, sample):
    """Each sample was saved after the first 20 updates, with words held and a segment still to come."""
    shutil.copytree(SAMPLES / "captions" / sample, tmp_path, dirs_exist_ok=True)
    updates = Run().whole(said(NEWS))

    done = captions("--out", tmp_path, *ALL_FORMATS, "--to", "hls", updates=updates)

    assert (done.returncode, spoken((tmp_path / "news.vtt").read_text())) == (0, plain(NEWS))
    assert (tmp_path / "news.txt").read_text() == rendered(updates, "paragraphs")
    assert "north of England." in (tmp_path / "news.hls" / "1.vtt").read_text()
    assert not list(tmp_path.glob("*+*"))
    rows = by_ttconv((tmp_path / "news.scc").read_text(), "scc")
    assert " ".join(text.split("\n")[-1] for _, _, text in rows) == plain(NEWS)


@pytest.mark.parametrize("sample", ["state-v1", "state-v2", "state-v3"])
@pytest.mark.slow
def test_files_that_were_edited_since_any_release_saved_its_state_are_kept(tmp_path, sample):
    shutil.copytree(SAMPLES / "captions" / sample, tmp_path, dirs_exist_ok=True)
    edits = {
        "news.vtt": ("Heavy", "Havy"),
        "news.srt": ("Heavy", "Very heavy"),
        "news.hls/index.m3u8": (":4", ":6"),
    }
    edited = {tmp_path / name: (tmp_path / name).read_text().replace(*edit) for name, edit in edits.items()}
    for path, text in edited.items():
        path.write_text(text)

    captions("--out", tmp_path, *ALL_FORMATS, "--to", "hls", updates=Run().whole(said(NEWS))[20:])

    assert {path: path.read_text() for path in edited} == edited
    assert spoken((tmp_path / "news+2.vtt").read_text()) == plain(NEWS).partition("England. ")[2]
    assert (tmp_path / "news+2.srt").read_text().startswith("1\n")
    assert (tmp_path / "news+2.hls" / "index.m3u8").read_text().endswith("ENDLIST\n")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\0\xff" * 9,
        b"[]",
        b'{"version": 1, "state": {"stream": 5}}',
        b'{"version": 3, "state": {"stream": "news", "files": {"srt": {"writer": {"count": "x"}}}}}',
    ],
)
@pytest.mark.slow
def test_damaged_state_is_set_aside_and_stops_no_stream(tmp_path, content):
    news, sport = Run(), Run("sport")
    captions("--out", tmp_path, updates=[news.update(said("One.")), sport.update(said("Goal."))])
    (damaged := tmp_path / ".virgule" / state_file("news")).write_bytes(content)

    done = captions("--out", tmp_path, updates=[news.close(said("Two.", 5)), sport.close(said("Foul.", 5))])

    texts = {path.stem: spoken(path.read_text()) for path in tmp_path.glob("*.vtt")}
    assert (done.returncode, texts) == (0, {"news": "One.", "news+2": "Two.", "sport": "Goal. Foul."})
    assert damaged.with_suffix(".json.damaged").read_bytes() == content
    assert f"{damaged} was damaged" in done.stderr


def test_state_from_a_later_release_is_left_as_it_is(tmp_path):
    (tmp_path / ".virgule").mkdir()
    (later := tmp_path / ".virgule" / state_file("news")).write_text('{"version": 99}')

    assert "upgrade" in error_line(captions("--out", tmp_path, updates=[]))
    assert later.read_text() == '{"version": 99}'
