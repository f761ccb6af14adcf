"""Several teachers' votes as one soft label."""

import torch
from torch import Tensor

from scr_usb.inference import calibration

_SHARPENING = 2


def soft_labels(votes: Tensor, known_targets: Tensor, log_shares: Tensor) -> Tensor:
    """From [texts, classes, teachers], whose first texts have known labels and get none back.

    Those fit one weight for each teacher, so that a poor one has little say.
    """
    known, unknown = votes.tensor_split([len(known_targets)])
    logits = unknown @ calibration.weights(known, known_targets, log_shares) + log_shares
    # Sharpening alone would favour the common classes.
    shares = torch.softmax(logits, dim=-1).mean(dim=0)
    return calibration.with_class_shares(_SHARPENING * logits, shares)
