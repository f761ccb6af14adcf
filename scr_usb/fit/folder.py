"""The folder that `fit` writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scr_usb.errors import ScrError
from scr_usb.storage import files

FORMAT_VERSION = 1


class FitFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.summary = path / "fit.json"
        self.model = path / "model"
        self.label_next = path / "label_next.csv"
        self.runs = path / "training"

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        with files.locked(self.path, "Wait, or name another --out."):
            # Once `runs` is there, the rest is what an interrupted fit left.
            mine = (
                [self.summary]
                if self.runs.exists()
                else [self.summary, self.model, self.label_next]
            )
            if not overwrite and (taken := [path.name for path in mine if path.exists()]):
                raise ScrError(
                    f"{self.path} already holds {', '.join(taken)}. "
                    "Name another --out, or pass --overwrite to replace that."
                )
            yield
