"""From the votes of a panel and a trained net to one soft label."""

import torch
from torch import Tensor

from scr_usb.inference import calibration

_SHARPENING, _LEAST_CONFIDENCE = 2, 0.8
_LABELS_A_CLASS_FOR_HALF_TRUST = 300
_USUAL_WEIGHTS = (0.2, 0.85)
"""Of the net and the panel, which hold unless the known labels are enough to move them."""


def weighed(votes: Tensor, known_targets: Tensor, log_shares: Tensor) -> tuple[Tensor, Tensor]:
    """From [texts, classes, net and panel], whose first texts have known labels and get none back.

    Those fit the weights, which are returned too.
    """
    known, unknown = votes.tensor_split([len(known_targets)])
    usual = torch.tensor(_USUAL_WEIGHTS) if votes.shape[-1] > 1 else None
    weights = calibration.weights(known, known_targets, log_shares, usual)
    return unknown @ weights, weights


def cautious_prior(targets: Tensor, classes: int) -> Tensor:
    """The labels' log shares, scaled down while the labels are few.

    Probes fitted on few labels lean to the common classes already. With 30 labels, the full shares
    on top of that cost ten points of macro-F1.
    """
    trust = len(targets) / (len(targets) + _LABELS_A_CLASS_FOR_HALF_TRUST * classes)
    return trust * calibration.class_shares(targets, classes).log()


def sharpened(logits: Tensor) -> Tensor:
    """Further while the teachers are unsure, or a student would have next to nothing to learn."""
    for factor in _SHARPENING * 1.25 ** torch.arange(16):
        soft = torch.softmax(factor * logits, dim=-1)
        if soft.amax(dim=-1).mean() >= _LEAST_CONFIDENCE:
            break
    return soft


def in_known_shares(votes: Tensor, log_shares: Tensor) -> Tensor:
    """Sharpened, for a pool whose class shares are known."""
    logits = votes + log_shares
    # Sharpening alone would favour the common classes.
    shares = torch.softmax(logits, dim=-1).mean(dim=0)
    return calibration.with_class_shares(_SHARPENING * logits, shares)


def surer_half(votes: Tensor) -> list[int]:
    """Of the rows that each class wins, so that a rare or hard one gets its part. Surest first."""
    top, winners = votes.topk(2)
    order = (top[:, 0] - top[:, 1]).argsort(descending=True, stable=True)
    won = (order[winners[order, 0] == target] for target in range(votes.shape[1]))
    return [row for rows in won for row in rows[: (len(rows) + 1) // 2].tolist()]


def spread(votes: Tensor) -> Tensor:
    """How far apart each voter of [texts, classes, voters] puts the classes."""
    return (votes - votes.mean(dim=1, keepdim=True)).square().mean(dim=(0, 1)).sqrt()


def shares_of_the_say(votes: Tensor, weights: Tensor) -> Tensor:
    """How much each voter of [texts, classes, voters] moves the weighted sum."""
    say = weights * spread(votes)
    return (say / say.sum()).nan_to_num(1 / len(say))
