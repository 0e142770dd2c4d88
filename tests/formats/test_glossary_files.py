"""A glossary, from its file to the text of each command."""

import json
import subprocess

import pytest

from support.commands import (
    PATIENCE_S,
    SAMPLES,
    VIRGULE,
    environment,
    error_line,
    json_lines,
    virgule,
    wait_until,
)
from virgule.errors import InputError
from virgule.formats.glossary import read_glossary
from virgule.text.glossary import Glossary

SAMPLE = SAMPLES / "glossary-v1.txt"
ENTRIES = ["von der Leyen", "COP30", "Xunta de Galicia", "Łódź", "#MeToo", "C#"]


def say(stream, text):
    return {"stream": stream, "words": [{"word": word} for word in text.split()], "break": True}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_version_is_read_however_it_was_saved(tmp_path, encoding):
    text = SAMPLE.read_text("utf-8").replace("\n", " \r\n").replace("ó", "o\u0301")
    (tmp_path / "g").write_bytes(text.encode(encoding))
    assert read_glossary(tmp_path / "g") == read_glossary(SAMPLE) == Glossary(ENTRIES)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"NATO\nNato\n", "line 2: 'Nato' is also spelled 'NATO'"),
        (b"# virgule-glossary 2\n", "line 1: .*upgrade"),
        ("BBC\nŁódź\n".encode("cp1250"), "line 2: not valid UTF-8; save the glossary as UTF-8"),
        (b"PK\x03\x04\x14\x00\x00", "line 1: not a text file"),
    ],
)
def test_a_broken_glossary_is_refused_by_line(tmp_path, content, reason):
    (tmp_path / "g").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        read_glossary(tmp_path / "g")


def test_a_missing_glossary_stops_the_command(tmp_path):
    assert "gone.txt: No such file" in error_line(
        virgule("punctuate", "--glossary", "gone.txt", cwd=tmp_path)
    )


def test_a_glossary_beats_the_model_and_keeps_marks_out_of_a_phrase_despite_pauses(tmp_path):
    (tmp_path / "g").write_text(SAMPLE.read_text("utf-8") + "no iT iS not\n", "utf-8")
    spoken = "president VON DER LEYEN told cop30 of the xunta de galicia's plan is it good no it is not"
    content = "".join(f"news A {2 * at}.0 0.3 {word}\n" for at, word in enumerate(spoken.split()))

    text = virgule("punctuate", "--threads", 1, "--glossary", tmp_path / "g", stdin=content).stdout

    for phrase in ("on der Leyen", "COP30", "Xunta de Galicia's", "o iT iS not"):
        assert phrase in text


def test_a_phrase_holds_when_its_words_come_one_by_one_and_only_for_the_streams_named(tmp_path):
    (tmp_path / "virgule.toml").write_text(f"[streams.'tv*']\nglossary = '{SAMPLE}'\n")
    (tmp_path / "all.txt").write_text("XUNTA\n")
    spoken = "the xunta de galicia met today".split()
    messages = [
        {"stream": stream, "words": [{"word": word, "start": at, "end": at + 0.3}]}
        for at, word in enumerate(spoken)
        for stream in ("tvg", "radio")
    ]
    options = ["--config", "virgule.toml", "--glossary", "all.txt", "--threads", 1]

    updates = json_lines(virgule("stream", *options, stdin=messages, cwd=tmp_path).stdout)

    tvg, radio = (
        " ".join(
            word["text"] for update in updates if update["stream"] == stream for word in update["committed"]
        )
        for stream in ("tvg", "radio")
    )
    assert "Xunta de Galicia" in tvg
    assert "XUNTA" in radio


def test_the_pipe_takes_up_an_edit_and_outlasts_a_broken_one(tmp_path):
    glossary = tmp_path / "names.txt"
    glossary.write_text("zORBlat\n")
    command = [*VIRGULE, "stream", "--glossary", glossary, "--threads", "1"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    with subprocess.Popen(command, **pipes, text=True, env=environment()) as pipe:

        def spelling():
            print(json.dumps(say("news", "we met zorblat today")), file=pipe.stdin, flush=True)
            return json.loads(pipe.stdout.readline())["committed"][2]["text"].strip(",.")

        assert spelling() == "zORBlat"
        glossary.write_text("ZorBLAT\nBBC\n")
        assert spelling() == "ZorBLAT"
        glossary.write_text("zorblaT\nZorblat\n")
        assert spelling() == "ZorBLAT"
        _, errors = pipe.communicate(timeout=PATIENCE_S)

    assert "the old glossary stays in use" in errors


@pytest.mark.slow
def test_the_worker_takes_up_an_edit_and_outlasts_a_broken_one(deployment, tmp_path):
    glossary = tmp_path / "names.txt"
    glossary.write_text("zORBlat\n")
    worker = deployment.start_worker("--glossary", glossary).until_ready()

    def spelling():
        count = len(deployment.words("news"))
        deployment.send(say("news", "we met zorblat today"))
        deployment.read(lambda: len(deployment.words("news")) == count + 4)
        return deployment.words("news")[-2].text.strip(",.")

    assert spelling() == "zORBlat"
    glossary.write_text("ZorBLAT\nBBC\n")
    wait_until(lambda: spelling() == "ZorBLAT", "the edit to be taken up")
    glossary.write_text("zorblaT\nZorblat\n")
    wait_until(lambda: "names.txt line 2" in worker.log.read_text(), "the broken edit to be reported")
    assert spelling() == "ZorBLAT"
    assert len({update.config for update in deployment.updates["news"]}) == 2
