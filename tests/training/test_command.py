"""`virgule-train` as a user runs it."""

import shutil
import subprocess

import click
import pytest
import torch
from click.testing import CliRunner

from support.commands import PATIENCE_S, environment, wait_until
from support.training import SAMPLE_RECIPE, SAMPLE_RUN, VIRGULE_TRAIN, run, source, write_recipe
from virgule import Restorer, Word, text_of
from virgule.model.manifest import Manifest
from virgule_training.cli import main
from virgule_training.fit.checkpoint import Checkpoint

STEPS = 120


def invoke(*arguments, **variables):
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights_and_exports(corpora, encoder, tmp_path):
    settings = {"dropout": 0.05, "dev_every_steps": 20}
    counting = [source("counting", "en")]
    recipe = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, counting, STEPS, settings, dev=counting)

    def start(work):
        command = [VIRGULE_TRAIN, recipe, "--corpora", corpora, "--work", tmp_path / work, "--threads", "1"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*command, "--device", "cpu"], **pipes, text=True, env=environment())

    def finish(work):
        process = start(work)
        bundle, log = process.communicate(timeout=PATIENCE_S)
        assert (process.returncode, bundle) == (0, f"{tmp_path / work / 'bundle'}\n"), log
        return log

    with start("killed") as process:
        wait_until(lambda: (tmp_path / "killed/checkpoint.pt").exists() or process.poll(), "a checkpoint")
        process.kill()
    assert 0 < Checkpoint.load(tmp_path / "killed").progress.step < STEPS
    resumed_log, whole_log = finish("killed"), finish("whole")

    assert "step 20: loss" in whole_log
    assert "step 20: loss" not in resumed_log
    assert "dev F1 counting.jsonl" in resumed_log
    resumed, whole = (
        Checkpoint.load(tmp_path / it).student.tagger.state_dict() for it in ("killed", "whole")
    )
    assert [name for name in whole if not torch.equal(resumed[name], whole[name])] == []
    assert Manifest.read(tmp_path / "killed/bundle") == Manifest.read(tmp_path / "whole/bundle")

    starts = (0.0, 0.3, 1.4, 1.7, 2.0, 3.1, 3.4)
    words = [Word("two", start, start + 0.3) for start in starts]
    restored = Restorer(tmp_path / "killed/bundle", threads=1).restore_words(words)
    assert text_of(restored) == "Two two. Two two two. Two two."


def test_export_only_takes_the_card_from_the_recipe_and_the_training_from_the_run(tmp_path):
    recipe = tmp_path / "renamed.toml"
    recipe.write_text(
        f"extends = '{SAMPLE_RECIPE}'\nname = 'news'\nversion = '2.1'\ndescription = 'For bulletins.'\n"
        "weaknesses = ['No sport.']\nseed = 99\n"
    )
    done = invoke(recipe, "--work", SAMPLE_RUN, "--out", tmp_path / "out", "--export-only")
    assert done.exit_code == 0, done.output
    manifest, card = Manifest.read(tmp_path / "out"), (tmp_path / "out/README.md").read_text()
    assert (manifest.name, manifest.version) == ("news", "2.1")
    assert card.startswith("# news 2.1\n\nFor bulletins.\n")
    assert card.endswith("## Known weaknesses\n\n- No sport.\n")
    assert "seed 3" in card


def test_only_an_export_that_is_as_it_was_left_is_replaced_without_force(tmp_path):
    export = [SAMPLE_RECIPE, "--work", SAMPLE_RUN, "--export-only", "--out"]
    theirs, own = shutil.copytree(SAMPLE_RUN.with_name("bundle-2"), tmp_path / "theirs"), tmp_path / "own"
    assert "is there already" in invoke(*export, theirs).stderr
    assert (theirs / "gate.npz").exists()
    assert [invoke(*export, own).exit_code for _ in range(2)] == [0, 0]
    (own / "README.md").write_text("Our notes.")
    assert "README.md has changed since Virgule wrote it" in invoke(*export, own).stderr
    assert (own / "README.md").read_text() == "Our notes."

    assert [invoke(*export, folder, "--force").exit_code for folder in (theirs, own)] == [0, 0]
    assert Manifest.read(theirs) == Manifest.read(own)
    (own / "notes.txt").write_text("More notes.")
    assert "holds notes.txt" in invoke(*export, own, "--force").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["own", "theirs"]


def test_every_option_has_a_variable(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr("virgule_training.run.run_recipe", lambda *args, **named: calls.append((args, named)))
    values = {name: str(tmp_path / name) for name in ("corpora", "work", "out")}
    values |= {"encoding": "cp1250", "device": "cpu", "threads": "3", "export_only": "1", "add_gate": "b"}
    values |= {"force": "1", "download": "1"}
    assert values.keys() == {param.name for param in main.params if isinstance(param, click.Option)}
    invoke(VIRGULE_RECIPE="fast", **{f"VIRGULE_{name.upper()}": value for name, value in values.items()})
    named = {"encoding": "cp1250", "device": "cpu", "threads": 3, "export_only": True, "gate_for": "b"}
    named |= {"force": True, "fetch": True}
    assert calls == [(("fast", tmp_path / "corpora", tmp_path / "work", tmp_path / "out"), named)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quick"], "no recipe 'quick'; name a TOML file or one of: accurate, fast"),
        (["fast"], "there is no en/earnings22.train.jsonl.xz; check --corpora, or pass --download"),
        (["fast", "--export-only"], "no checkpoint in runs/fast"),
        (
            ["fast", "--export-only", "--work", SAMPLE_RUN, "--out", "b"],
            "a run with model.encoder = 'encoder'",
        ),
        (["fast", "--work", "a", "--out", "a"], "the bundle would replace the checkpoint"),
        (["fast", "--out", "papers"], "papers holds notes.txt, which is no part of a bundle"),
        (["fast", "--work", "torn", "--export-only"], "checkpoint.pt is damaged"),
        (["fast", "--encoding", "polish"], "there is no encoding 'polish'"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, name in (("papers", "notes.txt"), ("torn", "checkpoint.pt")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_bytes((SAMPLE_RUN / "checkpoint.pt").read_bytes()[:9000])
    done = invoke(*arguments)
    [line] = done.stderr.splitlines()
    assert done.exit_code == 1
    assert message in line
    assert (tmp_path / "papers/notes.txt").exists()


def test_a_run_that_diverges_keeps_its_last_good_checkpoint(corpora, tmp_path):
    work = shutil.copytree(SAMPLE_RUN, tmp_path / "work")
    recipe = tmp_path / "wild.toml"
    recipe.write_text(f"extends = '{SAMPLE_RECIPE}'\n[training]\nsteps = 2900\nlearning_rate = 1e30\n")
    done = invoke(recipe, "--corpora", corpora, "--work", work)
    assert done.stderr.endswith("lower the learning rates\n")
    assert Checkpoint.load(work).progress.step == 2000


def test_a_budget_in_minutes_ends_the_run(corpora, encoder, tmp_path):
    base = write_recipe(tmp_path / "base.toml", {"encoder": encoder}, [source("en")], steps=10**9)
    recipe = tmp_path / "brief.toml"
    recipe.write_text(f"extends = '{base.name}'\n[training]\nminutes = 0.002\n")
    progress = Checkpoint.load(run(recipe, corpora).parent).progress
    assert progress.seconds >= 0.12
    assert progress.curve[-1]["step"] == progress.step


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_run_on_cuda_learns_from_a_teacher_and_resumes(corpora, encoder, tmp_path):
    keys = {"teacher": {"model": SAMPLE_RUN}, "dev": [source("en")], "test": [source("en")]}
    for steps in (100, 400):
        recipe = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, [source("en")], steps, **keys)
        bundle = run(recipe, corpora, device="cuda")
    assert Checkpoint.load(bundle.parent).progress.test["en.jsonl"]["f1"] > 80
