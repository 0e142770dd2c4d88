"""Moving each layer's input to be around zero, so that it loses less by being rounded to 8 bits.

A row is rounded in steps of its largest value, and in XLM-R a few channels stand near one value
that is forty times the others' spread. What a norm's bias gives up is handed to the biases of all that read
its output, the residual path included, so that in exact arithmetic the network is unchanged.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from virgule.features.timing import TIMING_FEATURES
from virgule_training.network.tagger import Tagger

_PROBE_WINDOWS = 16
_PROBE_TOKENS = 32
_REACH = 4
"""How far a centre may lie from the median, in the standard deviations of an ordinary channel."""


class _Junction(NamedTuple):
    """Where one sublayer ends and the next begins, by the names of BERT's modules."""

    norm: str
    readers: list[str]
    residual: str
    """The linear layer to whose output the norm's is added."""


@torch.no_grad()
def find_centres(tagger: Tagger) -> Tensor:
    """For each junction, the first token's output, kept within reach of the other tokens'.

    Every token attends to the first, so its rounding errors matter most, and it has next to none if it is
    the centre. What is measured here hardly depends on the text, so random tokens serve.
    """
    random = torch.Generator().manual_seed(0)
    sizes = tagger.architecture
    shape = (_PROBE_WINDOWS, min(_PROBE_TOKENS, sizes["max_position_embeddings"]))
    tokens = torch.randint(sizes["vocab_size"], shape, generator=random)
    tokens[:, 0] = sizes["vocab_size"]  # the first language
    timings = torch.randint(TIMING_FEATURES, shape, generator=random)

    outputs: list[Tensor] = []
    norms = (tagger.bert.get_submodule(junction.norm) for junction in _junctions(tagger))
    hooks = [norm.register_forward_hook(lambda _, __, output: outputs.append(output)) for norm in norms]
    tagger.eval()(tokens, timings, torch.ones(shape, dtype=torch.bool))
    for hook in hooks:
        hook.remove()
    return torch.stack([_centre(output) for output in outputs])


def _centre(output: Tensor) -> Tensor:
    first, others = output[:, 0].median(0).values, output[:, 1:].flatten(0, 1)
    median, reach = others.median(0).values, _REACH * others.std(0).median()
    return first.clamp(median - reach, median + reach)


@torch.no_grad()
def shift(tagger: Tagger, centres: Tensor) -> None:
    """Take `centres` off the junctions' outputs. Shift back before training: dropout would drop them."""
    parameter = tagger.bert.get_parameter
    for (norm, readers, residual), centre in zip(_junctions(tagger), centres, strict=True):
        parameter(f"{norm}.bias").sub_(centre)
        parameter(f"{residual}.bias").add_(centre)
        for reader in readers:
            parameter(f"{reader}.bias").addmv_(parameter(f"{reader}.weight"), centre)


def _junctions(tagger: Tagger) -> Iterator[_Junction]:
    norm = "embeddings.LayerNorm"
    for number in range(tagger.architecture["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        attention = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        yield _Junction(norm, attention, f"{layer}.attention.output.dense")
        norm = f"{layer}.attention.output.LayerNorm"
        yield _Junction(norm, [f"{layer}.intermediate.dense"], f"{layer}.output.dense")
        norm = f"{layer}.output.LayerNorm"
