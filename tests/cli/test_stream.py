import errno
import json
import os
import resource
import signal
import subprocess
import sys

import psutil
import pytest

from broker import free_port
from support.commands import PATIENCE_S, SAMPLES, VIRGULE, environment, error_line, json_lines, virgule


def said(text, **fields):
    return {"words": [{"word": word} for word in text.split()], **fields}


def texts(done):
    streams = {}
    for update in json_lines(done.stdout):
        streams.setdefault(update["stream"], []).extend(word["text"] for word in update["committed"])
    return {name: " ".join(words) for name, words in streams.items()}


@pytest.fixture
def running():
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*VIRGULE, "stream", "--max-wait", "0.3", "--threads", "1"],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=environment(),
    ) as it:
        it.stdin.write(json.dumps(said("thank you")).encode() + b"\n")
        it.stdin.flush()
        yield it
        it.kill()


def test_the_end_of_input_closes_every_stream_and_a_name_can_be_used_again():
    done = virgule("stream", stdin=[said("one", close=True), said("two", stream="b"), said("three")])
    closes = [(it["stream"], it["run"], it["index"]) for it in json_lines(done.stdout) if it["closed"]]
    assert (done.returncode, closes) == (0, [("default", "1", 0), ("b", "2", 0), ("default", "3", 0)])


def test_empty_input_is_no_error():
    done = virgule("stream", stdin="\n\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_bad_lines_are_named_and_the_rest_goes_on():
    good = [json.dumps(said(word)).encode() for word in ("thank", "you")]
    done = virgule(
        "stream", stdin=b"\n".join([good[0], b"{oops", b'{"words": "\xff"}', b'{"time": -1}', good[1]])
    )

    assert (done.returncode, texts(done)) == (1, {"default": "Thank you."})
    reasons = ["line 2: not valid JSON", "line 3: not valid UTF-8", 'line 4: "time" must be seconds']
    assert all(map(str.startswith, done.stderr.splitlines(), reasons))
    assert len(done.stderr.splitlines()) == 3


def test_streams_past_the_limit_are_refused():
    done = virgule("stream", "--max-streams", 1, stdin=[said("yes", stream="a"), said("no", stream="b")])
    assert list(texts(done)) == ["a"]
    assert "line 2: too many streams" in error_line(done)


@pytest.mark.slow
def test_a_record_of_a_million_words_is_refused_under_a_memory_cap(running):
    """The cap is what the pipe had once its model was running, and 300 MB."""
    running.stdout.readline()
    cap = psutil.Process(running.pid).memory_info().data + 300 * 10**6
    resource.prlimit(running.pid, resource.RLIMIT_DATA, (cap, cap))
    records = [
        {"words": [{"word": "ab"}] * 1_000_000},
        {"words": ["ab"] * 3_000_000},
        {"words": [[]] * 4_000_000},
        {"text": "ab " * 1_000_000, "result": []},
        {"partial": "ab " * 1_000_000},
        said("goodbye"),
    ]
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    output, errors = running.communicate(lines.encode(), PATIENCE_S)

    assert [line.split(":")[0] for line in errors.decode().splitlines()] == [f"line {n}" for n in range(2, 7)]
    assert errors.count(b"the limit") == 5
    assert json_lines(output.decode())[-1]["committed"][-1]["word"] == "goodbye"


@pytest.mark.parametrize("command", ["stream", "punctuate"])
def test_a_full_disk_is_named_once(command):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = subprocess.run(
            [*VIRGULE, command, "--threads", "1"],
            input=json.dumps(said("thank you")),
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env=environment(),
        )
    assert error_line(done) == f"Error: standard output: {os.strerror(errno.ENOSPC)}"


@pytest.mark.parametrize("command", ["replay", "evaluate"])
@pytest.mark.slow
def test_a_file_on_a_full_disk_is_named(command):
    samples = SAMPLES / "evaluation"
    options = {
        "replay": ["--output", "/dev/full", "--threads", 1],
        "evaluate": ["--html", "/dev/full", "--reference", samples / "reference.txt"],
    }
    done = virgule(command, samples / "range-v1.jsonl", *options[command])
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        f"Error: /dev/full: {os.strerror(errno.ENOSPC)}",
    )


def test_words_show_at_once_and_are_committed_when_input_stops(running):
    updates = [json.loads(running.stdout.readline())]
    while updates[-1]["pending"]:
        updates.append(json.loads(running.stdout.readline()))

    assert len(updates[0]["committed"] + updates[0]["pending"]) == 2
    assert (updates[-1]["cause"], updates[-1]["closed"]) == ("idle", False)


def test_a_signal_closes_the_streams_and_loses_nothing(running):
    first = running.stdout.readline()
    running.send_signal(signal.SIGTERM)
    updates = json_lines((first + running.stdout.read()).decode())

    assert (running.wait(), updates[-1]["closed"]) == (0, True)
    assert sum(len(update["committed"]) for update in updates) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["stream", "--language", "klingon"],
            "'klingon' is not a language; give a two-letter code such as",
        ),
        (["stream", "--model", "nowhere"], "there is no model 'nowhere'"),
        (["stream", "--model", "fast", "--model=accurate"], "--model is given more than once"),
        (["punctuate", "a.txt", "--model", "fast", "--model", "auto"], "--model is given more than once"),
        (["stream", "--language", "auto"], "--language auto is for `virgule punctuate`"),
        (["stream", "--model", SAMPLES], "is not a bundle"),
        (["stream", "--device", "cuda"], "CUDA_VISIBLE_DEVICES hides every GPU"),
        (["stream", "--preset", "quick"], "'quick' is not one of 'live', 'careful', 'offline'"),
        (["stream", "--from", "morse"], "'morse'"),
        (["stream", "--glossary", "missing.txt"], "missing.txt: No such file"),
        (["stream", "--config", "missing.toml"], "cannot read missing.toml"),
        (["stream", "--nonsense"], "--nonsense"),
    ],
)
def test_a_wrong_option_gets_one_line(arguments, message):
    assert message in error_line(virgule(*arguments, env={"CUDA_VISIBLE_DEVICES": ""}))


def test_an_unreachable_broker_gets_one_line():
    line = error_line(virgule("serve", "--broker", f"127.0.0.1:{free_port()}"))
    assert "cannot connect to Kafka at 127.0.0.1" in line
    assert "make broker" in line


@pytest.mark.slow
def test_settings_of_version_1_come_from_flag_then_variable_then_file():
    def languages(*arguments, **env):
        streams = ["tv3", "sport-1", "sport-cymru"]
        config = SAMPLES / "settings" / "virgule-v1.toml"
        done = virgule(
            "stream",
            "--config",
            config,
            *arguments,
            stdin=[said("cop30", stream=it) for it in streams],
            env=env,
        )
        return {update["stream"]: update["language"] for update in json_lines(done.stdout)}, done

    from_file, done = languages()
    assert from_file == {"tv3": "de", "sport-1": "en", "sport-cymru": "cy"}
    assert texts(done) == {"tv3": "COP30.", "sport-1": "COP30.", "sport-cymru": "cop30"}
    # The model spells it so by itself, so only the digest shows which stream has the glossary.
    configs = {update["stream"]: update["config"] for update in json_lines(done.stdout)}
    glossary = SAMPLES / "settings" / "sport.txt"
    for stream, flags in {
        "tv3": ["--language=de"],
        "sport-1": ["--model=fast", "--preset=careful", "--style=basic", f"--glossary={glossary}"],
    }.items():
        alone = virgule("stream", "--max-words=4", *flags, stdin=[said("cop30")])
        assert json_lines(alone.stdout)[-1]["config"] == configs[stream]
    assert languages(VIRGULE_LANGUAGE="it")[0] == from_file | {"tv3": "it"}
    assert languages("--language", "es", VIRGULE_LANGUAGE="it")[0] == from_file | {"tv3": "es"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('langauge = "en"', "'langauge' is no option; did you mean language?"),
        ("[stream]\nweb_port = 1", "'web_port' is no option of stream"),
        ('[streams.a]\npreset = "quick"', "streams.'a': there is no preset 'quick'"),
        ("[streams.a]\nthreads = 2", "'threads' is not one of"),
        ("max_words = [1]", "max-words"),
        ("format_version = 2", "upgrade"),
        ("language = en", "is not TOML"),
    ],
)
def test_a_wrong_settings_file_gets_one_line(tmp_path, content, message):
    (tmp_path / "virgule.toml").write_text(content)
    assert message in error_line(virgule("stream", env={"VIRGULE_CONFIG": str(tmp_path / "virgule.toml")}))


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_a_command_shows_its_help_with_its_defaults(option):
    done = virgule("stream", option)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Usage: ")
    assert "[default: live]" in done.stdout


def test_captions_start_without_the_readers_of_recognisers():
    program = """
import sys
import virgule.cli.captions, virgule.captions.live.service, virgule.captions.live.stdin
print(sorted({"numpy", "rapidfuzz", "virgule.formats.registry"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"


def test_help_imports_no_model_code():
    program = """
import sys
from virgule.cli import COMMANDS, main
for command in ([], *([name] for name in COMMANDS)):
    main([*command, "--help"], standalone_mode=False)
print(sorted({"ctranslate2", "tokenizers", "numpy", "faust", "torch"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"
