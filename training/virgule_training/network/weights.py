"""A bundle's int8 weights read back into PyTorch, so that training can go on without the checkpoint."""

import io
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from virgule_training.network.centring import shift
from virgule_training.network.encoders import POSITIONS, TYPES, WORDS
from virgule_training.network.tagger import Tagger

LAYER_PARTS = {
    "self_attention/linear_0": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "self_attention/linear_1": ("attention.output.dense",),
    "self_attention/layer_norm": ("attention.output.LayerNorm",),
    "ffn/linear_0": ("intermediate.dense",),
    "ffn/linear_1": ("output.dense",),
    "ffn/layer_norm": ("output.LayerNorm",),
}
"""The parts of a CTranslate2 layer, each with the BERT modules that are stacked in it."""

_BINARY_VERSION = 6
_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2")


def read_tagger(
    model_bin: bytes, head: Mapping[str, NDArray[np.float32]], architecture: dict[str, Any], labels: int
) -> Tagger:
    """The reverse of the export, but for the rounding to int8."""
    stored = _read_variables(model_bin)
    tokens, pieces = _restored(stored, "encoder/embeddings_0/weight"), architecture["vocab_size"]
    bert = {WORDS: tokens[:pieces], POSITIONS: _restored(stored, "encoder/position_encodings/encodings")}
    bert[TYPES] = torch.zeros(1, architecture["hidden_size"])
    bert |= _unstacked(stored, "encoder/layernorm_embedding", ["embeddings.LayerNorm"])
    for layer in range(architecture["num_hidden_layers"]):
        for part, modules in LAYER_PARTS.items():
            names = [f"encoder.layer.{layer}.{module}" for module in modules]
            bert |= _unstacked(stored, f"encoder/layer_{layer}/{part}", names)

    own = {name: torch.tensor(head[name]) for name in ("pause", "stretch", "turn")}
    own |= {f"head.{name}": torch.tensor(head[name]) for name in ("weight", "bias")}
    own["language"] = tokens[pieces:]
    tagger = Tagger(architecture, len(own["language"]), labels)
    if "opener_weight" in head:
        tagger.add_opener_head()
        own |= {f"opener.{name}": torch.tensor(head[f"opener_{name}"]) for name in ("weight", "bias")}
    tagger.load_state_dict(own | {f"bert.{name}": weight for name, weight in bert.items()})
    with torch.no_grad():
        # Every row of the timing table holds BERT's one token type, so its rounding averages out.
        rest = _restored(stored, "encoder/embeddings_1/weight") - tagger.timing_table()
        tagger.bert.get_parameter(TYPES)[:] = rest.mean(0)
    if "centres" in head:
        shift(tagger, -torch.tensor(head["centres"]))
    return tagger


def _unstacked(stored: Mapping[str, NDArray[Any]], scope: str, modules: list[str]) -> dict[str, Tensor]:
    theirs = ("gamma", "beta") if f"{scope}/gamma" in stored else ("weight", "bias")
    return {
        f"{module}.{ours}": part
        for ours, name in zip(("weight", "bias"), theirs, strict=True)
        for module, part in zip(
            modules, _restored(stored, f"{scope}/{name}").chunk(len(modules)), strict=True
        )
    }


def _restored(stored: Mapping[str, NDArray[Any]], name: str) -> Tensor:
    values = stored[name].astype(np.float32)
    if (scale := stored.get(f"{name}_scale")) is not None:
        values /= scale[:, None]
    return torch.from_numpy(values)


def _read_variables(model_bin: bytes) -> dict[str, NDArray[Any]]:
    """CTranslate2 can write its model file from Python, but not read it."""
    file = io.BytesIO(model_bin)

    def number(kind: str) -> int:
        return int(struct.unpack(f"<{kind}", file.read(struct.calcsize(kind)))[0])

    def text() -> str:
        return file.read(number("H"))[:-1].decode()

    if (version := number("I")) != _BINARY_VERSION:
        raise ValueError(f"its weights are in version {version} of CTranslate2's format")
    text(), number("I")  # the kind of model, and its revision
    variables = {}
    for _ in range(number("I")):
        name = text()
        shape = [number("I") for _ in range(number("B"))]
        kind = _TYPES[number("B")]
        variables[name] = np.frombuffer(file.read(number("I")), kind).reshape(shape)
    for _ in range(number("I")):  # equal variables are stored once
        alias = text()
        variables[alias] = variables[text()]
    return variables
