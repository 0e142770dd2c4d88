"""The way that a GPU is trained, as far as a CPU can show it."""

import pytest
import torch

from support.training import SAMPLE_RUN, run, source, write_recipe
from virgule_training.fit import loop
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network import fused
from virgule_training.network.adapters import Adapters


def outcome(tagger, trained, rows=6, width=16):
    """The logits of a ragged batch, and the gradients of a loss on them."""
    random, first_language = torch.Generator().manual_seed(0), tagger.architecture["vocab_size"]
    tokens = torch.randint(first_language, (rows, width), generator=random)
    tokens[:, 0] = first_language
    mask = torch.arange(width) < width - tokens[:, 1:2] % 5
    logits = tagger(tokens, tokens % 7, mask).marks[mask]
    weights = [weight for weight in trained.parameters() if weight.requires_grad]
    return logits, torch.autograd.grad(logits.square().mean(), weights, materialize_grads=True)


@pytest.mark.parametrize("has_adapters", [False, True])
def test_the_fused_layers_give_the_plain_ones_logits_and_gradients(has_adapters, monkeypatch):
    tagger = Checkpoint.load(SAMPLE_RUN).student.tagger
    trained = Adapters(tagger, 4) if has_adapters else tagger
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")  # no integer products
    plain = outcome(tagger, trained)

    monkeypatch.setattr(fused, "is_large_gpu_batch", lambda _: True)
    monkeypatch.setattr(tagger.bert, "forward", None)
    with torch.compiler.set_stance("force_eager"):
        torch.testing.assert_close(outcome(tagger, trained), plain, rtol=1e-3, atol=1e-4)


def test_steps_given_many_at_once_stop_at_each_report_and_end_with_the_same_weights(
    corpora, encoder, tmp_path, monkeypatch
):
    runs = []
    for at_once in (1, 20):
        monkeypatch.setattr(loop, "_steps_at_once", lambda _, count=at_once: count)
        (folder := tmp_path / str(at_once)).mkdir()
        recipe = write_recipe(
            folder / "r.toml", {"encoder": encoder}, [source("en")], 33, {"dev_every_steps": 25}
        )
        runs.append(Checkpoint.load(run(recipe, corpora).parent))

    singly, together = runs
    assert [point["step"] for point in together.progress.curve] == [25, 33]
    assert together.progress.curve == singly.progress.curve
    torch.testing.assert_close(*(it.student.tagger.state_dict() for it in runs), rtol=0, atol=0)
