"""The finished runs under a folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scr_usb import config
from scr_usb.errors import ScrError
from scr_usb.storage.run_folder import RunFolder

_NOT_OF_THE_METHOD = {
    *("format_version", "algorithm", "dataset", "protocol", "num_labels", "num_classes", "seed"),
    *("imports", "rewrites", "num_log_iter", "eval_batch_size"),
}
_FILES = ("prompt", "rewrites")


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    result: dict[str, Any]
    settings: dict[str, Any]
    """All that makes its method what it is."""
    name: str | None
    """What its sweep calls its row."""
    search: list[dict[str, Any]]
    """The draws among which its settings won, with the winner first."""

    @property
    def algorithm(self) -> str:
        return self.result["algorithm"]

    @property
    def seed(self) -> int:
        return self.result["seed"]

    @property
    def regime(self) -> tuple[str, str, int]:
        """Runs that share it stand in one table."""
        return self.result["dataset"], self.result["protocol"], self.result["num_labels"]

    def confusion(self) -> list[list[int]]:
        return self.result["confusion"]


def of(folders: Iterable[RunFolder]) -> list[Run]:
    """A search's trials have no test score, and are left out."""
    return [
        Run(folder, result, _method_settings(folder), *folder.read_row())
        for folder in folders
        if folder.identity.exists() and "test" in (result := folder.read_result())
    ]


def load(root: Path) -> list[Run]:
    found = of(RunFolder(path.parent) for path in sorted(root.rglob("result.json")))
    if not found:
        raise ScrError(f"{root} holds no finished run with a test score. Name a sweep's --out.")
    return found


def _method_settings(folder: RunFolder) -> dict[str, Any]:
    settings = {
        key: str(value) if isinstance(value, list | dict) else value
        for key, value in folder.read_identity().items()
        if key not in _NOT_OF_THE_METHOD and not key.endswith(("_rows", "_hash"))
    }
    # The identity leaves out paths, which may change on a resume.
    saved = config.read_file(folder.config) if folder.config.exists() else {}
    return settings | {key: Path(saved[key]).name for key in _FILES if saved.get(key)}
