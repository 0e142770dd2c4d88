"""A bundle computes what the PyTorch network does, whichever family its encoder came from."""

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer
from transformers import AutoModel

from support.training import (
    FAMILIES,
    SAMPLE_RUN,
    example_of,
    source,
    torch_scores,
    write_encoder,
    write_recipe,
)
from virgule.errors import ModelError
from virgule.model.bundle import Bundle, locate, shipped_bundles
from virgule.model.encoder import Encoder
from virgule.text.labels import Label
from virgule_training.data.archive import Archive
from virgule_training.data.mixture import Corpus
from virgule_training.export.bundle import write_bundle
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.encoders import WORDS, load_pretrained
from virgule_training.network.pruning import prune_vocabulary
from virgule_training.network.start import start_student
from virgule_training.network.student import Student
from virgule_training.network.tagger import Tagger
from virgule_training.recipe import load_recipe

TEXT = "well the minister is in london is the report ready"
INT8_ERROR = 0.02
PRUNED_SIZE = {"bert": 90, "distilbert": 90, "xlm-roberta": 60, "roberta": 330}


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    return request.param, write_encoder(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(autouse=True)
def _in_float32(monkeypatch):
    monkeypatch.setattr("virgule_training.fit.batches._has_bfloat16", lambda device: False)


def test_an_encoder_in_berts_shape_computes_what_it_did_in_its_own(family):
    _, folder = family
    tagger = Tagger.from_pretrained(load_pretrained(str(folder)), 1, 4, 32).eval()
    tokens = torch.tensor([[0, 11, 25, 7, 40, 33]])
    ours, theirs = tagger.bert(tokens), AutoModel.from_pretrained(folder)(tokens)
    torch.testing.assert_close(ours.last_hidden_state, theirs.last_hidden_state)


@pytest.mark.usefixtures("exact_products")
@pytest.mark.parametrize("pruned", [False, True], ids=["whole", "pruned"])
def test_the_bundle_scores_as_pytorch_does_and_hears_pauses(family, pruned, corpora, tmp_path):
    name, folder = family
    model = {"encoder": folder} | ({"vocabulary_size": PRUNED_SIZE[name]} if pruned else {})
    recipe = load_recipe(str(write_recipe(tmp_path / "r.toml", model, [source("en"), source("fr")])))
    student = start_student(
        recipe, [Corpus(it, Archive(corpora).read(it), recipe.model) for it in recipe.train]
    )
    for weight in student.tagger.parameters():  # as training would: no bias or cue is left at zero
        weight.data += 0.1 * torch.randn_like(weight)
    write_bundle(Checkpoint(recipe, student), tmp_path / "bundle")
    runtime, read_back = Encoder(tmp_path / "bundle", "cpu", 1), Student.from_bundle(tmp_path / "bundle")

    whole = AutoModel.from_pretrained(folder).config.vocab_size
    assert (student.tagger.architecture["vocab_size"] < whole) == pruned
    assert [runtime.tokens(it) for it in TEXT.split()] == [
        student.vocabulary.tokens(it) for it in TEXT.split()
    ]
    examples = [example_of(student, "en", TEXT, gap_s) for gap_s in (None, 0.0, 0.8)]
    examples.append(example_of(student, "fr", TEXT))
    scores = runtime.score([example.window for example in examples])
    for example, got in zip(examples, scores, strict=True):
        np.testing.assert_allclose(got, torch_scores(student, example), atol=INT8_ERROR)
        np.testing.assert_allclose(torch_scores(read_back, example), got, atol=INT8_ERROR)
    untimed, fluent, halting, _ = scores
    assert np.abs(fluent - halting).max() > 3 * INT8_ERROR
    assert np.abs(fluent - untimed).max() > 3 * INT8_ERROR


@pytest.mark.parametrize("name", shipped_bundles())
@pytest.mark.slow
def test_a_shipped_bundle_scores_in_int8_much_as_in_pytorch(name):
    student = Student.from_bundle(locate(name))
    examples = [example_of(student, "en", TEXT, gap_s) for gap_s in (None, 0.0, 0.8)]
    scores = Encoder(name, "cpu", 1).score([example.window for example in examples])
    differences = np.vstack(scores) - np.vstack([torch_scores(student, example) for example in examples])
    assert np.abs(differences).max(axis=1).mean() < 0.05


def test_pruning_keeps_the_pieces_of_common_words_and_can_spell_the_rest(family):
    name, folder = family
    whole, pruned = load_pretrained(str(folder)), load_pretrained(str(folder))
    prune_vocabulary(pruned, {"minister": 2.0, "london": 1.0}, PRUNED_SIZE[name])

    def ids(encoder, word):
        return Tokenizer.from_str(encoder.tokenizer_json).encode(f" {word}", add_special_tokens=False).ids

    assert len(pruned.weights[WORDS]) <= PRUNED_SIZE[name]
    for word in ("minister", "london"):
        assert torch.equal(pruned.weights[WORDS][ids(pruned, word)], whole.weights[WORDS][ids(whole, word)])
    assert len(ids(pruned, "pociąg")) > len(ids(whole, "pociąg"))
    assert pruned.unknown_id not in ids(pruned, "pociąg")


def test_large_weights_are_split_and_joined_again(tmp_path, monkeypatch):
    run = Checkpoint.load(SAMPLE_RUN)
    write_bundle(run, tmp_path / "bundle")
    whole = Bundle.read(tmp_path / "bundle")
    monkeypatch.setattr("virgule_training.export.bundle.MAX_FILE_BYTES", 10_000)
    write_bundle(run, tmp_path / "bundle")
    split = Bundle.read(tmp_path / "bundle")
    assert len(split.manifest.weights) == 3
    assert split.encoder_files == whole.encoder_files


def test_a_dot_before_a_comma_is_exported_as_an_abbreviations(tmp_path):
    run = Checkpoint.load(SAMPLE_RUN)
    run.student.labels[-1] = Label(".,")  # as in the Polish `XIX w., kiedy`
    write_bundle(run, tmp_path / "bundle")
    label = Bundle.read(tmp_path / "bundle").labels[-1]
    assert (str(label), label.ends_sentence, label.capitalises) == ("․, ", False, False)


def test_an_encoder_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"cannot load the encoder '{tmp_path}'"):
        load_pretrained(str(tmp_path))
