"""Each folder here was written by the release that it is named after."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.storage import checkpoint
from scr_usb.storage.run_folder import RunFolder


@pytest.fixture(autouse=True)
def _among_copies(tmp_path, monkeypatch):
    copy = shutil.copytree(Path(__file__).parent, tmp_path / "released")
    for release in ("0.2.0", "0.4.0"):
        shutil.copytree(copy / "0.1.0" / "net", copy / release / "net")
    monkeypatch.chdir(copy / "0.2.0")


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.4.0"])
def test_an_unfinished_run_resumes(release, monkeypatch):
    monkeypatch.chdir(Path("..", release))
    folder = RunFolder(Path("unfinished"))
    before, points = checkpoint.load(folder.checkpoint), folder.read_curve()
    assert scr_usb.train(folder.config)["steps"] == 8
    assert folder.read_curve()[:-1] == points
    after = checkpoint.load(folder.checkpoint)
    assert {state["step"].item() for state in after["optimizer"]["state"].values()} == {8}
    masters = (state["weights"]["masters"] for state in (after, before))
    torch.testing.assert_close(*masters, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("strategy", "rewrite"),
    [
        ("ce", "The delivery turned up ahead of time."),
        ("ee", "The parcel arrived ahead of schedule."),
        ("back_translation", "The package came early."),
    ],
)
def test_cached_rewrites_are_found_under_the_default_settings(strategy, rewrite, monkeypatch):
    monkeypatch.setenv("SCR_USB_CACHE", "cache")
    [found] = Rewriter(strategy, RewriteSettings(num_rewrites=1)).cached(["The parcel came early."])
    assert found.kept == [rewrite]


def test_a_saved_classifier_gives_its_old_answers():
    model = scr_usb.SCRClassifier.load("saved")
    assert model.classes_.tolist() == [-1, 0, 1]
    assert model.predict_proba(["I like it."])[0] == pytest.approx([0.228, 0.096, 0.676], abs=0.02)


def test_a_pretrained_encoder_is_fine_tuned(quick):
    scr_usb.train(**quick | {"net": "char_lstm", "pretrain_path": "pretrained", "lr": 1e-9})
    old, new = (
        load_file(folder / "model" / "model.safetensors")
        for folder in (Path("pretrained"), quick["save_dir"] / "run")
    )
    torch.testing.assert_close({name: new[f"encoder.{name}"] for name in old}, old)
