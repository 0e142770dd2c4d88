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
from virgule.storage import RECEIPTS, ForeignFileError
from virgule_training.gate.network import TrainableGate
from virgule_training.gate.run import write_gated_bundle
from virgule_training.network.student import Student
from virgule_training.run import run_recipe

GATED_SAMPLE = SAMPLES / "training" / "bundle-2"
LANGUAGES = ("en", "fr", "pl")
TEXT = "Well, the doctor went to the BBC. Is the train ready? The report is in London."


def toy_recipe(folder, languages=LANGUAGES, bundle=SAMPLE_BUNDLE, **keys):
    for language in languages:
        write_lines(folder / f"{language}.jsonl", [{"text": toy_text(language, 1500, Random(0))}])
    return write_recipe(folder / "toy.toml", {"bundle": bundle}, list(map(source, languages)), **keys)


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
    assert changed == {"gate.npz", "manifest.json", "README.md", RECEIPTS}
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


def gate_of(bundle):
    with np.load(bundle / "gate.npz") as arrays:
        return dict(arrays)


@pytest.mark.slow
def test_fine_tuning_in_one_language_teaches_the_old_gate_that_language_and_keeps_the_rest(tmp_path):
    recipe = toy_recipe(tmp_path, ["en"], GATED_SAMPLE, training={"learning_rate": 1e-5})
    old, new = gate_of(GATED_SAMPLE), gate_of(out := train(recipe))
    changed = {name for name in old if not np.allclose(old[name], new[name], atol=1e-5)}
    assert changed == {"tokens", "first_biases"}
    assert (old["first_biases"] != new["first_biases"]).any(axis=1).tolist() == [True, False, False]
    (text, windows), (_, ungated_windows) = live_run(out), live_run(out, gate=False)
    assert (text, windows < ungated_windows) == (TEXT, True)


def test_a_recipe_can_keep_the_gate_that_it_starts_with_or_have_none(tmp_path):
    kept = gate_of(train(toy_recipe(tmp_path, ["en"], GATED_SAMPLE, gate={"words": 0})))
    for name, array in gate_of(GATED_SAMPLE).items():
        np.testing.assert_allclose(kept[name], array, atol=1e-5, err_msg=name)
    assert Bundle.read(train(toy_recipe(tmp_path, ["en"], GATED_SAMPLE, gate=False))).gate is None


def test_a_run_whose_gate_would_lack_a_language_says_so_and_ends_without_one(tmp_path, capsys):
    assert Bundle.read(train(toy_recipe(tmp_path, ["en"]))).gate is None
    assert "must learn 'fr' too" in capsys.readouterr().err


def test_an_edited_card_is_still_its_authors_after_a_new_gate(tmp_path):
    recipe = toy_recipe(tmp_path, ["en"], GATED_SAMPLE, gate={"words": 0})
    (card := train(recipe) / "README.md").write_text("Our notes.")
    train(recipe, gate_for=str(card.parent))
    with pytest.raises(ForeignFileError, match=r"README\.md"):
        train(recipe)
    assert card.read_text().startswith("Our notes.\n\n## Gate")


def test_a_gate_must_learn_every_language_of_its_bundle(tmp_path):
    with pytest.raises(InputError, match="must learn 'pl' too"):
        train(toy_recipe(tmp_path, ("en", "fr")), gate_for=str(SAMPLE_BUNDLE))


def test_the_runtime_computes_what_was_trained(tmp_path):
    student = Student.from_bundle(SAMPLE_BUNDLE)
    gate = TrainableGate(torch.randn(student.tagger.architecture["vocab_size"], 24), len(LANGUAGES))
    torch.nn.init.normal_(gate.first_biases)
    write_gated_bundle(gate, "", SAMPLE_BUNDLE, tmp_path / "gated", force=False)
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
