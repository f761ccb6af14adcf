"""Texts and labels as Python callers hold them: lists, arrays, tensors, Series or DataFrames."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any

import pandas as pd

from scr_usb.data.reader.cells import as_written, whole_characters
from scr_usb.data.reader.labels import Labels, spelling
from scr_usb.errors import ScrError

Label = str | int | float | bool


def texts(given: Any) -> list[str]:
    values = _column(given, "texts", "table['text']")
    for place, text in enumerate(values):
        if not isinstance(text, str):
            raise ScrError(f"Text {place} is {text!r:.60}, not a string. Drop it or fill it in.")
    return [whole_characters(str(text)) for text in values]


def labels(given: Any) -> list[Label | None]:
    """None for each kind of missing value."""
    values = _column(given, "labels", "table['label'], or y.argmax(axis=1) for one-hot labels")
    for place, label in enumerate(values):
        is_class = isinstance(label, Label) and label not in (-math.inf, math.inf)
        if not (is_class or pd.isna(label) is True):
            raise ScrError(
                f"Label {place} is {label!r:.60}. Give each text one class: a string or a number."
            )
    return [None if pd.isna(label) else label for label in values]


def texts_with_labels(X: Any, y: Any) -> tuple[list[str], list[Label | None]]:
    found, given = texts(X), labels(y)
    if len(found) != len(given):
        raise ScrError(f"There are {len(found)} texts but {len(given)} labels. Give one each.")
    return found, given


def typed_classes(given: list[Label | None], found: Labels) -> dict[str, Label]:
    """Each class as the caller wrote it, by its key."""
    typed: dict[str, Any] = {}
    for label, key in zip(given, found.keys, strict=False):
        if key is not None and key not in typed and spelling(as_written(label)) == found.names[key]:
            typed[key] = whole_characters(label) if isinstance(label, str) else label
    if len({isinstance(label, str) for label in typed.values()}) > 1:
        raise ScrError("The labels mix strings and numbers. Make them all one or the other.")
    # pandas makes floats of whole numbers once a label is missing.
    plain = pd.Series(list(typed.values()), dtype=object).infer_objects().convert_dtypes()
    return dict(zip(typed, plain.tolist(), strict=True))


def _column(given: Any, what: str, example: str) -> list[Any]:
    """Python's own values, from one dimension or from two with one column."""
    refusal = ScrError(f"Give the {what} as a list or as one column, such as {example}.")
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
        raise refusal
    given = given.to_numpy(dtype=object) if isinstance(given, pd.DataFrame) else given
    values = given.to_pylist() if hasattr(given, "to_pylist") else _plain(given)
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise refusal
    rows = [_plain(value) for value in values]
    if any(isinstance(row, list | tuple) and len(row) != 1 for row in rows):
        raise refusal
    return [_plain(row[0]) if isinstance(row, list | tuple) else row for row in rows]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
