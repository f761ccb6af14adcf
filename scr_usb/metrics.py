"""The paper's two scores, as fractions."""

from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, f1_score


def scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }
