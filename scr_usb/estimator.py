"""`fit` and `predict` with scikit-learn's conventions."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from scr_usb.config import normalise
from scr_usb.errors import ScrError
from scr_usb.fit import fit
from scr_usb.storage import files
from scr_usb.storage.run_folder import model_folder

_LABELS = "scr_usb_labels.json"
"""The classes with their types, which a model's config holds only as strings."""


class SCRClassifier(ClassifierMixin, BaseEstimator):
    """What `scr-usb fit` does. A parameter left at None has that command's default.

    `settings` holds any other config keys. A label of None or NaN marks an unlabelled text.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        net: str | None = None,
        llm: str | None = None,
        seed: int = 0,
        budget: float = 1,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.algorithm, self.net, self.llm = algorithm, net, llm
        self.seed, self.budget, self.settings = seed, budget, settings

    def fit(
        self, X: Iterable[str], y: Iterable[Any], unlabeled: Iterable[str] | None = None
    ) -> Self:
        texts, given = _texts(X), pd.Series(list(y), dtype=object)
        if len(texts) != len(given):
            raise ScrError(f"There are {len(texts)} texts but {len(given)} labels. Give one each.")
        known = given.notna() & (given != "")
        # pandas makes floats of whole numbers once a label is missing.
        labels = given[known].infer_objects().convert_dtypes()
        named = {place: str(label) for place, label in labels.astype(object).items()}
        names = [named.get(place) for place in range(len(texts))]
        more = [] if unlabeled is None else _texts(unlabeled)
        own = {key: getattr(self, key) for key in ("algorithm", "net", "llm", "seed")}
        settings = {key: value for key, value in own.items() if value is not None}
        settings |= normalise(self.settings or {})

        scratch = TemporaryDirectory()
        out = Path(scratch.name)
        summary = fit(texts + more, names + [None] * len(more), out, settings, self.budget)
        files.write_text(out / "model" / _LABELS, json.dumps(labels.drop_duplicates().tolist()))
        self._scratch, self.summary_ = scratch, summary
        return self._opened(out)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self)
        return self._predictor.probabilities(_texts(X))[:, self._columns]

    def predict(self, X: Iterable[str]) -> np.ndarray:
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a new folder, which transformers and `scr-usb predict` also read."""
        check_is_fitted(self)
        files.check_new_folder(Path(path))
        with files.atomic(Path(path)) as scratch:
            shutil.copytree(self._model, scratch)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From `save`, from `scr-usb fit`, or from a run folder."""
        return cls()._opened(Path(path))

    def _opened(self, folder: Path) -> Self:
        from scr_usb.inference.predictor import Predictor

        self._model = model_folder(folder).resolve()
        self._predictor = Predictor(self._model)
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


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str | pd.DataFrame):
        raise ScrError("Give the texts as a list or as one column, such as table['text'].")
    texts = list(given)
    for place, text in enumerate(texts):
        if not isinstance(text, str):
            raise ScrError(f"Text {place} is {text!r:.60}, not a string. Drop it or fill it in.")
    return [str(text) for text in texts]
