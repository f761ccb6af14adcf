"""JointMatch (Zou and Caragea 2023): two classifiers that label for each other."""

from argparse import Namespace
from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from scr_usb.config import Keys
from scr_usb.methods.peers import PeerLearning


class JointMatch(PeerLearning):
    class Settings(Keys):
        p_cutoff: float = Field(0.98, ge=0, le=1)
        """The commonest class's threshold."""
        share_momentum: float = Field(0.9, ge=0, le=1)
        """Momentum of the running mean of predicted class shares."""
        disagreement_weight: float = Field(0.9, ge=0, le=1)
        """Weight of rows on which the two disagree. Other rows get 1 minus that."""

    settings: Settings
    num_members = 2

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        super().__init__(args, net_builder, tb_log, logger)
        self.class_shares = torch.full((self.num_classes,), 1 / self.num_classes)

    def teach(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        seen = probabilities.mean(dim=(0, 1))
        self.class_shares = seen.lerp(
            self.class_shares.to(seen.device), self.settings.share_momentum
        )
        thresholds = self.settings.p_cutoff * self.class_shares / self.class_shares.max()
        top, labels = probabilities.max(dim=-1)
        confident = top >= thresholds[labels]
        # As in the authors' code, the two disagree when one is confident and the other is not.
        delta = self.settings.disagreement_weight
        weights = torch.where(confident[0] != confident[1], delta, 1 - delta)
        return labels.flip(0), confident.flip(0) * weights
