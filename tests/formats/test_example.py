"""From synthesised speech, through PocketSphinx, to committed text."""

import re
import runpy
import shutil
import subprocess
import sys
from itertools import pairwise

import pytest

from support.commands import PATIENCE_S, ROOT, json_lines
from virgule import Settings, text_of
from virgule.wire import hypothesis_from_json

EXAMPLE = ROOT / "examples" / "pocketsphinx_live.py"
SCRIPT = (
    "Good evening. Here is the news. The river rose during the night, and the police have closed the old "
    "bridge. Is the road open yet? Nobody knows."
)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    if not shutil.which("flite"):
        pytest.skip("the example's test needs a speech synthesiser: apt-get install flite")
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    subprocess.run(["flite", "-voice", "rms", "-t", SCRIPT, "-o", path], check=True, timeout=PATIENCE_S)
    return str(path)


@pytest.fixture(scope="module")
def hypotheses(speech):
    return list(runpy.run_path(str(EXAMPLE))["recognise"](speech))


def committed_at_each_step(session, hypotheses):
    steps = [session.push(hypothesis) for hypothesis in hypotheses] + [session.close()]
    return [[word for update in updates for word in update.committed] for updates in steps]


@pytest.mark.parametrize("preset", ["live", "careful"])
def test_really_revised_partials_become_committed_text_before_the_final(hypotheses, restorer, preset):
    committed = committed_at_each_step(restorer.session(settings=Settings(preset=preset)), hypotheses)

    heard = [[word.word for word in hypothesis.words] for hypothesis in hypotheses]
    assert sum(bool(new) and new[: len(old)] != old for old, new in pairwise(heard)) >= 5
    steps = list(zip(committed, hypotheses, strict=False))
    assert sum(len(words) for words, hypothesis in steps if not hypothesis.final) >= 15
    words = [word for step in committed for word in step]
    said = [word.word for hypothesis in hypotheses if hypothesis.final for word in hypothesis.words]
    assert len(words) == pytest.approx(len(said), abs=2)
    assert all(earlier.source.start < later.source.start for earlier, later in pairwise(words))
    # A word may settle before the recogniser changes its mind, as in `good do you play`, but it was heard.
    assert all(word.source in hypothesis.words for words, hypothesis in steps for word in words)
    assert text_of([word for word in words if word.source.word in said]).startswith("Good evening")


def test_words_that_wait_until_they_are_firm_are_exactly_the_finals(hypotheses, restorer):
    session = restorer.session(settings=Settings(preset="careful", settle_words=4))
    words = [word for step in committed_at_each_step(session, hypotheses) for word in step]

    said = [word.word for hypothesis in hypotheses if hypothesis.final for word in hypothesis.words]
    assert [word.source.word for word in words] == said
    assert text_of(words).startswith("Good evening")


def test_the_examples_json_is_its_hypotheses(hypotheses, capsys):
    print_json = runpy.run_path(str(EXAMPLE))["print_json"]
    print_json.__globals__["recognise"] = lambda _: hypotheses
    print_json("speech.wav")
    assert list(map(hypothesis_from_json, json_lines(capsys.readouterr().out))) == hypotheses


@pytest.mark.slow
def test_the_example_prints_punctuated_text(speech):
    done = subprocess.run(
        [sys.executable, EXAMPLE, speech], capture_output=True, text=True, timeout=PATIENCE_S
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"Good evening[.,] .*police have closed.*[.?]\s*", done.stdout, re.IGNORECASE)
    assert done.stdout[0] == "G"
