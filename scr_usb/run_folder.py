"""A run's folder: its files, and the rules that keep finished work from being lost."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from scr_usb import files
from scr_usb.errors import ScrError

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

    def best_weights(self, step: int) -> Path:
        return self.path / f"best-{step}.safetensors"

    def drop_best_weights(self, keep: int = 0) -> None:
        for path in set(self.path.glob("best-*.safetensors")) - {self.best_weights(keep)}:
            path.unlink()

    def write_curve(self, points: Sequence[Mapping[str, float]]) -> None:
        files.write_text(self.curve, "".join(json.dumps(point) + "\n" for point in points))

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise ScrError(
                f"{self.path}: another run is using it. Wait, or choose another --save_name."
            ) from None
        with held:
            yield

    def check(self, identity: Mapping[str, Any], overwrite: bool) -> None:
        """Refuse to go on unless the folder is free or holds this very run, unfinished."""
        if overwrite:
            return
        if self.result.exists():
            raise ScrError(f"{self.path} holds a finished run: see its result.json. {_WAYS_OUT}")
        if not self.identity.exists():
            if taken := [path.name for path in self._owned() if path.exists()]:
                raise ScrError(f"{self.path} already holds {', '.join(taken)}. {_WAYS_OUT}")
        elif self.checkpoint.exists():
            before = self._read_identity()
            if changes := [
                f"  {key}: was {before.get(key)}, is now {value}"
                for key, value in identity.items()
                if before.get(key, value) != value
            ]:
                heading = f"{self.path} holds an unfinished run that differs from this one:"
                raise ScrError("\n".join([heading, *changes, f"Undo that to resume. {_WAYS_OUT}"]))

    def begin(
        self, identity: Mapping[str, Any], config: Mapping[str, Any], overwrite: bool
    ) -> None:
        """Call when all else is ready, so that a run that cannot start discards nothing."""
        self.check(identity, overwrite)
        if overwrite:
            for path in self._owned():
                files.remove(path)
        record = {"format_version": FORMAT_VERSION, **identity}
        files.write_text(self.identity, json.dumps(record, indent=2) + "\n")
        files.write_text(self.config, yaml.safe_dump(dict(config), allow_unicode=True))

    def finish(self, result: Mapping[str, Any]) -> None:
        files.write_text(self.result, json.dumps(result, indent=2, ensure_ascii=False) + "\n")
        self.drop_best_weights()

    def _owned(self) -> list[Path]:
        # In the order of removal: no kill leaves a checkpoint or a result without its parts.
        first = [self.checkpoint, self.result, self.model, self.predictions, self.tensorboard]
        return [*first, *self.path.glob("best-*.safetensors"), self.curve, self.config]

    def _read_identity(self) -> dict[str, Any]:
        try:
            record = dict(json.loads(self.identity.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ScrError(f"{self.identity} is damaged. {_WAYS_OUT}") from error
        if record.get("format_version", 0) > FORMAT_VERSION:
            raise ScrError(f"{self.path}: a newer scr_usb began this run. Upgrade scr_usb.")
        return record
