import pytest

from scr_usb.errors import ScrError
from scr_usb.storage import files


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half(path):
        with files.atomic(path) as scratch:
            scratch.write_text("ha")
            raise KeyboardInterrupt

    files.write_text(tmp_path / "f", "old")
    with pytest.raises(KeyboardInterrupt):
        write_half(tmp_path / "f")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("f", "old")]


def test_a_second_writer_is_refused_and_spoils_nothing(tmp_path):
    with files.atomic(tmp_path / "f") as scratch:
        scratch.write_text("first")
        with pytest.raises(ScrError, match="f: another run"):
            files.write_text(tmp_path / "f", "second")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("f", "first")]


def test_a_folder_replaces_the_old_one_and_what_a_kill_left(tmp_path):
    for stale in ("d/stale", ".d.partial/new/d/half", ".d.partial/old/older"):
        (tmp_path / stale).mkdir(parents=True)
    with files.atomic(tmp_path / "d") as scratch:
        (scratch / "fresh").mkdir(parents=True)
    assert sorted(p.name for p in tmp_path.rglob("*")) == ["d", "fresh"]
