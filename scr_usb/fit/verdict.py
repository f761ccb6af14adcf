"""Which of the trained models to keep, and what to tell the user about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from scr_usb.inference import calibration, metrics
from scr_usb.inference.predictor import Predictor

_NAMES = ("Labels alone", "With the unlabelled texts")
_SURE = 0.95


@dataclass(frozen=True)
class Candidate:
    model: Path
    temperature: float
    scores: dict[str, float]
    losses: Tensor
    """For each validation row, after calibration."""

    @classmethod
    def judged(
        cls, model: Path, texts: Sequence[str], targets: Sequence[int], gpu: int | None
    ) -> "Candidate":
        logits, truth = Predictor(model, exact=True, gpu=gpu).logits(texts), torch.tensor(targets)
        temperature = calibration.temperature(logits, truth)
        losses = torch.nn.functional.cross_entropy(logits / temperature, truth, reduction="none")
        scores = metrics.scores(truth, logits.argmax(dim=-1)) | {"log_loss": losses.mean().item()}
        return cls(model, temperature, scores, losses)


def best(candidates: Sequence[Candidate]) -> Candidate:
    """By log loss, which a few dozen rows measure far better than they do accuracy."""
    return min(candidates, key=lambda candidate: candidate.scores["log_loss"])


def chance_that_the_pool_helped(alone: Candidate, with_pool: Candidate) -> float:
    """A paired t test's confidence that the second model's log loss is lower on new texts."""
    gains = (alone.losses - with_pool.losses).numpy()
    return float(stats.t.cdf(gains.mean() / max(stats.sem(gains), 1e-12), len(gains) - 1))


def in_words(candidates: Sequence[Candidate]) -> str:
    rows, kept = len(candidates[0].losses), best(candidates)
    lines = [f"On the {rows} labelled texts that were held back:"]
    lines += [
        f"- {name}: accuracy {found.scores['accuracy']:.1%}, macro-F1 "
        f"{found.scores['macro_f1']:.1%}, log loss {found.scores['log_loss']:.3f}"
        + " (kept)"
        * (found is kept)
        for name, found in zip(_NAMES, candidates, strict=False)
    ]
    low, high = stats.binomtest(round(kept.scores["accuracy"] * rows), rows).proportion_ci()
    lines += ["", f"On new texts like these, expect an accuracy between {low:.0%} and {high:.0%}."]
    if len(candidates) == 1:
        return "\n".join([*lines, "No unlabelled text was used."])
    chance = chance_that_the_pool_helped(*candidates)
    if chance > _SURE:
        finding = "The unlabelled texts helped"
    elif chance < 1 - _SURE:
        finding = "The unlabelled texts did harm"
    else:
        leaning = "helped" if chance > 0.5 else "did not help"
        finding = f"The unlabelled texts probably {leaning}, but {rows} texts cannot settle it"
    sure = np.clip(max(chance, 1 - chance), 0.5, 0.99)
    return "\n".join([*lines, f"{finding} ({sure:.0%} sure, going by log loss)."])
