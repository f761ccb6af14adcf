"""JointMatch (Zou and Caragea 2023): two classifiers that label for each other."""

from argparse import Namespace
from typing import Any

import torch
from semilearn.algorithms.utils import SSL_Argument
from semilearn.core.utils import ALGORITHMS
from torch import Tensor

from scr_usb.usb.algorithms.arguments import probability
from scr_usb.usb.algorithms.peers import PeerLearning


@ALGORITHMS.register("jointmatch")
class JointMatch(PeerLearning):
    num_members = 2

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        super().__init__(args, net_builder, tb_log, logger)
        self.class_shares = torch.full((self.num_classes,), 1 / self.num_classes)

    def teach(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        seen = probabilities.mean(dim=(0, 1))
        self.class_shares = seen.lerp(self.class_shares.to(seen.device), self.args.share_momentum)
        thresholds = self.args.p_cutoff * self.class_shares / self.class_shares.max()
        top, labels = probabilities.max(dim=-1)
        confident = top >= thresholds[labels]
        # As in the authors' code, the two disagree when one is confident and the other is not.
        delta = self.args.disagreement_weight
        weights = torch.where(confident[0] != confident[1], delta, 1 - delta)
        return labels.flip(0), confident.flip(0) * weights

    @staticmethod
    def get_argument() -> list[SSL_Argument]:
        return [
            SSL_Argument("--p_cutoff", probability, 0.98, "The commonest class's threshold."),
            SSL_Argument("--share_momentum", probability, 0.9, "Of the predicted class shares."),
            SSL_Argument("--disagreement_weight", probability, 0.9, "Other rows get the rest."),
        ]
