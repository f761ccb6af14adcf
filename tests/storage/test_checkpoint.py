import pytest
import torch

from scr_usb.errors import ScrError
from scr_usb.storage import checkpoint

STATE = {"a": {0: torch.arange(600.0), 1: torch.tensor(2.0)}, "b": [(0.9, None), "x", True]}


def test_state_comes_back_whole(tmp_path):
    checkpoint.save(tmp_path / "c", STATE)
    loaded = checkpoint.load(tmp_path / "c")
    assert loaded["b"] == STATE["b"]
    torch.testing.assert_close(loaded["a"], STATE["a"], rtol=0, atol=0)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-9], lambda b: b"", lambda b: b[:-99] + b"\xff" + b[-98:], lambda b: b"x" * 99],
    ids=["cut", "empty", "one byte", "foreign"],
)
def test_damage_is_noticed(tmp_path, damage):
    path = tmp_path / "c"
    checkpoint.save(path, STATE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ScrError, match=r"damaged.*--overwrite"):
        checkpoint.load(path)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    checkpoint.save(tmp_path / "c", STATE)
    monkeypatch.setattr(checkpoint, "FORMAT_VERSION", 0)
    with pytest.raises(ScrError, match="Upgrade"):
        checkpoint.load(tmp_path / "c")
