import json
from pathlib import Path
from unittest import mock

import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb.compute.weights import Weights
from scr_usb.errors import ScrError
from scr_usb.methods import registry
from scr_usb.methods.usb import NEED_CUDA
from scr_usb.nets.classifier import TextClassifier
from scr_usb.storage import checkpoint
from scr_usb.training import runtime, views
from scr_usb.training.batches import Loader, TextSet
from scr_usb.training.hooks.reporting import ReportingHook
from scr_usb.training.host import ALGORITHMS
from tests import tiny

scr_usb.register()


def last_weights(folder):
    return checkpoint.load(folder / "checkpoint.safetensors")["weights"]


@pytest.fixture
def built(monkeypatch):
    """The algorithms that the runtime has built."""
    algorithms, build = [], runtime.build
    monkeypatch.setattr(runtime, "build", lambda *a: algorithms.append(build(*a)) or algorithms[-1])
    return algorithms


def choosing(name, quick):
    """With no model to download."""
    own = {"second_opinion": quick["net"]} if "plus" in name else {}
    unread = {} if views.takes_strong_view(registry.method_class(name)) else {"rewrites": None}
    return quick | {"algorithm": name} | own | unread


def resumed_and_whole(settings, monkeypatch):
    """The folders of a run that was stopped three steps early, and of one that was not."""
    steps = settings["num_train_iter"]

    def stop(self, algorithm):
        if algorithm.it == steps - 3:
            raise KeyboardInterrupt

    assert scr_usb.train(**settings | {"save_name": "whole"})["steps"] == steps
    with monkeypatch.context() as patch:
        patch.setattr(ReportingHook, "before_train_step", stop)
        with pytest.raises(KeyboardInterrupt):
            scr_usb.train(**settings)
    assert (settings["save_dir"] / "run" / "checkpoint.safetensors").exists()
    scr_usb.train(**settings)
    return [settings["save_dir"] / name for name in ("run", "whole")]


@pytest.mark.parametrize("name", sorted({*ALGORITHMS.keys()} - NEED_CUDA))
def test_each_algorithm_trains_and_resumes_exactly(quick, name, monkeypatch, built):
    settings = choosing(name, quick) | {"ema_m": 0.9 * (name == "meanteacher"), "gpu": -1}
    resumed, whole = resumed_and_whole(settings, monkeypatch)
    assert type(built[0]).train_step is ALGORITHMS[name].train_step
    torch.testing.assert_close(last_weights(resumed), last_weights(whole), rtol=0, atol=0)
    assert (resumed / "curve.jsonl").read_text() == (whole / "curve.jsonl").read_text()


@pytest.mark.parametrize("name", sorted(NEED_CUDA))
def test_cuda_only_algorithms_say_so(quick, name):
    with pytest.raises(ScrError, match="no NVIDIA GPU"):
        scr_usb.train(**choosing(name, quick), gpu=-1)


@pytest.fixture(scope="module")
def without_dropout(tmp_path_factory):
    rates = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    return tiny.save_encoder(tmp_path_factory.mktemp("net"), initializer_range=0.2, **rates)


def fast_and_plain(settings):
    for fast_path in (True, False):
        scr_usb.train(**settings | {"fast_path": fast_path, "save_name": str(fast_path)})
    return [settings["save_dir"] / name for name in ("True", "False")]


@pytest.mark.parametrize("name", sorted({*ALGORITHMS.keys()} - NEED_CUDA))
def test_the_fast_path_trains_to_the_plain_paths_weights(quick, without_dropout, name):
    settings = quick | {"net": without_dropout, "precision": "fp32", "optim": "SGD", "lr": 0.005}
    masked = {"p_cutoff": 0.6} if name in ("fixmatch", "scr_ce") else {}
    folders = fast_and_plain(choosing(name, settings) | masked | {"num_train_iter": 4})
    fast, plain = map(last_weights, folders)
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=0)
    bias = next(w for key, w in fast["masters"].items() if key.endswith("classifier.bias"))
    assert bias.abs().max() > 1e-4
    if masked:
        assert 0 < json.loads((folders[0] / "curve.jsonl").read_text())["train/util_ratio"] < 1


@pytest.mark.parametrize("name", ["fixmatch", "freematch", "pimodel", "remixmatch"])
def test_usbs_algorithms_learn_from_one_pass_a_step(quick, name, monkeypatch):
    passes, compute = [], TextClassifier._compute
    monkeypatch.setattr(
        TextClassifier, "_compute", lambda *a: passes.append(torch.is_grad_enabled()) or compute(*a)
    )
    assert scr_usb.train(**choosing(name, quick))["steps"] == sum(passes)


@pytest.mark.parametrize("max_norm", [0, 0.5])
def test_an_update_in_buckets_that_skips_unused_rows_is_adamw(max_norm, monkeypatch):
    monkeypatch.setattr("scr_usb.compute.weights._BUCKET", 10)

    def trained(skip):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Embedding(200, 16), torch.nn.Linear(16, 1))
        weights = Weights(model, [], torch.float32, ema_m=0)
        owned = weights.masters.values() if skip else model.parameters()
        optimizer = torch.optim.AdamW(owned, lr=0.01, weight_decay=0.01)
        if skip:
            weights.skip_unused_rows(model[0], optimizer)
        for step in range(30):
            loss = model(torch.randint(100, (12,))).sum()
            if skip:
                weights.update(loss, optimizer, max_norm)
                if step % 10 == 9:
                    weights.settle()
            else:
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm or 1e9)
                optimizer.step()
                optimizer.zero_grad()
        return model.state_dict(), optimizer.state_dict()["state"][0]

    (weights, moments), (plain_weights, plain_moments) = trained(skip=True), trained(skip=False)
    # Never-used rows shrink by 0.3% here, ten times this tolerance.
    torch.testing.assert_close(weights, plain_weights, rtol=3e-4, atol=1e-4)
    torch.testing.assert_close(moments, plain_moments, rtol=1e-2, atol=1e-4)


def test_masters_keep_updates_that_bf16_would_lose():
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(model.weight)
    weights = Weights(model, model.parameters(), torch.bfloat16, ema_m=0)
    optimizer = torch.optim.SGD(weights.masters.values(), lr=1e-3)
    for _ in range(250):
        weights.update(model.weight.sum(), optimizer, max_norm=0)
    assert (model.weight.dtype, model.weight.item()) == (torch.bfloat16, 0.75)
    assert not weights.average


def test_clipping_and_layer_decay_take_effect(quick, built):
    settings = quick | {"optim": "SGD", "momentum": 0, "weight_decay": 0, "lr": 1, "seed": 0}
    scr_usb.train(**settings | {"clip": 1e-9, "layer_decay": 0.5, "num_train_iter": 1})
    assert {group["initial_lr"] for group in built[0].optimizer.param_groups} == {
        1,
        0.5,
        0.25,
        0.125,
    }
    before = load_file(f"{quick['net']}/model.safetensors")["pooler.dense.weight"]
    after = last_weights(quick["save_dir"] / "run")["masters"]["model.bert.pooler.dense.weight"]
    assert (after.cpu() - before).abs().max() < 1e-8


def test_alignment_aims_at_the_validation_prior(quick, built):
    scr_usb.train(**quick, algorithm="adamatch")
    counts = torch.tensor(built[0].dataset_dict["eval"].targets).bincount() + 1
    assert len(counts.unique()) > 1
    torch.testing.assert_close(built[0].hooks_dict["DistAlignHook"].p_target.cpu(), counts / 33)


def test_batches_follow_the_seed_and_cover_each_pass():
    def rows(seed):
        loader = Loader("lb", TextSet("x" * 10, []), 4, [], None, None, None, seed, None)
        return [row for step in range(5) for row in loader.rows(step)]

    assert rows(0) == rows(0) != rows(1)
    assert sorted(rows(0)[:10]) == sorted(rows(0)[10:]) == list(range(10))
    assert rows(0)[:10] != rows(0)[10:]


def test_early_stopping_and_the_curve(quick):
    result = scr_usb.train(**quick | {"lr": 1e-12, "patience": 2, "num_train_iter": 99})
    assert (result["best_step"], result["steps"]) == (4, 12)
    point = json.loads((quick["save_dir"] / "run" / "curve.jsonl").read_text().splitlines()[-1])
    logged = ["sup_loss", "con_loss", "sh_loss", "util_ratio", "reassembled_ratio", "accuracy"]
    assert {f"train/{name}" for name in [*logged, "pseudo_label_accuracy"]} <= point.keys()
    assert point["masks/confident/right"] <= point["train/util_ratio"]


def test_trackers_run_only_when_asked_for(quick, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    folder = quick["save_dir"] / "run"
    scr_usb.train(**quick)
    assert not [*folder.glob("wandb"), *folder.glob("tensorboard")]
    scr_usb.train(**quick, use_tensorboard=True, use_wandb=True, overwrite=True)
    for pattern in ("tensorboard/events*", "wandb/offline-*/*.wandb"):
        assert b"train/sh_loss" in next(folder.glob(pattern)).read_bytes()


TUNED = {"preset": "tuned", "ulb_delay": 0.25, "ema_interval": 5, "ema_m": 0.8}


@pytest.mark.parametrize("name", ["scr_ce", "fixmatch", "freematch"])
def test_the_average_labels_each_steps_own_weak_view_once_it_has_started(quick, name, monkeypatch):
    process, checked = runtime.TextRuntime.process_batch, []

    def spy(self, **batch):
        with self.evaluated_weights(), torch.no_grad():
            expected = self.net(batch["x_ulb_w"])["logits"] * (self.it >= 3)
        inputs = process(self, **batch)
        handed = self.net.computed_ahead[id(inputs["x_ulb_w"])]["logits"]
        torch.testing.assert_close(handed, expected, atol=1e-4, rtol=0)
        checked.append(self.lambda_u)
        return inputs

    monkeypatch.setattr(runtime.TextRuntime, "process_batch", spy)
    scr_usb.train(**quick | TUNED, algorithm=name, precision="fp32", num_warmup_iter=0)
    assert checked == [0] * 3 + [1] * 9


def test_the_tuned_preset_resumes_exactly_between_two_updates_of_the_average(quick, monkeypatch):
    folders = resumed_and_whole(quick | TUNED | {"p_cutoff": 0.34}, monkeypatch)
    torch.testing.assert_close(*map(last_weights, folders), rtol=0, atol=0)


def test_a_seldom_updated_average_by_hand():
    model = torch.nn.Linear(1, 1, bias=False)
    weights = Weights(model, [], torch.float32, ema_m=0.5, ema_interval=2)
    for step in range(1, 6):
        torch.nn.init.constant_(model.weight, step)
        weights.update_moving_average(step)
    # Steps 2 and 4 count, as one to four, and the first weights not at all.
    assert weights.average["weight"].item() == pytest.approx((2 + 4 * 4) / 5)


def test_frozen_layers_stay_as_they_were_and_the_others_move(labelled_only):
    result = scr_usb.train(**labelled_only, frozen_share=0.5, ema_m=0.5, ema_interval=2)
    after = load_file(Path(result["run_folder"]) / "model" / "model.safetensors")
    for name, before in load_file(f"{labelled_only['net']}/model.safetensors").items():
        is_frozen = name.startswith(("embeddings", "encoder.layer.0."))
        assert "key.bias" in name or torch.equal(after[f"bert.{name}"], before) == is_frozen, name


def test_a_resumed_run_goes_on_as_the_same_run_in_wandb(labelled_only, monkeypatch):
    monkeypatch.setattr("wandb.init", init := mock.MagicMock())
    resumed_and_whole(labelled_only | {"use_wandb": True, "wandb_group": "a"}, monkeypatch)
    other, first, second = (call.kwargs for call in init.call_args_list)
    assert other["id"] != first["id"] == second["id"]
    assert (second["resume"], second["group"]) == ("allow", "a")
