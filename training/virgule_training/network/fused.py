"""The encoder's layers as a GPU runs them on a large batch, with the work between the products compiled.

Attention stays outside of what is compiled, so that one compilation serves every layer and shape of batch.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import BertModel

_FEWEST_TOKENS = 4096
"""On a smaller batch the GPU waits for Python either way, and compiling would only delay the start."""

# cuDNN's attention is left out, since it plans anew for each shape.
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def is_large_gpu_batch(tokens: Tensor) -> bool:
    return tokens.is_cuda and tokens.numel() >= _FEWEST_TOKENS


def encode(bert: BertModel, embedded: Tensor, mask: Tensor) -> Tensor:
    """The last hidden state that `bert` gives for these embeddings."""
    (rows, width), heads = mask.shape, bert.config.num_attention_heads
    hidden: Tensor = bert.embeddings(inputs_embeds=embedded).flatten(0, 1)
    narrow = hidden
    layers: Any = bert.encoder.layer
    # A machine with no C compiler runs the same function as it is written.
    with sdpa_kernel(_KERNELS), torch._dynamo.config.patch(suppress_errors=True):
        for layer in layers:
            own = layer.attention.self
            parts = (part(narrow) for part in (own.query, own.key, own.value))
            query, key, value = (part.view(rows, width, heads, -1).transpose(1, 2) for part in parts)
            dropout = own.dropout.p if own.training else 0.0
            attended = scaled_dot_product_attention(query, key, value, mask[:, None, None], dropout)
            attended = attended.transpose(1, 2).reshape(rows * width, -1)
            for tokens in (hidden, attended):
                torch._dynamo.maybe_mark_dynamic(tokens, 0)
            hidden, narrow = _compiled()(layer, hidden, attended)
    return hidden.view(rows, width, -1)


def _after_attention(layer: Any, hidden: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
    """The layer's output, and the same in the precision that the next one multiplies in."""
    hidden = layer.attention.output(attended, hidden)
    hidden = layer.output(layer.intermediate(hidden), hidden)
    return hidden, hidden.to(attended.dtype)


@cache
def _compiled() -> Callable[[Any, Tensor, Tensor], tuple[Tensor, Tensor]]:
    return torch.compile(_after_attention, dynamic=False)
