from math import log
from pathlib import Path
from random import Random

import pytest
import semilearn
import torch
from safetensors.torch import load_file
from semilearn.core import AlgorithmBase

import scr_usb
from scr_usb.storage.run_folder import RunFolder
from scr_usb.training.batches import Loader, TextSet
from scr_usb.training.hooks.masks import MasksHook
from tests.methods import plain_scr
from tests.training.test_runtime import built, without_dropout  # noqa: F401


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


def test_ours_trains_as_a_plain_loop_does(quick, without_dropout, built):  # noqa: F811
    settings = {"net": without_dropout, "precision": "fp32", "weak_aug": "none", "p_cutoff": 0.7}
    settings |= {"lr": 3e-4, "num_train_iter": 25, "num_eval_iter": 25, "num_log_iter": 1}
    result = scr_usb.train(**quick | settings)
    [algorithm], folder = built, RunFolder(Path(result["run_folder"]))
    labelled, pool = (algorithm.loader_dict[name] for name in ("train_lb", "train_ulb"))

    def batches(step):
        rows, texts = labelled.rows(step), [pool.dataset.texts[row] for row in pool.rows(step)]
        rng = Random(f"0 {step} x_ulb_s")
        own = ([part[row] for row in rows] for part in vars(labelled.dataset).values())
        return *own, texts, [pool.strong(text, rng) for text in texts]

    model, losses = plain_scr.train(without_dropout, batches, 25, 3e-4, threshold=0.7, seed=0)
    curve = folder.read_curve()
    assert [point["train/total_loss"] for point in curve] == pytest.approx(losses, abs=1e-4)
    assert all(sum(point[f"train/{term}_loss"] for point in curve) > 0 for term in ("con", "sh"))
    ours = load_file(folder.model / "model.safetensors")
    start = load_file(f"{without_dropout}/model.safetensors")
    # Adam scales a gradient of mere rounding error up to a whole step, so we compare by the norm.
    # The bias of attention's keys has no other gradient.
    for name, plain in model.named_parameters():
        moved = plain - start.get(name.removeprefix("bert."), 0)
        assert "key.bias" in name or (ours[name] - plain).norm() < 0.002 * moved.norm(), name
