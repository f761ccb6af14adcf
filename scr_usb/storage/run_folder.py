"""A run's folder: its files, and the rules that keep finished work from being lost."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import yaml

from scr_usb.errors import ScrError
from scr_usb.storage import files
from scr_usb.storage.ownership import Manifest, is_our_record

FORMAT_VERSION = 1
LABELLED_TEXTS = "labelled_texts.json"
SAMPLE_TEXTS = "sample_texts.json"
_BEFORE_THESE_WERE_KEYS = {
    **{"preset": "paper", "fresh_pooler": False, "frozen_share": 0.0},
    **{"pseudo_labels": "current", "ulb_delay": 0.0, "ema_interval": 1},
    **{"pooling": "last", "lowercase": False, "probe_head": False, "head": "cls"},
    **{"emoji_first": False, "max_replies": None, "sentiment_examples": False},
    **{"name_examples": False, "self_training": False, "refit_head": False},
}


def with_later_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run's settings, and how it trained in the respects that had no key in 0.5.0."""
    adjusted = {
        "logit_adjustment": settings.get("algorithm") == "scr_plus",
        "trained_teacher": None,
    }
    return {**_BEFORE_THESE_WERE_KEYS, **adjusted, **settings}


class RunFolder:
    def __init__(self, path: Path, elsewhere: str = "Choose another --save_name") -> None:
        """`elsewhere` is how the command in use names another place."""
        self.path, self.manifest, self._elsewhere = path, Manifest(path), elsewhere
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
        self.row = path / "row.json"

    def best_weights(self, step: int) -> Path:
        return self.path / f"best-{step}.safetensors"

    def all_best_weights(self) -> list[Path]:
        found = self.path.glob("best-*.safetensors")
        return [path for path in found if path.stem.removeprefix("best-").isdigit()]

    def drop_best_weights(self, keep: int = 0) -> None:
        for path in set(self.all_best_weights()) - {self.best_weights(keep)}:
            path.unlink(missing_ok=True)

    def write_curve(self, points: Sequence[Mapping[str, float]]) -> None:
        files.write_text(self.curve, "".join(json.dumps(point) + "\n" for point in points))

    def read_curve(self) -> list[dict[str, float]]:
        lines = self.curve.read_bytes().splitlines() if self.curve.exists() else []
        return list(map(json.loads, lines))

    def has_identity(self) -> bool:
        return is_our_record(self.identity)

    def read_identity(self) -> dict[str, Any]:
        return files.read_record(self.identity, FORMAT_VERSION)

    def read_result(self) -> dict[str, Any]:
        return files.read_record(self.result, FORMAT_VERSION)

    def read_row(self) -> tuple[str | None, list[dict[str, Any]]]:
        """What a sweep calls the run's row in a table, and the search that chose its settings."""
        row = files.read_record(self.row, FORMAT_VERSION) if self.row.exists() else {}
        return row.get("name"), row.get("search", [])

    def write_row(self, name: str | None, search: Sequence[Mapping[str, Any]]) -> None:
        row = {"format_version": FORMAT_VERSION, "name": name, "search": search}
        if (name or search) and not self.manifest.strangers(self.row):
            self.manifest.write_text(self.row, files.as_json(row))

    def locked(self) -> AbstractContextManager[None]:
        return files.locked(self.path, f"{self._elsewhere}, or wait.")

    def check(
        self, identity: Mapping[str, Any], overwrite: bool, inputs: Sequence[Path] = ()
    ) -> None:
        """Refuse unless the folder is free, may be cleared, or holds this run unfinished."""
        ways_out = f"{self._elsewhere}, or pass --overwrite to discard that run."
        if not (self.has_identity() or self.manifest.has(self.config)):
            if taken := [path.name for path in self._products() + self._state() if path.exists()]:
                raise ScrError(
                    f"{self.path} already holds {', '.join(taken)}, which no run of scr_usb "
                    f"wrote. {self._elsewhere}."
                )
        elif overwrite:
            # Training afresh from the run's own config leaves that file as it is.
            others = [path for path in inputs if path.resolve() != self.config.resolve()]
            self.manifest.check(self._products(), f"Or: {self._elsewhere}.", others)
        elif self.result.exists():
            raise ScrError(f"{self.path} holds a finished run: see its result.json. {ways_out}")
        elif self.checkpoint.exists() and (changes := self.changes(identity)):
            heading = f"{self.path} holds an unfinished run that differs from this one:"
            raise ScrError("\n".join([heading, *changes, f"Undo that to resume. {ways_out}"]))
        else:
            rewritten = [path for path in self._products() if path != self.config]
            self.manifest.check(rewritten, f"Or: {self._elsewhere}.", inputs)

    def changes(self, identity: Mapping[str, Any]) -> list[str]:
        """A line for each difference from the folder's run, among the keys that it recorded."""
        before = with_later_keys(self.read_identity())
        return [
            f"  {key}: was {before[key]}, is now {value}"
            for key, value in identity.items()
            if before.get(key, value) != value
        ]

    def begin(
        self,
        identity: Mapping[str, Any],
        config: Mapping[str, Any],
        overwrite: bool,
        inputs: Sequence[Path] = (),
    ) -> None:
        """Call when all else is ready, so that a run that cannot start discards nothing."""
        self.check(identity, overwrite, inputs)
        is_input = self.config.resolve() in map(Path.resolve, inputs)
        if is_input and overwrite and self.has_identity() and self.changes(identity):
            raise ScrError(
                f"{self.config} is this command's input, and would not describe the new run. "
                f"Train from a copy of it. Or: {self._elsewhere}."
            )
        if overwrite:
            self.discard()
        if not (is_input or self.manifest.strangers(self.config)):
            self.manifest.write_text(self.config, yaml.safe_dump(dict(config), allow_unicode=True))
        files.write_json(self.identity, {"format_version": FORMAT_VERSION, **identity})

    def finish(self, result: Mapping[str, Any]) -> None:
        self.manifest.write_text(self.result, files.as_json(result))
        self.drop_best_weights()

    def discard(self) -> None:
        """In this order, no kill leaves a checkpoint or a result without its parts."""
        files.remove(self.checkpoint)
        for path in self._products():
            if path != self.config:
                self.manifest.remove(path)
        for path in self._state():
            if path != self.identity:
                files.remove(path)

    def _products(self) -> list[Path]:
        """What people open and may edit, so each needs its proof."""
        fixed = [self.row, self.result, self.model, self.predictions, self.path / LABELLED_TEXTS]
        return [*fixed, *self.manifest.exports(), self.config]

    def _state(self) -> list[Path]:
        """What training rewrites as it goes. It is ours if the run is, even when it is damaged."""
        events = self.tensorboard.glob("events.out.tfevents.*")
        return [self.checkpoint, *self.all_best_weights(), *events, self.curve, self.identity]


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
    except ValueError, KeyError, TypeError:
        raise ScrError(f"{model}/config.json names no classes. Name a trained model.") from None
