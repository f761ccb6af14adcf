"""SCR's unlabelled terms (Eq. 3 to 6), and the losses of its Table 4. All are by row."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

RowLoss = Callable[[Tensor, Tensor], Tensor]


class Targets(NamedTuple):
    label: Tensor
    """Eq. 3: the weak view's top class."""
    confident: Tensor
    """Eq. 4's mask: the top probability reaches the threshold."""
    reassembled: Tensor
    """Eq. 6's mask: it does not, but Eq. 5 holds."""
    dropped: Tensor
    """[rows, classes]: the runner-up classes that re-assembly removes."""


def pseudo_targets(probabilities: Tensor, threshold: float) -> Targets:
    """Drop the fewest runner-up classes for the top one to pass the threshold among those left.

    With three classes that is Eq. 5. With more it is ShrinkMatch's rule, and Eq. 5 tests whether
    it can be met at all.
    """
    ranked, order = probabilities.sort(dim=-1, descending=True, stable=True)
    top, others = ranked[:, :1], ranked[:, 1:]
    from_here_down = others.flip(-1).cumsum(-1).flip(-1)
    can_stay = top / (top + from_here_down) > threshold
    confident = top[:, 0] >= threshold
    reassembled = ~confident & can_stay[:, -1]
    dropped = torch.zeros_like(probabilities, dtype=torch.bool)
    dropped.scatter_(1, order[:, 1:], ~can_stay & reassembled[:, None])
    return Targets(order[:, 0], confident, reassembled, dropped)


def rows_to_compute(mask: Tensor) -> Tensor | slice:
    """A masked row adds nothing, so a CPU skips it. A GPU would have to stop to ask."""
    return mask if mask.is_cpu else slice(None)


def consistency_term(strong_logits: Tensor, targets: Targets, loss: RowLoss) -> Tensor:
    """The summands of Eq. 4."""
    return loss(strong_logits, targets.label) * targets.confident


def reassembly_term(strong_logits: Tensor, targets: Targets) -> Tensor:
    """The summands of Eq. 6: cross-entropy among the classes that are left."""
    shrunk = strong_logits.masked_fill(targets.dropped, -torch.inf)
    return cross_entropy(shrunk, targets.label) * targets.reassembled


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
