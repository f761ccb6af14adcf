"""A run's folder: its files, and the rules that keep finished work from being lost."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import yaml

from scr_usb.errors import ScrError, refuse_newer
from scr_usb.storage import files

FORMAT_VERSION = 1
_WAYS_OUT = "Choose another --save_name, or pass --overwrite to discard that run."


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.identity = path / "run.json"
        self.curve = path / "curve.jsonl"
        self.checkpoint = path / "checkpoint.safetensors"
        self.model = path / "model"
        self.predictions = path / "test_predictions.csv"
        self.tensorboard = path / "tensorboard"
        self.result = path / "result.json"
        self.log = path / "train.log"
        self.stopped = path / "stopped.json"

    def best_weights(self, step: int) -> Path:
        return self.path / f"best-{step}.safetensors"

    def drop_best_weights(self, keep: int = 0) -> None:
        for path in set(self.path.glob("best-*.safetensors")) - {self.best_weights(keep)}:
            path.unlink(missing_ok=True)

    def write_curve(self, points: Sequence[Mapping[str, float]]) -> None:
        files.write_text(self.curve, "".join(json.dumps(point) + "\n" for point in points))

    def read_curve(self) -> list[dict[str, float]]:
        lines = self.curve.read_bytes().splitlines() if self.curve.exists() else []
        return list(map(json.loads, lines))

    def read_identity(self) -> dict[str, Any]:
        record = _read_record(self.identity)
        if record.get("algorithm") == "scr_plus":
            record.setdefault("hint_loss_ratio", 0.0)  # Before 0.5.0 it had no hints.
        return record

    def read_result(self) -> dict[str, Any]:
        return _read_record(self.result)

    def locked(self) -> AbstractContextManager[None]:
        return files.locked(self.path, "Wait, or choose another --save_name.")

    def check(self, identity: Mapping[str, Any], overwrite: bool) -> None:
        """Refuse to go on unless the folder is free or holds this very run, unfinished."""
        if overwrite:
            return
        if self.result.exists():
            raise ScrError(f"{self.path} holds a finished run: see its result.json. {_WAYS_OUT}")
        if not self.identity.exists():
            if taken := [path.name for path in self._owned() if path.exists()]:
                raise ScrError(f"{self.path} already holds {', '.join(taken)}. {_WAYS_OUT}")
        elif self.checkpoint.exists() and (changes := self.changes(identity)):
            heading = f"{self.path} holds an unfinished run that differs from this one:"
            raise ScrError("\n".join([heading, *changes, f"Undo that to resume. {_WAYS_OUT}"]))

    def changes(self, identity: Mapping[str, Any]) -> list[str]:
        """A line for each difference from the folder's run, which may predate some keys."""
        before = self.read_identity()
        return [
            f"  {key}: was {before[key]}, is now {value}"
            for key, value in identity.items()
            if before.get(key, value) != value
        ]

    def begin(
        self, identity: Mapping[str, Any], config: Mapping[str, Any], overwrite: bool
    ) -> None:
        """Call when all else is ready, so that a run that cannot start discards nothing."""
        self.check(identity, overwrite)
        if overwrite:
            for path in self._owned():
                files.remove(path)
        files.write_json(self.identity, {"format_version": FORMAT_VERSION, **identity})
        files.write_text(self.config, yaml.safe_dump(dict(config), allow_unicode=True))

    def finish(self, result: Mapping[str, Any]) -> None:
        files.write_json(self.result, result)
        self.drop_best_weights()

    def _owned(self) -> list[Path]:
        # In the order of removal: no kill leaves a checkpoint or a result without its parts.
        first = [self.checkpoint, self.result, self.model, self.predictions, self.tensorboard]
        return [*first, *self.path.glob("best-*.safetensors"), self.curve, self.config]


def model_folder(path: Path) -> Path:
    """The model of a fit or a run, or `path` if it is a model itself."""
    for folder in (path / "model", path):
        if (folder / "config.json").is_file():
            return folder
    raise ScrError(f"{path} holds no model. Name the --out of a finished fit, or a run folder.")


def class_names(model: Path) -> list[str]:
    try:
        names = json.loads((model / "config.json").read_bytes())["id2label"]
        return [names[str(number)] for number in range(len(names))]
    except (ValueError, KeyError, TypeError):
        raise ScrError(f"{model}/config.json names no classes. Name a trained model.") from None


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ScrError(f"{path} is damaged. Restore it, or move its folder away.") from error
    refuse_newer(record.get("format_version", 0), FORMAT_VERSION, path)
    return record
