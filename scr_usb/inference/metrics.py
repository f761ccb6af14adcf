"""Scores as fractions, and whether one model is surely better than another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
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


def chance_of_a_gain(before: ArrayLike, after: ArrayLike) -> float:
    """A paired t test's confidence that the second losses are lower on new texts too."""
    gains = np.asarray(before) - np.asarray(after)
    if len(gains) < 2:
        return 0.5
    return float(stats.t.cdf(gains.mean() / max(stats.sem(gains), 1e-12), len(gains) - 1))
