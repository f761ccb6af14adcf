"""Linear layers in int8, which a CPU with VNNI multiplies twice as fast as bf16."""

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

BLOCK = 32
_ZERO_POINT = 128


class Int8Linear(nn.Module):
    """Weights are scaled by output channel and inputs by token, with no calibration data.

    A few input channels of an LLM are far larger than the rest and would take up the whole int8
    range. Rotating inputs and weights by one Hadamard matrix spreads them out and leaves the
    product as it was (QuaRot, Ashkboos et al. 2024).
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Entries of +-1 are exact in bf16, so the weights take the whole normalisation.
        self.rotation = torch.from_numpy(hadamard(BLOCK)).to(linear.weight.dtype)
        weight = _rotate(linear.weight.detach(), self.rotation / BLOCK).float()
        self.scale = _peak(weight).squeeze(1) / 127
        levels = weight.div_(self.scale[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zero_points = torch.zeros(linear.out_features, dtype=torch.long)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = _rotate(inputs.reshape(-1, inputs.shape[-1]), self.rotation)
        step = _peak(rows).float() / 127
        levels = rows.float().div_(step).add_(_ZERO_POINT + 0.5).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO_POINT),
            *(self.packed, self.scale, self.zero_points, None),
            *(1.0, 0, inputs.dtype, "none", [], ""),
        ).mul_(step.to(inputs.dtype))
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)


def _rotate(rows: Tensor, rotation: Tensor) -> Tensor:
    return (rows.reshape(-1, BLOCK) @ rotation).view_as(rows)


def _peak(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12)


def quantise(module: nn.Module) -> None:
    """Replace the linear layers below `module` in place."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.in_features % BLOCK == 0:
            setattr(module, name, Int8Linear(child))
        else:
            quantise(child)
