"""Linear layers in int8, which an x86 CPU multiplies twice as fast as its floats."""

from collections.abc import Callable
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from scr_usb.compute.device import Device

BLOCK = 32
_ZERO_POINT = 128
_HADAMARD = torch.from_numpy(hadamard(BLOCK))
_Product = Callable[[Tensor, torch.dtype], Tensor]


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
        # Without VNNI, two products are summed in 16 bits, which a full byte would overflow.
        scale = _peak(weight).squeeze(1) / (127 if device.has_vnni else 63)
        levels = weight.div_(scale[:, None]).round_().to(torch.int8)
        self.multiply = (_matrix_product if device.has_vnni else _convolution)(levels, scale)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        levels, step = self.quantise_inputs(inputs)
        outputs = self.multiply(levels, inputs.dtype).mul_(step)
        if self.bias is not None:
            outputs += self.bias
        return outputs.view(*inputs.shape[:-1], -1)


def _matrix_product(weight: Tensor, scale: Tensor) -> _Product:
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zero_points = torch.zeros(len(weight), dtype=torch.long)

    def multiply(rows: Tensor, dtype: torch.dtype) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            *(rows, 1.0, _ZERO_POINT),
            *(packed, scale, zero_points, None),
            *(1.0, 0, dtype, "none", [], ""),
        )

    return multiply


def _convolution(weight: Tensor, scale: Tensor) -> _Product:
    """The same product as a 1x1 convolution, over an image with a pixel for each row.

    Without VNNI, oneDNN's matrix product rearranges the weights in every call, which takes several
    times as long as multiplying a few rows. Its convolution does so once.
    """
    geometry = ([1, 1], [0, 0], [1, 1], 1)  # Stride, padding, dilation and groups.
    kernel = weight[..., None, None]
    packed = torch.ops.onednn.qconv_prepack(kernel, scale, 1.0, _ZERO_POINT, *geometry)
    zero_points = torch.zeros(len(weight), dtype=torch.long)

    def multiply(rows: Tensor, dtype: torch.dtype) -> Tensor:
        image = torch.ops.onednn.qconv_pointwise(
            *(rows[None, None].permute(0, 3, 1, 2), 1.0, _ZERO_POINT),
            *(packed, scale, zero_points, None, *geometry),
            *(1.0, 0, dtype, "none", [], ""),
        )
        return image[0, :, 0].T

    return multiply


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


def cast_all_but_the_vocabulary(model: Any, dtype: torch.dtype) -> None:
    """Its rows are cast as they are looked up: in fp32, a multilingual one takes 1 GB."""
    table = model.get_input_embeddings().weight
    rows, table.data = table.data, table.data[:0]
    model.to(dtype)
    table.data = rows
    for module in model.modules():
        if getattr(module, "weight", None) is table:
            module.register_forward_hook(lambda _, __, found: found.to(dtype))
