"""Lessons stacked into tensors, and the loss on them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import nll_loss
from torch.nn.utils.rnn import pad_sequence

from virgule_training.data.schemes import NO_CLASS
from virgule_training.fit.examples import TrainingExample
from virgule_training.network.tagger import Heads, Tagger

_CASE_WEIGHT = 0.5


class Batch(NamedTuple):
    """The first three fields have a row for each window, and the rest one for each word."""

    tokens: Tensor
    timings: Tensor
    mask: Tensor
    places: Tensor
    """Each word's position among all the batch's tokens."""
    labels: Tensor
    cases: Tensor
    classes: Tensor
    words_before: Tensor
    words_after: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))


class SoftTargets(NamedTuple):
    """A teacher's probabilities for some of a batch's words."""

    rows: Tensor
    marks: Tensor
    """For the labels that teacher and student share."""
    cases: Tensor
    groups: Tensor
    """Takes the student's probabilities to the shared labels."""
    weight: float


def stack(examples: Sequence[TrainingExample]) -> Batch:
    windows = [example.window for example in examples]
    tokens = pad_sequence([torch.tensor(window.tokens) for window in windows], batch_first=True)
    width = tokens.shape[1]
    return Batch(
        tokens=tokens,
        timings=pad_sequence([torch.tensor(window.timings) for window in windows], batch_first=True),
        mask=torch.arange(width) < torch.tensor([[len(window.tokens)] for window in windows]),
        places=torch.tensor([row * width + at for row, it in enumerate(windows) for at in it.positions]),
        labels=torch.tensor([label for example in examples for label in example.labels]),
        cases=torch.tensor([cases for example in examples for cases in example.cases]),
        classes=torch.tensor([joint for example in examples for joint in example.classes], dtype=torch.long),
        words_before=torch.cat([torch.arange(len(window.positions)) for window in windows]),
        words_after=torch.cat([torch.arange(len(window.positions)).flip(0) for window in windows]),
    )


def predict(tagger: Tagger, batch: Batch) -> Heads:
    """Log-probabilities from each head, a row for each word."""
    device = batch.tokens.device
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        marks, cases, joint = tagger(batch.tokens, batch.timings, batch.mask)

    def at_words(logits: Tensor) -> Tensor:
        return logits.flatten(0, 1)[batch.places].log_softmax(-1)

    return Heads(at_words(marks), at_words(cases), None if joint is None else at_words(joint))


def loss_of(tagger: Tagger, batch: Batch, soft_targets: SoftTargets | None = None) -> Tensor:
    """Cross-entropy, weighted towards the end of the window, where live decisions are made."""
    said = predict(tagger, batch)
    mark_loss = -said.marks.gather(1, batch.labels[:, None])[:, 0]
    case_loss = -said.cases.masked_fill(~batch.cases, -torch.inf).logsumexp(-1)
    losses = mark_loss + _CASE_WEIGHT * case_loss
    if soft_targets:
        mixed = losses[soft_targets.rows].lerp(_disagreement(said, soft_targets), soft_targets.weight)
        losses = losses.index_put((soft_targets.rows,), mixed)
    if said.joint is not None:
        losses = losses + nll_loss(said.joint, batch.classes, ignore_index=NO_CLASS, reduction="none")
    weights = torch.where(batch.words_after <= 4, 1.6, torch.where(batch.words_before < 3, 0.4, 1.0))
    return (losses * weights).sum() / weights.sum()


def case_pairs(said: Heads, batch: Batch) -> list[tuple[int, int]]:
    """Each word's wanted and likeliest case. Any case that spells the word right counts as the wanted one."""
    given = said.cases.argmax(-1)
    is_right = batch.cases.gather(1, given[:, None])[:, 0]
    wanted = torch.where(is_right, given, batch.cases.int().argmax(-1))
    return list(zip(wanted.tolist(), given.tolist(), strict=True))


def _disagreement(said: Heads, soft_targets: SoftTargets) -> Tensor:
    marks = (said.marks[soft_targets.rows, :, None] + soft_targets.groups.log()).logsumexp(1)
    return -(soft_targets.marks * marks).sum(-1) - _CASE_WEIGHT * (
        soft_targets.cases * said.cases[soft_targets.rows]
    ).sum(-1)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
