"""Training on a GPU: a real one if there is any, and else a simulated one."""

from pathlib import Path

import pytest
import torch

import scr_usb
from scr_usb.compute import layout
from scr_usb.dialog.pretraining import pretrain
from scr_usb.methods import registry
from scr_usb.storage import checkpoint
from scr_usb.training.hooks import saving
from scr_usb.training.hooks.curve import CurveHook
from scr_usb.training.host import ALGORITHMS
from tests import tiny
from tests.dialog.test_pretrain import settings  # noqa: F401
from tests.training.test_runtime import TUNED, choosing, last_weights, resumed_and_whole

OURS = ["scr_ce", "scr_plus", "jointmatch", "ensemble"]


def assert_alike(gpu, folders):
    """A real GPU sums in no fixed order, and Adam turns such noise into whole steps."""
    one, other = (last_weights(folder)["masters"] for folder in folders)
    torch.testing.assert_close(one, other, rtol=0, atol=0 if gpu.simulator else 0.02)


@pytest.mark.parametrize("name", sorted(ALGORITHMS.keys()))
def test_each_algorithm_trains_and_resumes_on_the_chosen_card(gpu, quick, name, monkeypatch):
    own = {"ema_m": 0.9 * (name == "meanteacher"), "gpu": gpu.number, "batch_size": 2}
    short = {"num_train_iter": 6, "num_eval_iter": 3}
    own |= {"num_wu_iter": 2, "num_eval_iter": 6} if name == "dash" else short
    assert_alike(gpu, resumed_and_whole(choosing(name, quick) | own, monkeypatch))
    assert gpu.was_the_only_one_used()


@pytest.mark.parametrize(
    ("name", "more"),
    [*((name, {}) for name in OURS), ("scr_ce", TUNED), ("scr_ce", {"precision": "fp16"})],
)
def test_our_methods_never_wait_for_the_gpu_in_a_step(gpu, quick, name, more, monkeypatch):
    watched, after_step = [], CurveHook.after_train_step

    def watch_steps_nine_to_eleven(self, algorithm):
        after_step(self, algorithm)
        if algorithm.it == 7:
            watched.append(gpu.without_syncs())
            watched[0].__enter__()
        elif algorithm.it == 10:
            watched[0].__exit__(None, None, None)

    monkeypatch.setattr(CurveHook, "after_train_step", watch_steps_nine_to_eleven)
    scr_usb.train(**choosing(name, quick) | more | {"num_eval_iter": 12})
    assert watched


def test_fp16_scales_its_loss_resumes_and_learns_as_fp32_does(
    gpu, labelled_only, monkeypatch, tmp_path
):
    # From one seed, CUDA's kernels for the two types drop different units.
    no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    net = tiny.save_encoder(tmp_path / "net", **no_dropout)
    plain = labelled_only | {"net": net, "optim": "SGD", "lr": 0.01, "clip_grad": 1}
    folders = resumed_and_whole(plain | {"precision": "fp16"}, monkeypatch)
    assert_alike(gpu, folders)
    assert last_weights(folders[0])["scaler"]["scale"] > 1
    full = scr_usb.train(**plain | {"precision": "fp32", "save_name": "full"})["run_folder"]
    half, full = (last_weights(Path(folder))["masters"] for folder in (folders[0], full))
    bias = "model.classifier.bias"
    assert (half[bias] - full[bias]).norm() < 0.2 * full[bias].norm()


def test_checkpoints_are_spaced_by_the_clock_and_lose_no_best_step(gpu, quick, monkeypatch):
    often = scr_usb.train(**quick | {"save_name": "often", "num_eval_iter": 1})
    monkeypatch.setattr(saving, "SECONDS_APART_ON_A_GPU", 3600)
    saved, save = [], checkpoint.save
    monkeypatch.setattr(checkpoint, "save", lambda path, state: saved.append(save(path, state)))
    seldom = scr_usb.train(**quick | {"num_eval_iter": 1})
    assert len(saved) == 2
    if gpu.simulator:
        assert seldom["best_step"] < 12
        models = (Path(r["run_folder"], "model", "model.safetensors") for r in (often, seldom))
        assert len({model.read_bytes() for model in models}) == 1


@pytest.mark.parametrize("objective", ["dialog", "emoticon"])
def test_pretraining_and_its_fine_tuning(gpu, settings, labelled_only, objective):  # noqa: F811
    own = {"objective": objective, "max_steps": 3, "gpu": gpu.number, "precision": "fp32"}
    folder = pretrain(settings | own)["run_folder"]
    lstm = {"net": "char_lstm", "pretrain_path": folder, "num_train_iter": 2, "gpu": gpu.number}
    scr_usb.train(**labelled_only | lstm)
    assert gpu.was_the_only_one_used()


def test_a_planted_mix_of_devices_is_caught(gpu, labelled_only, monkeypatch):
    monkeypatch.setattr(layout, "sent", lambda tensor, place: tensor)
    with pytest.raises(RuntimeError, match="same device"):
        scr_usb.train(**labelled_only)


def test_a_planted_sync_is_caught(gpu, quick, monkeypatch):
    method = registry.method_class("scr_ce")
    step = method.process_log_dict
    with_sync = lambda self, **values: step(self, **{k: v.item() for k, v in values.items()})  # noqa: E731
    monkeypatch.setattr(method, "process_log_dict", with_sync)
    with pytest.raises((AssertionError, RuntimeError), match=r"test_training|synchroniz"):
        test_our_methods_never_wait_for_the_gpu_in_a_step(gpu, quick, "scr_ce", {}, monkeypatch)
