"""Making a classifier's probabilities mean what they say."""

import math

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy

_WIDEST = math.log(20)


def temperature(logits: Tensor, targets: Tensor) -> float:
    """What to divide the logits by (Guo et al. 2017).

    The targets are smoothed as Platt's are, or a few rows without a mistake would ask for zero.
    """

    def loss(log_temperature: float) -> float:
        scaled = logits.double() / math.exp(log_temperature)
        return float(cross_entropy(scaled, targets, label_smoothing=2 / (len(targets) + 2)))

    return math.exp(minimize_scalar(loss, bounds=(-_WIDEST, _WIDEST), method="bounded").x)


def class_shares(targets: Tensor, classes: int) -> Tensor:
    """With one more row of each class, so that none is impossible."""
    counts = torch.bincount(targets, minlength=classes) + 1
    return counts / counts.sum()


def with_class_shares(logits: Tensor, shares: Tensor) -> Tensor:
    """Probabilities whose mean is `shares`, by one bias for each class (Sinkhorn's scaling)."""
    for _ in range(50):
        logits = logits + (shares / logits.softmax(dim=-1).mean(dim=0).clamp(min=1e-30)).log()
    return logits.softmax(dim=-1)
