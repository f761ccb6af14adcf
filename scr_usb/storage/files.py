"""Where the cache lives, and writes that leave either the whole file or the old one."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import platformdirs
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from scr_usb.errors import ScrError, first_line


def cache_dir() -> Path:
    return Path(os.environ.get("SCR_USB_CACHE") or platformdirs.user_cache_dir("scr_usb"))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, a file or a folder, if the block succeeds."""
    # In a folder of its own, so that the next write clears all that a killed one left.
    workroom = path.with_name(f".{path.name}.partial")
    with ExitStack() as cleanup, locked(workroom, "Wait, or name another place.", shown=path):
        cleanup.callback(shutil.rmtree, workroom, ignore_errors=True)
        scratch, earlier = workroom / "new" / path.name, workroom / "old"
        for leftover in (scratch.parent, earlier):
            remove(leftover)
        scratch.parent.mkdir()
        try:
            yield scratch
        except SafetensorError as error:
            raise ScrError(
                f"{path}: cannot write it ({first_line(error)}). Earlier work is kept. "
                "Free some space and run the command again."
            ) from error
        for written in filter(Path.is_file, [scratch, *scratch.rglob("*")]):
            # safetensors makes files that only their owner can read, and so cannot be served.
            written.chmod(workroom.stat().st_mode & 0o666)
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        if scratch.is_dir() and path.exists():
            path.replace(earlier)
        scratch.replace(path)


@contextmanager
def locked(folder: Path, advice: str, shown: Path | None = None) -> Iterator[None]:
    """Make the folder, and keep other processes of ours out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise ScrError(f"{shown or folder}: another run is using it. {advice}") from None
    with held:
        yield


def check_output(out: Path, source: Path, overwrite: bool) -> None:
    """Before the hours of work, not after them."""
    if out.is_dir() or (out.exists() and source.exists() and out.samefile(source)):
        raise ScrError(f"{out} is a folder or the input. Name a new file for --out.")
    if out.exists() and not overwrite:
        raise ScrError(f"{out} exists. Name another file, or pass --overwrite to replace it.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise ScrError(f"{out}: {error.strerror}. Name a place that you can write to.") from error


def check_new_folder(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise ScrError(f"{path} exists. Name a new folder, or remove that one.")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, record: Mapping[str, object]) -> None:
    write_text(path, json.dumps(dict(record), indent=2, ensure_ascii=False) + "\n")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
