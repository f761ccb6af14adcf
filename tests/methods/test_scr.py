from math import log

import pytest
import semilearn
import torch
from semilearn.core import AlgorithmBase

import scr_usb
from scr_usb.training.batches import Loader, TextSet
from scr_usb.training.hooks.masks import MasksHook


class Lookup(torch.nn.Module):
    """A net whose output for token i is row i of a table of probabilities."""

    def __init__(self, **_):
        super().__init__()
        rows = [
            *[(0.8, 0.1, 0.1), (0.25, 0.5, 0.25)],
            *[(0.99, 0.006, 0.004), (0.50, 0.49, 0.01), (0.90, 0.08, 0.02), (0.4, 0.3, 0.3)],
            *[(0.5, 0.25, 0.25), (0.3, 0.6, 0.1), (0.1, 0.8, 0.1), (0.1, 0.1, 0.8)],
        ]
        self.table = torch.nn.Parameter(torch.tensor(rows).log())

    def forward(self, x):
        logits = self.table[x["input_ids"][:, 0]]
        return {"logits": logits, "feat": logits}


def from_usb(name, **settings):
    scr_usb.register()
    args = semilearn.get_config({"algorithm": name, "dataset": "none", **settings})
    args.distributed = False  # USB's own train.py sets this after parsing.
    return semilearn.get_algorithm(args, Lookup, None, None)


def step(algorithm):
    x_lb, weak, strong = ({"input_ids": ids} for ids in torch.arange(10)[:, None].split([2, 4, 4]))
    return algorithm.train_step(x_lb, torch.tensor([0, 1]), weak, strong)


@pytest.mark.parametrize("name", ["scr_ce", "scr_ee"])
def test_get_algorithm_returns_scr(name):
    algorithm = from_usb(name)
    assert isinstance(algorithm, AlgorithmBase)
    assert type(algorithm).__module__ == "scr_usb.methods.scr"
    assert (algorithm.strong_aug, algorithm.settings.p_cutoff) == (name[-2:], 0.98)


def test_eq_7_by_hand():
    algorithm = from_usb("scr_ce")
    out, logged = step(algorithm)
    # Both unlabelled terms divide by all four rows, though each keeps one.
    terms = {"sup": -(log(0.8) + log(0.5)) / 2, "con": log(2) / 4, "sh": -log(0.75) / 4}
    assert {n: logged[f"train/{n}_loss"].item() for n in terms} == pytest.approx(terms)
    assert out["loss"].item() == pytest.approx(sum(terms.values()))
    assert logged["train/util_ratio"] == logged["train/reassembled_ratio"] == 0.25
    out["loss"].backward()
    learning = algorithm.model.table.grad.any(dim=1).nonzero().flatten()
    assert learning.tolist() == [0, 1, 6, 7]


def test_the_ablations():
    _, logged = step(from_usb("scr_ce", reassemble=False, consistency_loss="focal"))
    assert logged["train/sh_loss"] == logged["train/reassembled_ratio"] == 0
    assert logged["train/con_loss"].item() == pytest.approx(0.25 * log(2) / 4)


@pytest.mark.parametrize("known", [True, False])
def test_the_curve_says_what_each_mask_let_through(known):
    algorithm = from_usb("scr_ce")
    algorithm.out_dict, algorithm.log_dict = step(algorithm)[0], {}
    # Every pseudo-label is 0. The pool is in the order of the first batch.
    pool = Loader("ulb", TextSet("x" * 4, [-1] * 4), 4, [], None, None, None, 0, None)
    for row, label in zip(pool.rows(0), [0, 1, 0, 0] * known, strict=False):
        pool.dataset.targets[row] = label
    algorithm.loader_dict, algorithm.num_classes = {"train_ulb": pool}, 3
    MasksHook().after_train_step(algorithm)
    expected = {
        f"masks/{mask}/class_{number}": 0.25 * (number == 0)
        for mask in ("confident", "reassembled")
        for number in range(3)
    }
    if known:
        expected |= {"masks/confident/right": 0.25, "masks/reassembled/right": 0}
    assert algorithm.log_dict == expected
