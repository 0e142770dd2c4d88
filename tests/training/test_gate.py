"""Training a gate, and adding it to a bundle."""

import shutil
from random import Random

import numpy as np
import pytest
import torch

from support.commands import SAMPLES
from support.messages import Live
from support.training import SAMPLE_BUNDLE, source, spoken, toy_text, write_lines, write_recipe
from virgule import InputError, ModelError
from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE, GateWindow
from virgule.model.bundle import Bundle
from virgule.model.encoder import Encoder
from virgule_training.gate.network import TrainableGate
from virgule_training.gate.run import write_gated_bundle
from virgule_training.network.student import Student
from virgule_training.recipe import load_recipe
from virgule_training.run import run_recipe

GATED_SAMPLE = SAMPLES / "training" / "bundle-2"
LANGUAGES = ("en", "fr", "pl")
TEXT = "Well, the doctor went to the BBC. Is the train ready? The report is in London."


def toy_recipe(folder, languages=LANGUAGES, **keys):
    for language in languages:
        write_lines(folder / f"{language}.jsonl", [{"text": toy_text(language, 1500, Random(0))}])
    return write_recipe(folder / "toy.toml", {"bundle": SAMPLE_BUNDLE}, list(map(source, languages)), **keys)


def train(recipe, out=None, **options):
    folder = recipe.parent
    options = {"device": "cpu", "threads": 1, "export_only": False} | options
    return run_recipe(str(recipe), folder, folder / "work", out, **options)


def live_run(bundle, **settings):
    """The text, and how many windows the encoder was asked for."""
    model, windows = Encoder(bundle, "cpu", 1), []
    score = model.score
    model.score = lambda batch: windows.extend(batch) or score(batch)
    return Live(model, **settings).speak(spoken(TEXT)).close().text, len(windows)


@pytest.mark.slow
def test_a_gate_is_added_without_touching_the_bundle_and_spares_the_encoder(tmp_path):
    out = train(toy_recipe(tmp_path), gate_for=str(SAMPLE_BUNDLE))

    changed = {path.name for path in out.iterdir() if not (SAMPLE_BUNDLE / path.name).exists()}
    changed |= {
        path.name for path in SAMPLE_BUNDLE.iterdir() if path.read_bytes() != (out / path.name).read_bytes()
    }
    assert changed == {"gate.npz", "manifest.json", "README.md"}
    (text, windows), (ungated_text, ungated_windows) = live_run(out), live_run(out, gate=False)
    assert text == ungated_text == TEXT
    assert 2 * windows <= ungated_windows


@pytest.mark.slow
def test_a_recipe_with_a_gate_table_ends_with_a_gate_which_can_be_replaced_in_place(tmp_path):
    out = train(toy_recipe(tmp_path, gate={"words": 500, "mark_threshold": 0.8}))
    assert Bundle.read(out).gate.thresholds == (0.8, 0.92)
    train(toy_recipe(tmp_path, gate={"words": 500}), out, gate_for=str(out))
    assert Bundle.read(out).gate.thresholds == (0.92, 0.92)
    assert (out / "README.md").read_text().count("## Gate") == 1


def test_a_gate_must_learn_every_language_of_its_bundle(tmp_path):
    with pytest.raises(InputError, match="must learn 'pl' too"):
        train(toy_recipe(tmp_path, ("en", "fr")), gate_for=str(SAMPLE_BUNDLE))


def test_the_runtime_computes_what_was_trained(tmp_path):
    student = Student.from_bundle(SAMPLE_BUNDLE)
    gate = TrainableGate(torch.randn(student.tagger.architecture["vocab_size"], 24), len(LANGUAGES))
    torch.nn.init.normal_(gate.first_biases)
    write_gated_bundle(gate, load_recipe("fast"), 0, SAMPLE_BUNDLE, tmp_path / "gated")
    bundle = Bundle.read(tmp_path / "gated")

    window = GateWindow([(5, 9, 7), (11,), (8, 6)], [(40,) * 3, (3,), (200,) * 2], 1, "fr")
    with torch.no_grad():
        vectors = gate.embed(torch.tensor([[5, 9, 7], [-1, -1, 11], [-1, 8, 6]]))
        vectors += gate.timing_table()[[40, 3, 200]]
        padded = torch.nn.functional.pad(vectors, (0, 0, WORDS_BEFORE, WORDS_AFTER))
        spans = padded.unfold(0, WORDS_BEFORE + 1 + WORDS_AFTER, 1).transpose(1, 2)
        outcomes, cases = (part.exp().numpy() for part in gate(spans, torch.tensor([1, 1, 1])))
    expected = np.hstack([outcomes[:, :3], np.zeros((3, len(bundle.labels) - 3)), cases])
    np.testing.assert_allclose(bundle.gate.score([window]), expected[1:], atol=2e-3)


def test_the_sample_of_version_2_gives_the_same_scores_and_text():
    model = Encoder(GATED_SAMPLE, "cpu", 1)
    window = GateWindow([model.tokens(word) for word in ("ready", "well", "the")], [(0,)] * 3, 0, "en")
    assert model.gate.score([window])[:2, :3].ravel() == pytest.approx(
        [0.12, 0.096, 0.683, 0.23, 0.314, 0.304], abs=0.002
    )
    assert live_run(GATED_SAMPLE)[0] == TEXT


def test_a_damaged_gate_is_named(tmp_path):
    copy = shutil.copytree(GATED_SAMPLE, tmp_path / "copy")
    (copy / "gate.npz").write_bytes(b"")
    with pytest.raises(ModelError, match=r"gate\.npz is damaged"):
        Encoder(copy)
