import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb import calibration
from scr_usb.errors import ScrError
from scr_usb.usb.hooks.averaging import AveragingHook
from tests.usb.test_runtime import built  # noqa: F401


def test_the_pool_is_labelled_once_in_the_validation_sets_shares(quick, built):  # noqa: F811
    scr_usb.train(**quick, algorithm="scr_plus")
    algorithm = built[0]
    drawn = {row for step in range(6, 12) for row in algorithm.loader_dict["train_ulb"].rows(step)}
    labelled = algorithm.soft_labels.sum(dim=1) > 0.99
    assert set(labelled.nonzero().flatten().tolist()) == drawn
    shares = calibration.class_shares(torch.tensor(algorithm.dataset_dict["eval"].targets), 3)
    torch.testing.assert_close(
        algorithm.soft_labels[labelled].mean(0).cpu(), shares, atol=0.01, rtol=0
    )
    before, *_, after = (point["train/unsup_loss"] for point in algorithm.curve.points)
    assert before == 0 < after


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
