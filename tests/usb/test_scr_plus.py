from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb import experiment
from scr_usb.data import splits
from scr_usb.errors import ScrError
from scr_usb.inference import second_opinion
from scr_usb.storage.run_folder import RunFolder
from scr_usb.usb import registry
from scr_usb.usb.hooks.averaging import AveragingHook
from tests.usb.test_runtime import built  # noqa: F401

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
    monkeypatch.setattr(second_opinion, "HINT_SIZE", 2)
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
        ({"hint_loss_ratio": -1}, "a number from 0 up"),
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
    config = registry.resolve(
        {"algorithm": "scr_plus", "dataset": "sample", "num_labels": 3} | settings
    )
    assert experiment.completed(config, splits.load(config)).strong_aug == view


def test_the_model_is_the_mean_of_the_last_weights(quick, monkeypatch):
    seen, hook = {}, AveragingHook.after_train_step

    def spy(self, algorithm):
        seen[algorithm.it + 1] = algorithm.weights.masters["model.classifier.weight"].clone()
        hook(self, algorithm)

    monkeypatch.setattr(AveragingHook, "after_train_step", spy)
    settings = quick | {"algorithm": "supervised", "num_train_iter": 50, "average_last": 0.5}
    assert scr_usb.train(**settings)["best_step"] == 50
    saved = load_file(quick["save_dir"] / "run" / "model" / "model.safetensors")[
        "classifier.weight"
    ]
    torch.testing.assert_close(saved, ((seen[30] + seen[40] + seen[50]) / 3).cpu())
    assert (saved - seen[50].cpu()).abs().max() > 1e-3
    with pytest.raises(ScrError, match="two kinds of average"):
        scr_usb.train(**settings, ema_m=0.9)
