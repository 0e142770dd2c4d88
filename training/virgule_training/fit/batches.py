"""Training examples stacked into tensors, and the loss on them."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from virgule.text.casing import Case
from virgule_training.data.schemes import NO_CLASS
from virgule_training.fit.examples import TrainingExample
from virgule_training.network.tagger import Heads, Tagger

_CASE_WEIGHT = 0.5


class TrainingBatch(NamedTuple):
    """The first three fields have a row for each window, and the rest one for each word."""

    tokens: Tensor
    timings: Tensor
    mask: Tensor
    places: Tensor
    """Each word's position among all the batch's tokens."""
    labels: Tensor
    cases: Tensor
    classes: Tensor
    openers: Tensor
    words_before: Tensor
    words_after: Tensor

    def to(self, device: torch.device) -> "TrainingBatch":
        return TrainingBatch(*(to_device(tensor, device) for tensor in self))


class SoftTargets(NamedTuple):
    """A teacher's probabilities for some of a batch's words."""

    rows: Tensor
    marks: Tensor
    """For the labels that teacher and student share."""
    cases: Tensor
    groups: Tensor
    """Takes the student's probabilities to the shared labels."""
    weight: float


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor on `device`. From pinned memory, a copy need not wait for a GPU to finish its last step."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def stack(examples: Sequence[TrainingExample]) -> TrainingBatch:
    windows = [example.window for example in examples]
    width = max(len(window.tokens) for window in windows)
    words = [len(window.positions) for window in windows]

    def padded(rows: Iterable[tuple[int, ...]]) -> Tensor:
        return joined(row + (0,) * (width - len(row)) for row in rows).view(-1, width)

    def joined(rows: Iterable[Iterable[int]]) -> Tensor:
        return torch.from_numpy(np.fromiter(chain.from_iterable(rows), np.int64))

    return TrainingBatch(
        tokens=padded(window.tokens for window in windows),
        timings=padded(window.timings for window in windows),
        mask=torch.arange(width) < torch.tensor([[len(window.tokens)] for window in windows]),
        places=joined([row * width + at for at in window.positions] for row, window in enumerate(windows)),
        labels=joined(example.labels for example in examples),
        cases=joined(cases for example in examples for cases in example.cases).view(-1, len(Case)).bool(),
        classes=joined(example.classes for example in examples),
        openers=joined(example.openers for example in examples),
        words_before=joined(map(range, words)),
        words_after=joined(reversed(range(count)) for count in words),
    )


def predict(tagger: Tagger, batch: TrainingBatch) -> Heads:
    """Log-probabilities from each head, a row for each word."""
    device = batch.tokens.device
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        marks, cases, *optional = tagger(batch.tokens, batch.timings, batch.mask)

    def at_words(logits: Tensor) -> Tensor:
        return logits.flatten(0, 1)[batch.places].log_softmax(-1)

    joint, openers = (None if logits is None else at_words(logits) for logits in optional)
    return Heads(at_words(marks), at_words(cases), joint, openers)


def loss_of(tagger: Tagger, batch: TrainingBatch, soft_targets: SoftTargets | None = None) -> Tensor:
    """Cross-entropy, weighted towards the end of the window, where live decisions are made."""
    predicted = predict(tagger, batch)
    mark_loss = -predicted.marks.gather(1, batch.labels[:, None])[:, 0]
    case_loss = -predicted.cases.masked_fill(~batch.cases, -torch.inf).logsumexp(-1)
    losses = mark_loss + _CASE_WEIGHT * case_loss
    if soft_targets:
        mixed = losses[soft_targets.rows].lerp(_disagreement(predicted, soft_targets), soft_targets.weight)
        losses = losses.index_put((soft_targets.rows,), mixed)
    for head, targets in ((predicted.joint, batch.classes), (predicted.openers, batch.openers)):
        if head is not None:
            losses = losses + nll_loss(head, targets, ignore_index=NO_CLASS, reduction="none")
    weights = torch.where(batch.words_after <= 4, 1.6, torch.where(batch.words_before < 3, 0.4, 1.0))
    return (losses * weights).sum() / weights.sum()


def case_pairs(predicted: Heads, batch: TrainingBatch) -> list[tuple[int, int]]:
    """Each word's reference and likeliest case. Any case that spells it right counts as the reference."""
    likeliest = predicted.cases.argmax(-1)
    is_right = batch.cases.gather(1, likeliest[:, None])[:, 0]
    reference = torch.where(is_right, likeliest, batch.cases.int().argmax(-1))
    return list(zip(reference.tolist(), likeliest.tolist(), strict=True))


def _disagreement(predicted: Heads, soft_targets: SoftTargets) -> Tensor:
    marks = (predicted.marks[soft_targets.rows, :, None] + soft_targets.groups.log()).logsumexp(1)
    return -(soft_targets.marks * marks).sum(-1) - _CASE_WEIGHT * (
        soft_targets.cases * predicted.cases[soft_targets.rows]
    ).sum(-1)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
