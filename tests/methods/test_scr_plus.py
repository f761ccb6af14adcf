from math import log
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb.errors import ScrError
from scr_usb.inference.calibration import class_shares
from scr_usb.methods import registry
from scr_usb.storage.run_folder import RunFolder
from scr_usb.teachers import combining, hints
from scr_usb.training.hooks.averaging import AveragingHook
from scr_usb.training.runtime import adjusted_cross_entropy
from tests.methods.test_scr import Lookup
from tests.training.test_runtime import built  # noqa: F401

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def test_the_better_teacher_labels_the_rows_that_will_be_drawn(quick, built):  # noqa: F811
    def accuracy(second_opinion):
        settings = {"num_labels": 150, "num_validation": 90, "teacher_share": 0.5}
        settings |= {"algorithm": "scr_plus", "second_opinion": second_opinion}
        scr_usb.train(**quick | settings, overwrite=True)
        algorithm = built[-1]
        pool = algorithm.loader_dict["train_ulb"]
        drawn = sorted({row for step in range(6, 12) for row in pool.rows(step)})
        soft_labels = algorithm.soft_labels.cpu()
        assert (soft_labels.sum(dim=1) > 0.99).nonzero().flatten().tolist() == drawn
        before, *_, after = (point["train/unsup_loss"] for point in algorithm.curve.points)
        assert before == 0 < after
        right = soft_labels.argmax(dim=1) == torch.tensor(pool.dataset.targets)
        return right[drawn].float().mean()

    # The tiny net learns nothing in six steps, and must not drown a teacher that knows better.
    assert accuracy("none") < 0.55 < accuracy(MINILM)


def test_the_net_learns_the_hints_of_its_own_texts(quick, monkeypatch):
    monkeypatch.setattr(hints, "MOST_COMPONENTS", 2)
    settings = {"net": MINILM, "second_opinion": MINILM, "teacher_share": 0, "rewrite_share": 0}
    settings |= {"lr": 1e-4, "num_warmup_iter": 0, "num_train_iter": 30, "num_eval_iter": 30}
    folder = Path(scr_usb.train(**quick | settings, algorithm="scr_plus")["run_folder"])
    # No text is drawn twice, so with another text's hints the loss would stay at their variance, 1.
    assert RunFolder(folder).read_curve()[-1]["train/hint_loss"] < 0.85
    assert not any("hint" in name for name in load_file(folder / "model" / "model.safetensors"))


def test_hints_do_not_touch_the_labelled_only_baseline(quick):
    settings = quick | {"algorithm": "scr_plus", "second_opinion": quick["net"], "teacher_share": 1}
    plain, hinted = (
        scr_usb.train(**settings, hint_loss_ratio=ratio, overwrite=True)["validation"]["loss"]
        for ratio in (0, 6)
    )
    assert hinted == pytest.approx(plain, abs=1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"second_opinion": "/no/such/model"}, "Cannot load the model '/no/such/model'"),
        ({"hint_loss_ratio": -1}, "greater than or equal to 0"),
        ({"second_opinion": "none", "teacher_share": 0}, "No teacher is left"),
        ({"second_opinion": "none", "balanced": False, "num_labels": 2}, "text of each class"),
    ],
)
def test_a_missing_teacher_is_an_error_before_any_training(quick, mistake, message):
    with pytest.raises(ScrError, match=message):
        scr_usb.train(**quick | mistake, algorithm="scr_plus")
    assert not any(quick["save_dir"].rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("settings", "view"),
    [
        ({}, "none"),
        ({"llm_server": None, "num_rewrites": 1}, "none"),
        ({"llm": "HuggingFaceTB/SmolLM2-1.7B-Instruct"}, "ce"),
        ({"llm_server": "http://127.0.0.1:1/v1"}, "ce"),
        ({"rewrites": "rewrites.jsonl"}, "stored"),
        ({"llm": "any", "strong_aug": "none"}, "none"),
    ],
)
def test_texts_are_rewritten_only_on_request(settings, view):
    recipe = registry.resolve(
        {"algorithm": "scr_plus", "dataset": "sample", "num_labels": 3} | settings
    )
    assert recipe.for_data(recipe.load_splits()).config.strong_aug == view


def test_the_model_is_the_mean_of_the_last_weights(labelled_only, monkeypatch):
    seen, hook = {}, AveragingHook.after_train_step

    def spy(self, algorithm):
        seen[algorithm.it + 1] = algorithm.weights.masters["model.classifier.weight"].clone()
        hook(self, algorithm)

    monkeypatch.setattr(AveragingHook, "after_train_step", spy)
    settings = labelled_only | {"num_train_iter": 50, "average_last": 0.5}
    assert scr_usb.train(**settings)["best_step"] == 50
    saved = load_file(settings["save_dir"] / "run" / "model" / "model.safetensors")[
        "classifier.weight"
    ]
    torch.testing.assert_close(saved, ((seen[30] + seen[40] + seen[50]) / 3).cpu())
    assert (saved - seen[50].cpu()).abs().max() > 1e-3
    with pytest.raises(ScrError, match="two kinds of average"):
        scr_usb.train(**settings, ema_m=0.9)


def test_logit_adjustment_by_hand():
    labelled, pool = torch.tensor([[0.5, 0.5], [0.8, 0.2]]).log()
    logits = torch.stack([pool, torch.zeros(2)])
    losses = adjusted_cross_entropy(labelled - pool, logits, torch.tensor([1, 0]))
    # A net that has learnt the pool's shares and nothing else is at chance on balanced labels.
    # Equal logits become 0.5/0.8 against 0.5/0.2, which is one to four.
    assert losses.tolist() == pytest.approx([log(2), log(5)])


def test_class_shares_by_hand():
    # With one more row of each class: 4, 2 and 1 of 7.
    assert class_shares(torch.tensor([0, 0, 0, 1]), 3).tolist() == pytest.approx(
        [4 / 7, 2 / 7, 1 / 7]
    )


def test_soft_labels_are_sharpened_and_keep_the_class_shares():
    votes = torch.tensor([[3.0, 1], [1, 3]]).log()
    even = combining.in_known_shares(votes, torch.tensor([0.5, 0.5]).log())
    assert even.flatten().tolist() == pytest.approx([0.9, 0.1, 0.1, 0.9])  # 3 to 1, squared
    # With shares of 3 to 1, the two texts are 90% and 50% likely to be of the first class.
    skewed = combining.in_known_shares(votes, torch.tensor([0.75, 0.25]).log())
    assert skewed[:, 0].mean().item() == pytest.approx(0.7, abs=1e-4)
    odds = skewed[:, 0] / skewed[:, 1]
    assert (odds[0] / odds[1]).item() == pytest.approx(81, rel=1e-3)


def test_the_loss_by_hand(quick, built):  # noqa: F811
    own = {"second_opinion": quick["net"], "teacher_share": 0, "rewrite_share": 0}
    scr_usb.train(**quick | own | {"num_train_iter": 1}, algorithm="scr_plus", ulb_loss_ratio=0.5)
    [algorithm], net = built, Lookup()
    net.hint_head = lambda features: torch.zeros(len(features), 2)
    algorithm.model, algorithm.device = net, torch.device("cpu")
    counts = torch.tensor(algorithm.dataset_dict["eval"].targets).bincount() + 1
    algorithm.soft_labels = torch.tensor([[0.0, 0, 1], [0.5, 0.5, 0]])
    algorithm.hints, algorithm.hinted_rows = torch.tensor([[9.0, 9], [1, 3]]), torch.arange(2)
    labelled, pool = ({"input_ids": torch.tensor([[row]])} for row in (0, 6))
    out, logged = algorithm.train_step(
        labelled, labelled, torch.tensor([0]), torch.tensor([1]), pool, pool
    )
    # The labels are balanced, so (0.8, 0.1, 0.1) is divided by the validation set's counts alone.
    adjusted = torch.tensor([0.8, 0.1, 0.1]) / counts
    terms = {
        "sup": -log(adjusted[0] / adjusted.sum()),
        "unsup": -(log(0.5) + log(0.25)) / 2,
        "hint": (1 + 9) / 2,
    }
    assert {name: logged[f"train/{name}_loss"].item() for name in terms} == pytest.approx(terms)
    assert out["loss"].item() == pytest.approx(
        terms["sup"] + 0.5 * terms["unsup"] + 6 * terms["hint"]
    )


def test_a_refitted_head_knows_at_once_what_the_teacher_knows(quick):
    settings = {"net": MINILM, "second_opinion": MINILM, "teacher_share": 0, "num_labels": 150}
    settings |= {"algorithm": "scr_plus", "num_train_iter": 2, "lr": 1e-7, "num_validation": 90}
    plain, probed, refitted = (
        scr_usb.train(**quick | settings | keys, overwrite=True)["validation"]["accuracy"]
        for keys in ({}, {"probe_head": True}, {"refit_head": True})
    )
    # The teacher is such a probe.
    assert plain + 0.15 < refitted == pytest.approx(probed, abs=0.07)
