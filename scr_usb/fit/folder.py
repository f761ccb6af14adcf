"""The folder that `fit` writes, and what it may replace there."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from scr_usb.config import read_file
from scr_usb.errors import ScrError
from scr_usb.storage import files
from scr_usb.storage.ownership import Manifest, is_our_record
from scr_usb.storage.run_folder import LABELLED_TEXTS, SAMPLE_TEXTS, RunFolder, with_later_keys

FORMAT_VERSION = 2
STAGES = ("labels", "labels_and_pool", "all_labels")
_ELSEWHERE = "Name another --out"


class Begun(NamedTuple):
    stages: list[dict[str, Any]]
    """The settings of each."""
    pool: int
    """How many unlabelled texts they have."""


def _size_of_the_pool(stage: RunFolder) -> int:
    return int(stage.read_identity()["unlabelled_rows"].split()[0])


class FitFolder:
    def __init__(self, path: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
        self.path, self.overwrite, self.inputs = path, overwrite, list(inputs)
        self.manifest = Manifest(path)
        self.summary = path / "fit.json"
        self.model = path / "model"
        self.label_next = path / "label_next.csv"
        self.runs = path / "training"
        self.stages = [RunFolder(self.runs / name, _ELSEWHERE) for name in STAGES]

    def locked(self) -> AbstractContextManager[None]:
        return files.locked(self.path, f"{_ELSEWHERE}, or wait.")

    def check(self) -> None:
        """Before any work: refuse unless all that the fit will replace is an earlier fit's."""
        begun = any(stage.has_identity() or stage.manifest.path.exists() for stage in self.stages)
        if not (begun or is_our_record(self.summary)):
            # A fit that failed as it started may have left its empty folders.
            runs = [self.runs] if any(p.name != ".lock" for p in files.within(self.runs)) else []
            if taken := [path.name for path in self._products() + runs if path.exists()]:
                raise ScrError(
                    f"{self.path} already holds {', '.join(taken)}, which no fit wrote. "
                    f"{_ELSEWHERE}."
                )
        if self.summary.exists() and not self.overwrite:
            raise ScrError(
                f"{self.path} already holds fit.json. {_ELSEWHERE}, or pass --overwrite to "
                "replace that fit."
            )
        self.manifest.check(self._products(), f"Or: {_ELSEWHERE}.", self.inputs)

    def unfinished_of_version_1(self, settings: Mapping[str, Any]) -> Begun | None:
        """Such a fit had other defaults, and goes on with them if it is asked for again."""
        begun = [stage for stage in self.stages if stage.has_identity()]
        if self.overwrite or not any(stage.checkpoint.exists() for stage in begun):
            return None
        first, last = begun[0].read_identity(), begun[-1].read_identity()
        steps_aside = {"num_train_iter"} if len(begun) == 1 else set()
        compared = (settings.keys() & last.keys()) - steps_aside
        if "probe_head" in first or any(settings[key] != last[key] for key in compared):
            return None
        return Begun([read_file(stage.config) for stage in begun[:2]], _size_of_the_pool(begun[0]))

    def keys_newer_than_the_student(self) -> dict[str, Any]:
        """With the values that let one that was stopped go on as it began."""
        student = self.stages[1]
        if self.overwrite or not (student.checkpoint.exists() and student.has_identity()):
            return {}
        begun = student.read_identity()
        return {key: value for key, value in with_later_keys(begun).items() if key not in begun}

    def began_with_a_pool_of(self, count: int) -> bool:
        """A fit that was stopped can go on only with the unlabelled texts that it had."""
        begun = [s for s in self.stages if s.checkpoint.exists() and s.has_identity()]
        return not self.overwrite and count in map(_size_of_the_pool, begun)

    def retire_earlier_fit(self) -> None:
        """Its model stays until the new one takes its place."""
        self.check()
        for path in (self.summary, *self.manifest.exports(), *self._unedited_suggestions()):
            self.manifest.remove(path)

    def _products(self) -> list[Path]:
        records = [self.path / name for name in (LABELLED_TEXTS, SAMPLE_TEXTS)]
        return [self.summary, self.model, *records, *self.manifest.exports()]

    def _unedited_suggestions(self) -> list[Path]:
        found = self.path.glob(f"{self.label_next.stem}*.csv")
        return [path for path in found if self.manifest.free_name(path, self.inputs) == path]
