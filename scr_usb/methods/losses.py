"""Cross-entropy, and what the SCR paper's Table 4 puts in its place. Each gives a loss by row."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

RowLoss = Callable[[Tensor, Tensor], Tensor]


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, reduction="none")


def focal(logits: Tensor, labels: Tensor) -> Tensor:
    """Lin et al. 2017, with their gamma of 2."""
    surprise = cross_entropy(logits, labels)
    return (1 - torch.exp(-surprise)) ** 2 * surprise


def asymmetric(logits: Tensor, labels: Tensor) -> Tensor:
    """Ridnik et al. 2021 on softmax probabilities, with gamma+ 0, gamma- 4 and a margin of 0.05."""
    shifted = (logits.softmax(dim=-1) - 0.05).clamp(min=0)
    negatives = (shifted**4 * -torch.log1p(-shifted)).scatter(1, labels[:, None], 0.0)
    return cross_entropy(logits, labels) + negatives.sum(dim=-1)


CONSISTENCY_LOSSES: dict[str, RowLoss] = {
    "ce": cross_entropy,
    "focal": focal,
    "asymmetric": asymmetric,
}
