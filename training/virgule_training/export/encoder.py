"""The encoder in CTranslate2's format, with int8 weights."""

from pathlib import Path

import numpy as np
import torch
from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
from ctranslate2.specs.common_spec import EmbeddingsMerge, LayerNormSpec, LinearSpec
from ctranslate2.specs.model_spec import index_spec
from numpy.typing import NDArray
from torch import Tensor, nn

from virgule_training.network.encoders import POSITIONS
from virgule_training.network.tagger import Tagger
from virgule_training.network.weights import LAYER_PARTS

_LARGEST_LEVEL = 96
"""AVX2 adds pairs of products in 16 bits, and near 127 overflow costs more than the finer steps gain."""


def write_encoder(tagger: Tagger, folder: Path) -> None:
    """Write `model.bin` and its two JSON files. The timing table goes in as the token-type embeddings."""
    shape, bert = tagger.architecture, tagger.bert
    encoder = TransformerEncoderSpec(
        shape["num_hidden_layers"],
        shape["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    for spec, table in zip(encoder.embeddings, (tagger.token_table(), tagger.timing_table()), strict=True):
        spec.weight, spec.weight_scale = _in_int8(to_array(table), 127)
    encoder.position_encodings.encodings = to_array(bert.get_parameter(POSITIONS))
    _copy(encoder.layernorm_embedding, bert.embeddings.LayerNorm)
    for spec, layer in zip(encoder.layer, bert.encoder.layer, strict=True):
        for part, modules in LAYER_PARTS.items():
            _copy(index_spec(spec, part), *map(layer.get_submodule, modules))

    model = TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = shape["layer_norm_eps"]
    # The runtime passes ids, so CTranslate2's own vocabulary only has to be the right size.
    model.register_vocabulary([*map(str, range(len(tagger.token_table()) - 1)), model.config.unk_token])
    model.validate()
    model.optimize()
    model.save(str(folder))


def to_array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.detach().float().cpu().numpy().copy()


def _copy(spec: LinearSpec | LayerNormSpec, *modules: nn.Module) -> None:
    """Fill a layer's spec. Several linear layers are stacked into one."""
    weight, bias = (
        to_array(torch.cat([module.get_parameter(name) for module in modules])) for name in ("weight", "bias")
    )
    if isinstance(spec, LayerNormSpec):
        spec.gamma, spec.beta = weight, bias
    else:
        spec.weight, spec.weight_scale = _in_int8(weight, _LARGEST_LEVEL)
        spec.bias = bias


def _in_int8(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The rounded rows, and what each was multiplied by."""
    scales = (largest / np.abs(matrix).max(1).clip(1e-20)).astype(np.float32)
    return np.rint(matrix * scales[:, None]).astype(np.int8), scales
