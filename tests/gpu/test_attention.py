"""Padding-free attention in a short float, which on a card is FlashAttention's kernel."""

import pytest
import torch

from scr_usb.compute import packing
from scr_usb.compute.device import Device
from scr_usb.compute.layout import Layout

LENGTHS, HEADS, SIZE = torch.tensor([3, 70, 18, 1]), 4, 16


def attended(place, dtype, dropout=0.0, window=None):
    """The output at the real tokens, its inputs, and a gradient for it."""
    layout = Layout(torch.arange(70) < LENGTHS[:, None], HEADS, place)
    tokens, generator = int(LENGTHS.sum()), torch.Generator().manual_seed(0)
    drawn = torch.randn(4, 1, tokens + layout.filler, HEADS, SIZE, generator=generator)
    *inputs, slope = (part.to(place, dtype).requires_grad_() for part in drawn)
    options = {"layout": layout, "scaling": 0.2, "dropout": dropout, "sliding_window": window}
    output, _ = packing._attention(None, *(x.transpose(1, 2) for x in inputs), None, **options)
    return output[:, :tokens], inputs, slope[:, :tokens].detach()


@pytest.mark.parametrize("window", [None, 5])
def test_outputs_and_gradients_are_the_cpus(gpu, window):
    def found(place, dtype):
        output, inputs, slope = attended(place, dtype, window=window)
        return [x.float().cpu() for x in (output, *torch.autograd.grad(output, inputs, slope))]

    there, here = (
        found(Device.choose().place, torch.float16),
        found(torch.device("cpu"), torch.float32),
    )
    torch.testing.assert_close(there, here, atol=0.02, rtol=0)


def test_dropout_is_unbiased_and_the_backward_pass_has_its_mask(gpu):
    place = Device.choose().place
    torch.manual_seed(0)
    exact = attended(place, torch.float16)[0].float()
    draws = torch.stack([attended(place, torch.float16, 0.3)[0].float() for _ in range(100)])
    assert (draws.mean(dim=0) - exact).norm() < 0.2 * (draws[0] - exact).norm()

    # The output is linear in the values, so the two sums agree only under one mask.
    output, (_, _, values), slope = attended(place, torch.float16, 0.3)
    [gradient] = torch.autograd.grad(output, values, slope)
    forward, backward = (a.float().mul(b).sum() for a, b in ((output, slope), (values, gradient)))
    assert forward.item() == pytest.approx(backward.item(), abs=0.3)
