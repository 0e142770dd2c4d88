"""Centring leaves a network's arithmetic as it was, and makes its int8 bundle truer to it."""

import ctranslate2
import numpy as np
import pytest
import torch

from support.training import SAMPLE_RUN, example_of, torch_scores
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder
from virgule_training.export.bundle import write_bundle
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.centring import find_centres, shift
from virgule_training.network.student import Student

TEXT = "well the minister is in london is the report ready yes it came out on monday and we have read it"


def test_shifting_changes_the_biases_but_not_the_scores(monkeypatch):
    monkeypatch.setattr("virgule_training.fit.batches._has_bfloat16", lambda device: False)
    student = Checkpoint.load(SAMPLE_RUN).student
    example, norm = example_of(student, "en", TEXT), student.tagger.bert.embeddings.LayerNorm
    scores, bias = torch_scores(student, example), norm.bias.clone()
    shift(student.tagger, find_centres(student.tagger))
    assert (norm.bias - bias).abs().max() > 0.1
    np.testing.assert_allclose(torch_scores(student, example), scores, atol=1e-4)


def test_an_export_leaves_the_run_alone_and_is_read_back_uncentred(tmp_path):
    run = Checkpoint.load(SAMPLE_RUN)
    write_bundle(run, tmp_path / "bundle")
    read_back = Student.from_bundle(tmp_path / "bundle")
    for student in (run.student, read_back):
        torch.testing.assert_close(
            student.tagger.bert.embeddings.LayerNorm.bias,
            Checkpoint.load(SAMPLE_RUN).student.tagger.bert.embeddings.LayerNorm.bias,
        )


@pytest.mark.slow
def test_centring_at_least_halves_what_int8_does_to_xlm_r(tmp_path, monkeypatch):
    run = Checkpoint(Checkpoint.load(SAMPLE_RUN).recipe, Student.from_bundle(locate("accurate")))
    words = TEXT.split()
    texts = [" ".join(words[start:]) for start in range(12)]
    windows = [example_of(run.student, "en", text).window for text in texts]

    def logarithms():
        return np.log(np.vstack(Encoder(tmp_path / "bundle", "cpu", 1).score(windows))[:, :4])

    def int8_error():
        write_bundle(run, tmp_path / "bundle")
        with monkeypatch.context() as patch:
            load = ctranslate2.Encoder
            patch.setattr(
                ctranslate2, "Encoder", lambda *it, **how: load(*it, **how | {"compute_type": "float32"})
            )
            exact = logarithms()
        return np.square(logarithms() - exact).mean()

    centred = int8_error()
    monkeypatch.setattr("virgule_training.export.bundle.find_centres", lambda it: 0 * find_centres(it))
    assert centred < int8_error() / 2
