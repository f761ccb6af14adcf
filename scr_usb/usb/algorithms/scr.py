"""Semantic consistency regularisation (Li, Liu and Chen): Eq. 7 and 8."""

from argparse import Namespace
from typing import Any

import torch
from semilearn.algorithms.utils import SSL_Argument, str2bool
from semilearn.core import AlgorithmBase
from semilearn.core.utils import ALGORITHMS
from torch import Tensor

from scr_usb import losses
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.usb.algorithms.arguments import probability


def loss_name(name: str) -> str:
    if name not in losses.CONSISTENCY_LOSSES:
        raise ValueError(f"choose from {', '.join(losses.CONSISTENCY_LOSSES)}")
    return name


class SCR(AlgorithmBase):
    """The two variants share this loss and differ in the prompt behind `x_ulb_s`."""

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        super().__init__(args, net_builder, tb_log, logger)
        self.init(args.p_cutoff, args.consistency_loss, args.reassemble)

    def init(self, p_cutoff: float, consistency_loss: str, reassemble: bool) -> None:
        self.p_cutoff, self.reassemble = p_cutoff, reassemble
        self.row_loss = losses.CONSISTENCY_LOSSES[consistency_loss]

    def train_step(
        self, x_lb: Tokens, y_lb: Tensor, x_ulb_w: Tokens, x_ulb_s: Tokens
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        with self.amp_cm():
            with torch.no_grad():
                weak = self.model(x_ulb_w)
            targets = losses.pseudo_targets(weak["logits"].float().softmax(-1), self.p_cutoff)
            targets = targets._replace(reassembled=targets.reassembled & self.reassemble)
            rows = losses.rows_to_compute(targets.confident | targets.reassembled)
            both = self.model(join(x_lb, take(x_ulb_s, rows)))

        labelled, strong = both["logits"].float().tensor_split([len(y_lb)])
        used = losses.Targets(*(part[rows] for part in targets))
        batch_size = len(targets.label)
        sup_loss = losses.cross_entropy(labelled, y_lb).mean()
        con_loss = losses.consistency_term(strong, used, self.row_loss).sum() / batch_size
        sh_loss = losses.reassembly_term(strong, used).sum() / batch_size
        total_loss = sup_loss + self.lambda_u * (con_loss + sh_loss)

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

    @staticmethod
    def get_argument() -> list[SSL_Argument]:
        return [
            SSL_Argument("--p_cutoff", probability, 0.98, "The threshold of Eq. 4 to 6."),
            SSL_Argument("--consistency_loss", loss_name, "ce", "`ce`, `focal` or `asymmetric`."),
            SSL_Argument("--reassemble", str2bool, True, "`false` leaves out Eq. 6."),
        ]


@ALGORITHMS.register("scr_ce")
class ConceptSCR(SCR):
    strong_aug = "ce"


@ALGORITHMS.register("scr_ee")
class EntitySCR(SCR):
    strong_aug = "ee"
