"""Which of the trained models to keep, and what to tell the user about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from scr_usb.data.corpora import Row
from scr_usb.data.splits import Splits
from scr_usb.inference import calibration, metrics
from scr_usb.inference.predictor import Predictor
from scr_usb.teachers.base import TeacherOptions
from scr_usb.teachers.probes import Tfidf

_SURE = 0.95
_MOST_LABELS_FOR_TFIDF = 20_000
_BASELINES = {"majority": "Always the commonest class", "tfidf": "TF-IDF"}
_CANDIDATES = ("Labels alone", "With the teachers and the unlabelled texts")
FINAL = "final"


@dataclass(frozen=True)
class Candidate:
    temperature: float
    probabilities: np.ndarray
    scores: dict[str, float]
    losses: Tensor
    """For each held-back row, after calibration."""

    @classmethod
    def judged(cls, model: Path, splits: Splits, gpu: int | None) -> Candidate:
        logits = Predictor(model, exact=True, gpu=gpu).logits(_texts(splits.validation))
        truth = torch.tensor(splits.targets(splits.validation))
        temperature = calibration.temperature(logits, truth)
        losses = torch.nn.functional.cross_entropy(logits / temperature, truth, reduction="none")
        scores = metrics.scores(truth, logits.argmax(dim=-1)) | {"log_loss": losses.mean().item()}
        return cls(temperature, (logits / temperature).softmax(dim=-1).numpy(), scores, losses)


def best(candidates: Sequence[Candidate]) -> int:
    """The last, unless the first is surely better: a few rows would often choose by chance.

    By log loss, which they measure far better than they do accuracy.
    """
    chance = metrics.chance_of_a_gain(candidates[0].losses, candidates[-1].losses)
    return 0 if chance < 1 - _SURE else len(candidates) - 1


def baselines(splits: Splits) -> Callable[[Sequence[Row]], dict[str, dict[str, float]]]:
    """Trains them on the rows that the candidates had, and returns what scores them."""
    known = splits.labelled[:: len(splits.labelled) // _MOST_LABELS_FOR_TFIDF + 1]
    known += {row.label: row for row in splits.labelled if known != splits.labelled}.values()
    tfidf = Tfidf(TeacherOptions("tfidf", splits.classes))
    tfidf.fit(_texts(known), splits.targets(known))
    commonest = mode(splits.targets(splits.labelled))

    def scored(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
        truth, votes = splits.targets(rows), tfidf.label(_texts(rows)).votes
        return {
            "majority": metrics.scores(truth, [commonest] * len(rows)),
            "tfidf": metrics.scores(truth, votes.argmax(dim=-1)),
        }

    return scored


def in_words(
    summary: Mapping[str, Any], candidates: Sequence[Candidate], chose: bool, never: Sequence[str]
) -> str:
    """`chose` is whether the held-back rows had any part in making a candidate.

    `never` has the classes that the model gave to no text.
    """
    found, held = summary["quality"], summary["rows"]["validation"]
    titles = _BASELINES | dict(zip(summary["validation"], _CANDIDATES, strict=False))
    titles[summary["kept"]] += " (kept)"
    titles[FINAL] = "The finished model, which also had the held-back labels"
    scores = summary.get("test") or summary["baselines"] | summary["validation"]
    rows = "test texts" if "test" in summary else "labelled texts that were held back"
    lines = [f"On the {found['rows']:,} {rows}:"]
    lines += [
        f"- {titles[name]}: accuracy {part['accuracy']:.1%}, macro-F1 {part['macro_f1']:.1%}"
        for name, part in scores.items()
    ]
    right = round(found["accuracy"] * found["rows"])
    low, high = stats.binomtest(right, found["rows"]).proportion_ci()
    lines += ["", f"On new texts like these, expect an accuracy between {low:.0%} and {high:.0%}."]
    if "test" not in summary:
        lines.append("The model went on to learn those labels too, after it was scored.")
        lines += ["They also had a part in its training, so its scores lean high."] * chose
    lines.append(_on_the_pool(candidates, held))
    if packaged := summary["rows"]["packaged"]:
        lines.append(f"Of the unlabelled texts, {packaged:,} were packaged, model-written ones.")
    if never:
        lines.append(f"Warning: it never predicted {', '.join(map(repr, never))}. Label more such.")
    return "\n".join(lines)


def _on_the_pool(candidates: Sequence[Candidate], rows: int) -> str:
    if len(candidates) == 1:
        return "No unlabelled text was used."
    chance = metrics.chance_of_a_gain(candidates[0].losses, candidates[1].losses)
    if chance > _SURE:
        finding = "The unlabelled texts helped"
    elif chance < 1 - _SURE:
        finding = "The unlabelled texts did harm"
    else:
        leaning = "helped" if chance > 0.5 else "did not help"
        finding = f"The unlabelled texts probably {leaning}, but {rows} texts cannot settle it"
    sure = np.clip(max(chance, 1 - chance), 0.5, 0.99)
    return f"{finding} ({sure:.0%} sure, going by log loss on the held-back texts)."


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.text for row in rows]
