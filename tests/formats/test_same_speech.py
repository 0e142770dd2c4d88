from dataclasses import replace

import pytest

from formats import dialects
from formats.dialects import FILES, LIVE, PHRASES, WORDS, session
from formats.listening import decoded, heard, played, read, spans
from support.commands import json_lines, virgule
from virgule import Word


def expected(name):
    return spans(replace(word, end=None) if name == "sherpa-onnx" else word for word in WORDS)


@pytest.mark.parametrize("named", [False, True], ids=["detected", "named"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_words_and_times(name, named):
    hypotheses = read(FILES[name], name.split()[0] if named else None)

    assert spans(heard(hypothesis for hypothesis in hypotheses if hypothesis.final)) == expected(name)
    assert {hypothesis.stream for hypothesis in hypotheses} == {"news"}


@pytest.mark.parametrize("format", sorted(LIVE.keys() - {"whisper"}))
def test_a_partial_replaces_the_one_before(format):
    partials = [hypothesis for hypothesis in decoded(*session(format, PHRASES[1:2])) if not hypothesis.final]

    assert [dialects.text(partial.words) for partial in partials] == [
        "um",
        "the um",
        "the café um",
        "the café reopens um",
    ]


@pytest.mark.parametrize("format", LIVE)
def test_revised_words_come_out_once_on_one_clock(format):
    stream = played(decoded(*session(format)), settle_words=5, settle_s=9)

    assert spans(word.source for word in stream.words) == expected(format)
    assert {update.shift for update in stream.updates} == {0}


@pytest.mark.parametrize("format", LIVE)
def test_a_final_sent_twice_comes_out_once(format):
    messages = session(format)
    assert played(decoded(*messages, messages[-1]), settle_words=5, settle_s=9).spoken == dialects.text(WORDS)


@pytest.mark.parametrize("format", LIVE)
def test_a_clock_that_restarts_loses_no_word_and_moves_the_timeline_on(format):
    late = [[Word(word.word, word.start + 300, word.end + 300) for word in phrase] for phrase in PHRASES]
    stream = played(decoded(*session(format, late), *session(format)), settle_words=5, settle_s=9)

    assert stream.spoken == dialects.text(WORDS + WORDS)
    starts = [word.source.start + update.shift for update in stream.updates for word in update.committed]
    assert starts == sorted(starts)


def test_punctuate_gives_the_same_text_for_every_format(tmp_path):
    names = [name for name in FILES if name != "sherpa-onnx"]  # with no ends, it has no pauses
    for number, name in enumerate(names):
        (tmp_path / f"{number:02}").write_text(FILES[name], encoding="utf-8")

    done = virgule("punctuate", tmp_path, "--threads", 1)

    assert (done.returncode, done.stderr) == (0, "")
    first, *others = done.stdout.splitlines()
    assert first.startswith("Good evening")
    assert others == [first] * (len(names) - 1)


@pytest.mark.parametrize(
    "content",
    [FILES["speechmatics"], FILES["ctm"], FILES["srt"], FILES["vtt"], FILES["csv"], FILES["whisper job"]],
    ids=["speechmatics", "ctm", "srt", "vtt", "csv", "indented"],
)
def test_the_pipe_detects_formats_too(content):
    done = virgule("stream", "--threads", 1, stdin=content)

    assert (done.returncode, done.stderr) == (0, "")
    words = [word for update in json_lines(done.stdout) for word in update["committed"]]
    assert [(word["word"], word["start"], word["end"]) for word in words] == spans(WORDS)
