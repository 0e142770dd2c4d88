"""A matrix that is not trained, which a CPU can therefore multiply by in 8-bit integers, both ways."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

Product = Callable[[Tensor], Tensor]

# AVX2 adds pairs of products in 16 bits, which hold 2 * 255 * 63 but not 2 * 255 * 127.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_ZERO_INPUT = 128


class FrozenMatrix(nn.Module):
    """Maps each row `x` to `x @ weight.T`, for the weight rounded to 7 bits."""

    levels: Tensor
    steps: Tensor

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        levels, steps = _rounded(weight.detach())
        self.register_buffer("levels", levels)
        self.register_buffer("steps", steps)

    @property
    def weight(self) -> Tensor:
        return self.levels * self.steps[:, None]

    def forward(self, rows: Tensor) -> Tensor:
        if not rows.is_cpu or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            return rows @ self.weight.T.to(rows.dtype)
        product: Tensor = _Linear.apply(rows, *self._products)
        return product

    @cached_property
    def _products(self) -> tuple[Product, Product]:
        transposed = _rounded(self.weight.T.contiguous())
        return _IntegerProduct(self.levels, self.steps), _IntegerProduct(*transposed)


class _Linear(torch.autograd.Function):
    """A linear map given with its transpose. The gradient takes no notice of rounding."""

    @staticmethod
    def forward(context: Any, rows: Tensor, there: Product, back: Product) -> Tensor:
        context.back = back
        return there(rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.back(gradient), None, None


class _IntegerProduct:
    """Rounds each row to 8 bits on its own scale. So does CTranslate2, and the model learns to bear it."""

    def __init__(self, levels: Tensor, steps: Tensor) -> None:
        self._steps = steps
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(steps), dtype=torch.long)

    def __call__(self, rows: Tensor) -> Tensor:
        wide = rows.to(torch.float32, copy=True)
        steps = _largest(wide) / _LARGEST_INPUT
        levels = wide.mul_(steps.reciprocal()).add_(_ZERO_INPUT + 0.5).to(torch.uint8)
        weights = (self._packed, self._steps, self._zeros)
        unscaled: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _ZERO_INPUT, *weights, None, 1.0, 0, rows.dtype, "none", [], ""
        )
        return unscaled.mul_(steps.to(rows.dtype))


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    steps = _largest(weight) / _LARGEST_WEIGHT
    return (weight / steps).round().to(torch.int8), steps[:, 0]


def _largest(rows: Tensor) -> Tensor:
    """Each row's greatest magnitude, kept above zero so that it can be divided by."""
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-20)
