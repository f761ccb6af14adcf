"""Linear layers in int8, which an x86 CPU multiplies twice as fast as its floats."""

from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from scr_usb.compute.device import Device

BLOCK = 32
_ZERO_POINT = 128
_HADAMARD = torch.from_numpy(hadamard(BLOCK))


class _InputQuantiser:
    """Remembers its last result, because query, key and value all read one tensor."""

    def __init__(self) -> None:
        self.last: Tensor | None = None

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if inputs is not self.last:
            rows = _rotate(inputs.reshape(-1, inputs.shape[-1]))
            # 126, so that a step rounded down to bf16 still keeps the peak within int8.
            step = (_peak(rows) / 126).float()
            # By way of int8, because torch converts floats to uint8 five times as slowly.
            levels = rows.float().div_(step).round_().to(torch.int8).view(torch.uint8)
            self.last, self.result = inputs, (levels.add_(_ZERO_POINT), step.to(inputs.dtype))
        return self.result


class Int8Linear(nn.Module):
    """Weights are scaled by output channel and inputs by token, with no calibration data.

    A few input channels of an LLM are far larger than the rest and would take up the whole int8
    range. Rotating inputs and weights by one Hadamard matrix spreads them out and leaves the
    product as it was (QuaRot, Ashkboos et al. 2024).
    """

    weight = None  # T5 looks at its dtype, if it is a tensor.

    def __init__(self, linear: nn.Linear, quantise_inputs: _InputQuantiser, device: Device) -> None:
        super().__init__()
        self.quantise_inputs = quantise_inputs
        # Entries of +-1 are exact in bf16, so the weights take the whole normalisation.
        weight = _rotate(linear.weight.detach().to(device.dtype)).float().div_(BLOCK)
        self.scale = _peak(weight).squeeze(1) / device.largest_int8_weight
        levels = weight.div_(self.scale[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zero_points = torch.zeros(linear.out_features, dtype=torch.long)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        levels, step = self.quantise_inputs(inputs)
        outputs = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO_POINT),
            *(self.packed, self.scale, self.zero_points, None),
            *(1.0, 0, inputs.dtype, "none", [], ""),
        ).mul_(step)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)


def _rotate(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ _HADAMARD.to(rows.dtype)).view_as(rows)


def _peak(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12)


def quantise_if_faster(model: Any, device: Device) -> None:
    """Replace the model's linear layers in place, if `device` is such a CPU."""
    if not device.has_int8:
        return
    shared = _InputQuantiser()
    for name in [name for name, _ in model.named_modules()]:
        linear = model.get_submodule(name)
        if type(linear) is nn.Linear and linear.in_features % BLOCK == 0:
            model.set_submodule(name, Int8Linear(linear, shared, device))
