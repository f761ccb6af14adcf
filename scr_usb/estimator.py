"""`fit` and `predict` with scikit-learn's conventions."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from scr_usb.config import normalise
from scr_usb.data import arrays
from scr_usb.data.reader.cells import as_written
from scr_usb.data.reader.labels import interpret, label_key, model_classes
from scr_usb.errors import ScrError
from scr_usb.fit.fitting import fit
from scr_usb.fit.rows import UserData
from scr_usb.output import progress
from scr_usb.storage import files
from scr_usb.storage.run_folder import model_folder

_LABELS = "scr_usb_labels.json"
"""The classes with their types, which a model's config holds only as strings."""


def _versions(model: Path) -> list[tuple[int, int]]:
    return [(file.stat().st_ino, file.stat().st_mtime_ns) for file in model.rglob("*.safetensors")]


class SCRClassifier(ClassifierMixin, BaseEstimator):
    """What `scr-usb fit` does. A parameter left at None has that command's default.

    `settings` holds any other config keys. `classes` lists the real classes, and leaves any other
    label unlabelled; it is needed only where `fit` asks.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        net: str | None = None,
        llm: str | None = None,
        seed: int = 0,
        budget: float = 1,
        settings: dict[str, Any] | None = None,
        classes: Sequence[Any] | None = None,
    ) -> None:
        self.algorithm, self.net, self.llm = algorithm, net, llm
        self.seed, self.budget, self.settings, self.classes = seed, budget, settings, classes

    def fit(self, X: Any, y: Any, unlabeled: Any = None) -> Self:
        """Each argument is one column: a list, array, tensor, Series or one-column DataFrame.

        A label of None, NaN or "" marks an unlabelled text, as a blank cell does.
        """
        texts, given = arrays.texts_with_labels(X, y)
        more = [] if unlabeled is None else arrays.texts(unlabeled)
        cells = [*map(as_written, given), *[""] * len(more)]
        classes = None if self.classes is None else [*map(as_written, arrays.labels(self.classes))]
        labels = interpret(cells, "y", classes, option="SCRClassifier(classes=[...])")
        for what, found in labels.findings().items():
            progress.say(f"Labels {what}: {found}.")
        typed = arrays.typed_classes(given, labels)
        names = {key: str(label) for key, label in typed.items()}

        scratch = TemporaryDirectory()
        out = Path(scratch.name)
        summary = fit(UserData(texts + more, labels.keys, names), out, self._keys(), self.budget)
        del summary["label_next"]
        files.write_text(out / "model" / _LABELS, json.dumps(list(typed.values())))
        self._scratch, self.summary_ = scratch, summary
        return self._opened(out)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`. Safe to call from threads."""
        check_is_fitted(self)
        return self._predictor.probabilities(arrays.texts(X))[:, self._columns]

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each text, in the type and spelling of your labels."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label, whatever its case or spacing."""
        check_is_fitted(self)
        texts, given = arrays.texts_with_labels(X, y)
        names, cells = [*map(str, self.classes_)], [*map(as_written, given)]
        if self.classes is not None:
            keys = set(map(label_key, names))
            cells = [cell if label_key(cell) in keys else "" for cell in cells]
        truth = model_classes(cells, names, "y")
        rows = [row for row, name in enumerate(truth) if name is not None]
        predicted = self.predict([texts[row] for row in rows])
        right = [str(label) == truth[row] for row, label in zip(rows, predicted, strict=True)]
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(right, weights=weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a new folder, which transformers and `scr-usb predict` also read."""
        check_is_fitted(self)
        files.check_new_folder(Path(path))
        if _versions(self._model) != self._versions:
            raise ScrError(f"{self._model} has changed since it was loaded. Load it again.")
        with files.atomic(Path(path)) as scratch:
            shutil.copytree(self._model, scratch)

    @classmethod
    def load(cls, path: str | os.PathLike[str], gpu: int | None = None) -> Self:
        """From `save`, from `scr-usb fit`, or from a run folder. A `gpu` of -1 is the CPU."""
        return cls(settings=None if gpu is None else {"gpu": gpu})._opened(Path(path))

    def _keys(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("algorithm", "net", "llm")}
        own = {k: v for k, v in (own | {"seed": self.seed or None}).items() if v is not None}
        others = normalise(self.settings or {})
        if twice := [key for key in own if others.get(key, own[key]) != own[key]]:
            raise ScrError(f"{twice[0]} is given as a parameter and in settings. Keep one.")
        return own | others

    def _opened(self, folder: Path) -> Self:
        from scr_usb.inference.predictor import Predictor

        self._model, gpu = model_folder(folder).resolve(), self._keys().get("gpu")
        self._predictor = Predictor(self._model, gpu=None if gpu is None else int(gpu))
        self._versions = _versions(self._model)
        typed, names = self._model / _LABELS, self._predictor.classes
        labels = json.loads(typed.read_bytes()) if typed.exists() else names
        self.classes_ = np.unique(labels)
        column = {
            np.array(label, self.classes_.dtype).item(): names.index(str(label)) for label in labels
        }
        self._columns = [column[label] for label in self.classes_.tolist()]
        return self

    def __getstate__(self) -> dict[str, Any]:
        if hasattr(self, "classes_"):
            raise ScrError("A fitted SCRClassifier is not pickled. Use save() and load().")
        return super().__getstate__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
