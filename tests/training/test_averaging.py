"""Averaging a fine-tuned network with the bundle that it started from."""

import re
import shutil

import pytest
import torch

from support.training import SAMPLE_BUNDLE, run, source, write_lines, write_recipe
from virgule.errors import InputError, ModelError
from virgule_training.fit.checkpoint import FILE_NAME, Checkpoint
from virgule_training.network.student import Student

PAUSES = "pause"
"""A part of the network that is trained, and that a bundle keeps without rounding."""


def recipe_with(share, folder, sources, steps=10, bundle=SAMPLE_BUNDLE, **keys):
    settings = {"average_with_start": share}
    return write_recipe(folder / "r.toml", {"bundle": bundle}, sources, steps, settings, **keys)


def weights_of(bundle):
    return Student.from_bundle(bundle).tagger.state_dict()


def trained_weights(folder):
    return Checkpoint.load(folder / "r").student.tagger.state_dict()


@pytest.mark.parametrize("export_only", [False, True])
def test_the_bundle_lies_between_the_start_and_the_trained_weights(corpora, tmp_path, export_only):
    recipe = recipe_with(0.25, tmp_path, [source("en")])
    bundle = run(recipe, corpora)
    if export_only:
        shutil.rmtree(bundle)
        run(recipe, corpora, export_only=True)
    start, trained, exported = weights_of(SAMPLE_BUNDLE), trained_weights(tmp_path), weights_of(bundle)
    for name in (PAUSES, "head.weight", "bert.encoder.layer.0.output.LayerNorm.weight"):
        assert (trained[name] - start[name]).abs().max() > 0.005
        torch.testing.assert_close(exported[name], 0.25 * start[name] + 0.75 * trained[name])
    assert "**Averaging:** each weight is moved 25% of the way back" in (bundle / "README.md").read_text()


def test_another_share_is_scored_without_training_or_touching_the_checkpoint(corpora, tmp_path, capsys):
    swapped = "Well. The train went, to the BBC is the doctor, ready. " * 6
    station = {"path": write_lines(tmp_path / "own.jsonl", [{"text": swapped}] * 5), "language": "en"}

    def gain_with(share):
        bundle = run(recipe_with(share, tmp_path, [station], 60, dev=[station], test=[station]), corpora)
        scores = re.search(r"own\.jsonl: f1 ([\d.]+) before, ([\d.]+) after", capsys.readouterr().err)
        assert f"own.jsonl` | {scores[2]} |" in (bundle / "README.md").read_text()
        return float(scores[2]) - float(scores[1])

    assert gain_with(0) > 40
    checkpoint = (tmp_path / "r" / FILE_NAME).read_bytes()
    assert gain_with(1) == 0
    assert (tmp_path / "r" / FILE_NAME).read_bytes() == checkpoint


def test_a_head_with_a_new_label_keeps_its_trained_weights(corpora, tmp_path):
    news = write_lines(tmp_path / "news.jsonl", [{"text": "The doctor is in London! " * 4}] * 5)
    exported = weights_of(run(recipe_with(1, tmp_path, [{"path": news, "language": "en"}]), corpora))
    start = weights_of(SAMPLE_BUNDLE)
    assert len(exported["head.weight"]) == len(start["head.weight"]) + 1
    torch.testing.assert_close(exported["head.weight"], trained_weights(tmp_path)["head.weight"])
    torch.testing.assert_close(exported[PAUSES], start[PAUSES])


def test_a_start_that_has_been_replaced_is_refused_and_the_run_is_kept(corpora, tmp_path):
    start = shutil.copytree(SAMPLE_BUNDLE, tmp_path / "start")
    shutil.copytree(run(recipe_with(0.5, tmp_path, [source("en")], bundle=start), corpora), tmp_path / "new")
    shutil.rmtree(start)
    (tmp_path / "new").rename(start)
    with pytest.raises(ModelError, match="start is no longer the bundle that this run started from"):
        run(tmp_path / "r.toml", corpora)
    bundle = run(recipe_with(0, tmp_path, [source("en")], bundle=start), corpora)
    torch.testing.assert_close(weights_of(bundle)[PAUSES], trained_weights(tmp_path)[PAUSES])


def test_averaging_needs_a_bundle(corpora, tmp_path):
    settings = {"average_with_start": 0.5}
    recipe = write_recipe(tmp_path / "r.toml", {"encoder": "any"}, [source("en")], training=settings)
    with pytest.raises(InputError, match=r"average_with_start needs a model\.bundle"):
        run(recipe, corpora)
