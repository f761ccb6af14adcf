"""Semantic consistency regularisation (Li, Liu and Chen): Eq. 3 to 8."""

from typing import Any, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from scr_usb.compute.device import rows_to_compute
from scr_usb.config import Keys
from scr_usb.methods.losses import CONSISTENCY_LOSSES, RowLoss, cross_entropy
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.training.algorithm import Algorithm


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


def consistency_term(strong_logits: Tensor, targets: Targets, loss: RowLoss) -> Tensor:
    """The summands of Eq. 4."""
    return loss(strong_logits, targets.label) * targets.confident


def reassembly_term(strong_logits: Tensor, targets: Targets) -> Tensor:
    """The summands of Eq. 6: cross-entropy among the classes that are left."""
    shrunk = strong_logits.masked_fill(targets.dropped, -torch.inf)
    return cross_entropy(shrunk, targets.label) * targets.reassembled


class SCR(Algorithm):
    """The two variants share this loss and differ in the prompt behind `x_ulb_s`."""

    class Settings(Keys):
        p_cutoff: float = Field(0.98, ge=0, le=1)
        """The threshold of Eq. 4 to 6."""
        consistency_loss: Literal["ce", "focal", "asymmetric"] = "ce"
        """The loss of Eq. 4: `ce`, `focal` or `asymmetric`."""
        reassemble: bool = True
        """`false` leaves out Eq. 6."""

    settings: Settings
    labels_weak_view = True

    def train_step(
        self, x_lb: Tokens, y_lb: Tensor, x_ulb_w: Tokens, x_ulb_s: Tokens
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = self.settings
        with self.amp_cm():
            with torch.no_grad():
                weak = self.model(x_ulb_w)
            targets = pseudo_targets(weak["logits"].float().softmax(-1), settings.p_cutoff)
            targets = targets._replace(reassembled=targets.reassembled & settings.reassemble)
            rows = rows_to_compute(targets.confident | targets.reassembled)
            both = self.model(join(x_lb, take(x_ulb_s, rows)))

        labelled, strong = both["logits"].float().tensor_split([len(y_lb)])
        used = Targets(*(part[rows] for part in targets))
        batch_size, row_loss = len(targets.label), CONSISTENCY_LOSSES[settings.consistency_loss]
        sup_loss = self.ce_loss(labelled, y_lb).mean()  # Eq. 8
        con_loss = consistency_term(strong, used, row_loss).sum() / batch_size  # Eq. 4
        sh_loss = reassembly_term(strong, used).sum() / batch_size  # Eq. 6
        total_loss = sup_loss + self.lambda_u * (con_loss + sh_loss)  # Eq. 7

        features = {"x_lb": both["feat"][: len(y_lb)], "x_ulb_w": weak["feat"]}
        masks = {"confident": targets.confident, "reassembled": targets.reassembled}
        output = self.process_out_dict(
            loss=total_loss, feat=features, pseudo_labels=targets.label, masks=masks
        )
        return output, self.process_log_dict(
            sup_loss=sup_loss.detach(),
            con_loss=con_loss.detach(),
            sh_loss=sh_loss.detach(),
            total_loss=total_loss.detach(),
            util_ratio=targets.confident.float().mean(),
            reassembled_ratio=targets.reassembled.float().mean(),
        )


class ConceptSCR(SCR):
    strong_aug = "ce"


class EntitySCR(SCR):
    strong_aug = "ee"
