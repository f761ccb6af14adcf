from math import log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scr_usb.methods import losses, scr

ZERO = torch.tensor([0])


def logits(*rows):
    return torch.tensor(rows).log()


def test_masks_of_eq_4_and_6():
    weak = [(0.99, 0.006, 0.004), (0.50, 0.49, 0.01), (0.90, 0.08, 0.02), (0.39, 0.01, 0.60)]
    targets = scr.pseudo_targets(torch.tensor(weak), 0.98)
    assert targets.label.tolist() == [0, 0, 0, 2]
    assert targets.confident.tolist() == [True, False, False, False]
    # .50 / .51 = .9804, .90 / .92 = .9783, .60 / .61 = .9836
    assert targets.reassembled.tolist() == [False, True, False, True]
    assert targets.dropped.int().tolist() == [[0, 0, 0], [0, 1, 0], [0, 0, 0], [1, 0, 0]]


def test_terms_by_hand():
    weak = torch.tensor([(0.99, 0.006, 0.004), (0.50, 0.49, 0.01), (0.90, 0.08, 0.02)])
    strong = logits((0.5, 0.25, 0.25), (0.3, 0.6, 0.1), (0.1, 0.8, 0.1))
    targets = scr.pseudo_targets(weak, 0.98)
    consistency = scr.consistency_term(strong, targets, losses.cross_entropy)
    assert consistency.tolist() == pytest.approx([log(2), 0, 0])
    # Without the runner-up, the second row's top class has .3 / (.3 + .1).
    assert scr.reassembly_term(strong, targets).tolist() == pytest.approx([0, -log(0.75), 0])


def test_five_classes_drop_the_fewest_runners_up():
    # Without .30 the top has .6 / .7; without .09 as well, .6 / .61, which passes.
    targets = scr.pseudo_targets(torch.tensor([[0.004, 0.30, 0.60, 0.006, 0.09]]), 0.98)
    assert targets.dropped.int().tolist() == [[0, 1, 0, 0, 1]]


def test_two_classes_are_never_reassembled():
    top = torch.linspace(0.5, 1, 501)
    assert not scr.pseudo_targets(torch.stack([top, 1 - top], dim=1), 0.98).reassembled.any()


def test_focal_by_hand():
    assert losses.focal(logits((0.6, 0.3, 0.1)), ZERO).item() == pytest.approx(0.16 * -log(0.6))


def test_asymmetric_by_hand():
    # The third class is under the margin, and the second is shifted to .40.
    expected = -log(0.52) + 0.4**4 * -log(0.6)
    assert losses.asymmetric(logits((0.52, 0.45, 0.03)), ZERO).item() == pytest.approx(expected)


@given(st.lists(st.floats(-40, 40), min_size=2, max_size=7), st.floats(0.5, 0.999))
def test_reassembly_agrees_with_dropping_one_class_at_a_time(row, threshold):
    weak = torch.tensor([row], dtype=torch.float64).softmax(-1)
    targets = scr.pseudo_targets(weak, threshold)
    top, *others = sorted(weak[0].tolist(), reverse=True)
    drops = next((n for n in range(len(others)) if top / (top + sum(others[n:])) > threshold), None)
    assert targets.reassembled.item() == (top < threshold and drops is not None)
    assert targets.dropped.sum() == (drops if targets.reassembled else 0)

    strong = torch.tensor([row[::-1]], requires_grad=True)
    terms = [scr.consistency_term(strong, targets, f) for f in losses.CONSISTENCY_LOSSES.values()]
    (sum(terms) + scr.reassembly_term(strong, targets)).backward()
    assert strong.grad.isfinite().all()
    assert not strong.grad[targets.dropped].any()
