"""Dropout with cheap random numbers: on a CPU, torch draws them one at a time on one core."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """Each value has 16 fresh random bits, so the rate is exact to 1 in 65,536."""
    if values.device.type != "cpu" or not 0 < rate < 1:
        return nn.functional.dropout(values, rate)
    # Seeded from torch's generator, whose state the checkpoint holds.
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = source.random_raw(-(-values.numel() // 4)).view(np.uint16)[: values.numel()]
    dropped = round(rate * _LEVELS)
    keep = torch.from_numpy((draws >= dropped).view(np.int8)).view(values.shape).to(values.dtype)
    return (values * keep).mul_(_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def use_in(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, Dropout(module.p).train(module.training))
