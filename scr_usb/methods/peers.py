"""What the algorithms that train several classifiers at once have in common."""

import copy
from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from scr_usb.compute.device import rows_to_compute
from scr_usb.methods import losses
from scr_usb.nets.committee import Committee
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.training.algorithm import Algorithm


class PeerLearning(Algorithm):
    """Each member learns from the labels, and from pseudo-labels that `teach` gives it."""

    num_members: int

    @abstractmethod
    def teach(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """From [members, rows, classes] on the weak view, each member's labels and row weights."""

    def set_model(self) -> Committee:
        return Committee.of(super().set_model(), self.num_members)

    def set_ema_model(self) -> Committee:
        return copy.deepcopy(self.model)

    def train_step(
        self, x_lb: Tokens, y_lb: Tensor, x_ulb_w: Tokens, x_ulb_s: Tokens
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        with torch.no_grad(), self.amp_cm():
            weak = [member(x_ulb_w) for member in self.model.members]
            labels, weights = self.teach(
                torch.stack([w["logits"] for w in weak]).float().softmax(-1)
            )

        sup_loss = unsup_loss = torch.zeros((), device=y_lb.device)
        features = []
        for member, label, weight in zip(self.model.members, labels, weights, strict=True):
            rows = rows_to_compute(weight > 0)
            with self.amp_cm():
                both = member(join(x_lb, take(x_ulb_s, rows)))
            labelled, strong = both["logits"].float().tensor_split([len(y_lb)])
            sup_loss = sup_loss + self.ce_loss(labelled, y_lb).mean()
            weighted = losses.cross_entropy(strong, label[rows]) * weight[rows]
            unsup_loss = unsup_loss + weighted.sum() / len(weight)
            features.append(both["feat"][: len(y_lb)])
        total_loss = sup_loss + self.lambda_u * unsup_loss

        feat = {
            "x_lb": torch.cat(features, -1),
            "x_ulb_w": torch.cat([w["feat"] for w in weak], -1),
        }
        return self.process_out_dict(loss=total_loss, feat=feat), self.process_log_dict(
            sup_loss=sup_loss.detach(),
            unsup_loss=unsup_loss.detach(),
            total_loss=total_loss.detach(),
            util_ratio=(weights > 0).float().mean(),
        )
