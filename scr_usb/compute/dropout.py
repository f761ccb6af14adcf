"""Dropout with cheap random numbers: on a CPU, torch draws them one at a time on one core."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16
_WINDOW = 2**20


@cache
def _tables() -> np.ndarray:
    return np.random.default_rng(0).integers(_LEVELS, size=(3, 2 * _WINDOW), dtype=np.uint16)


def _draws(count: int) -> np.ndarray:
    """The XOR of three random windows on fixed random tables, which is several times as fast as
    a generator. Within a window the draws are independent; two windows repeat each other only if
    all three are shifted alike, once in 10^12.
    """
    draws = np.empty(count, dtype=np.uint16)
    for start in range(0, count, _WINDOW):
        part = draws[start : start + _WINDOW]
        # From torch's generator, whose state the checkpoint holds.
        places = zip(_tables(), torch.randint(_WINDOW, (3,)).tolist(), strict=True)
        first, second, third = (table[place : place + len(part)] for table, place in places)
        np.bitwise_xor(first, second, out=part)
        part ^= third
    return draws


class _Masked(torch.autograd.Function):
    """values * keep * scale in one pass each way. In bf16, `keep` could not hold the scale."""

    @staticmethod
    def forward(context: Any, values: Tensor, keep: Tensor, scale: float) -> Tensor:
        context.save_for_backward(keep)
        context.scale = scale
        return torch.addcmul(values.new_zeros(()), values, keep, value=scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (keep,) = context.saved_tensors
        return (
            torch.addcmul(gradient.new_zeros(()), gradient, keep, value=context.scale),
            None,
            None,
        )


def dropout(values: Tensor, rate: float) -> Tensor:
    """Each value has 16 random bits, so the rate is exact to 1 in 65,536."""
    if values.device.type != "cpu" or not 0 < rate < 1:
        return nn.functional.dropout(values, rate)
    dropped = round(rate * _LEVELS)
    keep = torch.from_numpy((_draws(values.numel()) >= dropped).view(np.int8)).view(values.shape)
    return _Masked.apply(values, keep.to(values.dtype), _LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def use_in(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, Dropout(module.p).train(module.training))
