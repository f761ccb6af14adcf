"""Where the cache lives, and writes that leave either the whole file or the old one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    return Path(os.environ.get("SCR_USB_CACHE") or platformdirs.user_cache_dir("scr_usb"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, a file or a folder, if the block succeeds."""
    # In a folder of its own, so that the next write clears all that a killed one left.
    workroom = path.with_name(f".{path.name}.partial")
    remove(workroom)
    workroom.mkdir(parents=True)
    scratch = workroom / path.name
    try:
        yield scratch
        for written in scratch.iterdir() if scratch.is_dir() else [scratch]:
            # safetensors makes files that only their owner can read, and so cannot be served.
            written.chmod(workroom.stat().st_mode & 0o666)
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        if scratch.is_dir():
            remove(path)
        scratch.replace(path)
    finally:
        remove(workroom)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
