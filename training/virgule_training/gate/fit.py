"""Training a gate on the text's own marks and capitals. The encoder is never run."""

import sys
from collections.abc import Iterator

import torch
from torch import Tensor
from tqdm import tqdm

from virgule.features.gate import WORDS_AFTER, WORDS_BEFORE
from virgule.features.tokens import MAX_WORD_TOKENS
from virgule.text.casing import Case
from virgule_training.gate.network import TrainableGate
from virgule_training.gate.words import GateWords
from virgule_training.network.student import Student

_RUN_WORDS, _BATCH_RUNS = 16, 128
"""A batch is runs of neighbouring words, which share the cost of their embeddings."""
_LEARNING_RATE, _TOKEN_LEARNING_RATE = 3e-3, 2e-2
_FINE_TUNING_RATE_SHARE = 0.2
_LOOKAHEAD_ODDS = (1.0, 2.0, 1.5, 1.0)
_OFFSETS = torch.arange(-WORDS_BEFORE, WORDS_AFTER + 1)


def fit_gate(
    gate: TrainableGate, student: Student, words: GateWords, epochs: int, *, is_trained: bool
) -> None:
    """A gate that `is_trained` learns gently, and keeps the layers that any unseen language shares."""
    layers = [parameter for parameter in gate.parameters() if parameter is not gate.tokens]
    if set(student.languages) - set(words.languages) and is_trained:
        layers = [gate.first_biases]
    share = _FINE_TUNING_RATE_SHARE if is_trained else 1.0
    groups = [
        {"params": layers, "lr": share * _LEARNING_RATE},
        {"params": [gate.tokens], "lr": share * _TOKEN_LEARNING_RATE},
    ]
    # Decay would wear away what a trained gate knows of the words that it is not shown.
    optimiser = torch.optim.AdamW(groups, weight_decay=0 if is_trained else 0.02, fused=True)
    loss_of = GateLoss(gate, student, words)
    batches = [batch for _ in range(epochs) for batch in _batches(len(words.text))]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1.0, (step + 1) / 50, 1.5 * (1 - step / len(batches)))
    )
    for starts in tqdm(batches, "gate", file=sys.stderr, disable=None):
        gate.zero_grad()
        sum(loss_of(starts)).backward()  # type: ignore[union-attr]
        optimiser.step()
        schedule.step()


class GateLoss:
    """The loss on runs of words. Each word is shown a random number of those that follow it."""

    def __init__(self, gate: TrainableGate, student: Student, words: GateWords) -> None:
        self._gate = gate
        ids = map(student.vocabulary.tokens, words.texts)
        self._tokens = torch.tensor([(-1,) * (MAX_WORD_TOKENS - len(own)) + own for own in ids])
        self._language_ids = torch.tensor([student.languages.index(name) for name in words.languages])
        self._columns = [
            torch.from_numpy(column)
            for column in (
                words.text,
                words.language,
                words.timing,
                words.newest_timing,
                words.outcome,
                words.cases,
            )
        ]

    def __call__(self, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean loss on marks, and that on cases."""
        places = starts[:, None] + torch.arange(-WORDS_BEFORE, _RUN_WORDS + WORDS_AFTER)
        places = places.clamp(0, len(self._columns[0]) - 1).flatten()
        text, language, timing, newest_timing, outcome, cases = (
            column[places].long() for column in self._columns
        )
        different, which = text.unique(return_inverse=True)
        embedded = self._gate.embed(self._tokens[different]).index_select(0, which)
        timings = self._gate.timing_table()
        # Every word as it is with a successor, then as it is when newest, and last a blank.
        vectors = torch.cat(
            [embedded + timings.index_select(0, own) for own in (timing, newest_timing)] + [0 * embedded[:1]]
        )

        scored = torch.arange(len(places)).view(len(starts), -1)[:, WORDS_BEFORE:-WORDS_AFTER].flatten()
        scored = scored[text[scored] > 0]
        spans = scored[:, None] + _OFFSETS
        lookahead = torch.tensor(_LOOKAHEAD_ODDS).multinomial(len(scored), replacement=True)
        lookahead = lookahead.minimum((text[spans[:, -WORDS_AFTER:]] > 0).sum(dim=1))[:, None]
        rows = torch.where(lookahead == _OFFSETS, spans + len(places), spans)
        rows[(lookahead < _OFFSETS) | (text[spans] == 0)] = len(vectors) - 1

        inputs = vectors.index_select(0, rows.flatten()).view(*rows.shape, -1)
        outcomes, case_scores = self._gate(inputs, self._language_ids[language[scored]])
        is_wrong = (cases[scored, None] >> torch.arange(len(Case))) % 2 == 0
        case_loss = -case_scores.masked_fill(is_wrong, -torch.inf).logsumexp(dim=1).mean()
        return torch.nn.functional.nll_loss(outcomes, outcome[scored]), case_loss


def _batches(words: int) -> Iterator[Tensor]:
    """The first word of each run, for one pass in a random order."""
    starts = torch.arange(WORDS_BEFORE, words, _RUN_WORDS)
    yield from starts[torch.randperm(len(starts))].tensor_split(-(-len(starts) // _BATCH_RUNS))
