"""Where the cache lives, and writes that leave either the whole file or the old one."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from scr_usb.errors import ScrError, first_line, refuse_newer


def cache_dir() -> Path:
    return Path(os.environ.get("SCR_USB_CACHE") or platformdirs.user_cache_dir("scr_usb"))


def default_data_dir() -> Path:
    return Path(os.environ.get("SCR_USB_DATA") or cache_dir() / "data")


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


def within(path: Path) -> list[Path]:
    """The files and links at or under `path`."""
    if path.is_dir() and not path.is_symlink():
        return [found for child in sorted(path.iterdir()) for found in within(child)]
    return [path] if os.path.lexists(path) else []


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def check_new_folder(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise ScrError(f"{path} exists. Name a new folder, or remove that one.")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, record: Mapping[str, object]) -> None:
    write_text(path, as_json(record))


def as_json(record: Mapping[str, object]) -> str:
    return json.dumps(dict(record), indent=2, ensure_ascii=False) + "\n"


def read_record(path: Path, newest_version: int) -> dict[str, Any]:
    """A JSON object of ours, with its `format_version` checked."""
    try:
        record = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ScrError(f"{path} is damaged. Restore it, or move its folder away.") from error
    refuse_newer(record.get("format_version", 0), newest_version, path)
    return record


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
