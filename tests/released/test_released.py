"""Each folder here was written by the release that it is named after."""

import shutil
from pathlib import Path

import torch

import scr_usb
from scr_usb import checkpoint
from scr_usb.run_folder import RunFolder


def test_an_unfinished_run_of_the_first_release_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "old"))
    folder = RunFolder(Path("unfinished"))
    before, points = checkpoint.load(folder.checkpoint), folder.read_curve()
    assert scr_usb.train(folder.config)["steps"] == 8
    assert folder.read_curve()[:-1] == points
    after = checkpoint.load(folder.checkpoint)
    assert {state["step"].item() for state in after["optimizer"]["state"].values()} == {8}
    torch.testing.assert_close(after["weights"], before["weights"], atol=1e-4, rtol=0)
