"""The paper's two scores, as fractions."""

from collections.abc import Sequence

from numpy.typing import ArrayLike
from sklearn.metrics import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    precision_recall_fscore_support,
)


def scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }


def by_class(
    truth: ArrayLike, predicted: ArrayLike, classes: Sequence[str]
) -> dict[str, dict[str, float]]:
    columns = precision_recall_fscore_support(
        truth, predicted, labels=classes, average=None, zero_division=0
    )
    return {
        name: {"precision": float(p), "recall": float(r), "f1": float(f1), "rows": int(rows)}
        for name, p, r, f1, rows in zip(classes, *columns, strict=True)
    }


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: Sequence[str]) -> list[list[int]]:
    """A row for each true class, and a column for each predicted one."""
    return confusion_matrix(truth, predicted, labels=list(classes)).tolist()
