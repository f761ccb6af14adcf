import pytest
import torch

from scr_usb.inference import calibration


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


def test_a_classifier_that_guesses_gets_no_say():
    torch.manual_seed(0)
    informed, guessing = torch.randn(2, 5000, 3)
    bias = torch.tensor([1.0, 0.0, -1.0])
    targets = torch.multinomial((2 * informed + bias).softmax(dim=-1), 1).flatten()
    found = calibration.weights(torch.stack([informed, guessing], dim=-1), targets, bias)
    assert found.tolist() == pytest.approx([2, 0], abs=0.12)
