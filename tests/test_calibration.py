import pytest
import torch

from scr_usb import calibration


@pytest.mark.parametrize("factor", [0.3, 1, 4])
def test_the_temperature_undoes_a_scaling(factor):
    torch.manual_seed(0)
    logits = 2 * torch.randn(5000, 3)
    targets = torch.multinomial(logits.softmax(dim=-1), 1).flatten()
    assert calibration.temperature(logits * factor, targets) == pytest.approx(factor, rel=0.06)


def test_a_few_rows_without_a_mistake_do_not_make_it_certain():
    logits = torch.tensor([[1.0, 0.0], [0.0, 1.0]] * 4)
    scaled = logits / calibration.temperature(logits, logits.argmax(dim=1))
    assert scaled.softmax(dim=-1).max().item() == pytest.approx(0.9, abs=0.01)
