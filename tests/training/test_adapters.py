"""Training with frozen matrices and low-rank changes."""

import pytest
import torch

from support.training import SAMPLE_RUN, example_of, restore, run, source, torch_scores, write_recipe
from virgule_training.fit import loop
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.adapters import Adapters
from virgule_training.network.frozen import FrozenMatrix


def error(given, wanted):
    """For each row."""
    return (given - wanted).norm(dim=1) / wanted.norm(dim=1)


@pytest.mark.parametrize("capability", ["AVX2", "DEFAULT"])
def test_a_frozen_matrix_multiplies_both_ways_whatever_the_scale_of_a_row(capability, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    torch.manual_seed(0)
    weight, scales = torch.randn(48, 80), torch.logspace(-8, 3, 12)[:, None]
    rows, gradient = (torch.randn(12, 80) * scales).requires_grad_(), torch.randn(12, 48) * scales

    product = FrozenMatrix(weight)(rows)
    product.backward(gradient)

    assert error(product, rows @ weight.T).max() < 0.03
    assert error(rows.grad, gradient @ weight).max() < 0.03


def test_the_largest_products_do_not_saturate_and_a_row_of_zeros_gives_zeros():
    product = FrozenMatrix(torch.ones(16, 64))(torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 64))
    assert product[:, 0].tolist() == pytest.approx([64, -64, 0])


@pytest.fixture
def recipe(encoder, tmp_path):
    model = {"encoder": encoder, "adapter_rank": 4}
    settings = {"dev_every_steps": 40, "learning_rate": 2e-3}
    return write_recipe(tmp_path / "r.toml", model, [source("en")], 160, settings)


@pytest.mark.slow
def test_what_adapters_learn_is_in_the_bundle(recipe, corpora):
    bundle = run(recipe, corpora)

    text = "The train is in London. Is the report ready? Well, the doctor went to the BBC."
    assert restore(bundle, "en", text) == text


def test_the_merged_weights_compute_what_the_adapters_did():
    student = Checkpoint.load(SAMPLE_RUN).student
    example = example_of(student, "en", "The train is in London. Is the report ready?")
    before = torch_scores(student, example)
    adapters = Adapters(student.tagger, rank=4)
    torch.manual_seed(0)
    for weight in adapters.parameters():
        torch.nn.init.normal_(weight, std=0.07)
    adapted = torch_scores(student, example)

    adapters.merge()
    adapters.remove()

    assert abs(torch_scores(student, example) - adapted).mean() < abs(before - adapted).mean() / 10


@pytest.mark.slow
def test_a_run_with_adapters_resumes_to_the_same_weights(recipe, corpora, tmp_path, monkeypatch):
    whole = run(recipe, corpora, tmp_path / "whole").parent
    step = loop._step

    def interrupted(run, *rest):
        if run.progress.step == 50:
            raise KeyboardInterrupt
        return step(run, *rest)

    monkeypatch.setattr(loop, "_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(recipe, corpora, tmp_path / "stopped")
    monkeypatch.setattr(loop, "_step", step)
    assert Checkpoint.load(tmp_path / "stopped").progress.step == 40
    resumed = run(recipe, corpora, tmp_path / "stopped").parent

    mine, theirs = (Checkpoint.load(it).student.tagger.state_dict() for it in (resumed, whole))
    assert [name for name in mine if not torch.equal(mine[name], theirs[name])] == []
