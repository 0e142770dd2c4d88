"""Training on a small budget: the layers' matrices are frozen, and low-rank changes to them are learnt.

A frozen matrix needs no gradient of its own, which saves one product in three, and a CPU does the other two
in integers. The changes are LoRA's (Hu et al., 2021). They are added into the matrices for export.
"""

from functools import partial

import torch
from torch import Tensor, nn

from virgule_training.network.frozen import FrozenMatrix
from virgule_training.network.tagger import Tagger

_ALPHA = 32
"""LoRA's: a change is scaled by this over its rank, so that one learning rate suits any rank."""


class Adapters(nn.Module):
    """Takes over the products in a tagger's layers. The tagger's own matrices change only on `merge`."""

    def __init__(self, tagger: Tagger, rank: int) -> None:
        super().__init__()
        linears = [module for module in tagger.bert.encoder.modules() if isinstance(module, nn.Linear)]
        self._pairs = [(linear, _Adapter(linear.weight, rank)) for linear in linears]
        self.each = nn.ModuleList(adapter for _, adapter in self._pairs)
        for linear, adapter in self._pairs:
            linear.weight.requires_grad_(False)
            vars(linear)["forward"] = partial(adapter, bias=linear.bias)

    @torch.no_grad()
    def merge(self) -> None:
        for linear, adapter in self._pairs:
            linear.weight[:] = adapter.merged()

    def remove(self) -> None:
        """Leave the tagger an ordinary one, as of the last `merge`."""
        for linear, _ in self._pairs:
            linear.weight.requires_grad_(True)
            del vars(linear)["forward"]


class _Adapter(nn.Module):
    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        outputs, inputs = weight.shape
        self.frozen = FrozenMatrix(weight)
        self.down = nn.Linear(inputs, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(rank, outputs))
        self._gain = _ALPHA / rank

    def merged(self) -> Tensor:
        return self.frozen.weight.addmm(self.up.T, self.down.weight, alpha=self._gain)

    def forward(self, hidden: Tensor, bias: Tensor) -> Tensor:
        device = hidden.device.type
        precision = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        with torch.autocast(device, enabled=False):
            rows, down, up, bias = (
                tensor.to(precision) for tensor in (hidden.flatten(0, -2), self.down.weight, self.up, bias)
            )
            changed: Tensor = self.frozen(rows).addmm_(rows @ down.T, up, alpha=self._gain)
            return changed.add_(bias).view(*hidden.shape[:-1], -1)
