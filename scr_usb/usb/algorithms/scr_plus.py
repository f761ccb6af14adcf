"""SCR+: learn from the labels, label the pool once, and learn from that.

In SCR the net labels for itself at every step, so its mistakes feed back. Here the pool's soft
labels are fixed, made from each text and its rewrites together, and scaled to the class shares.
"""

from argparse import Namespace
from typing import Any, ClassVar

import torch
from semilearn.algorithms.utils import SSL_Argument
from semilearn.core import AlgorithmBase
from semilearn.core.utils import ALGORITHMS
from torch import Tensor
from torch.nn.functional import cross_entropy

from scr_usb import calibration
from scr_usb.augment.views import RewriteView
from scr_usb.errors import ScrError
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.usb.algorithms.arguments import probability

_REWRITES_IN_THE_TEACHERS_VOTE = 0.4
_SHARPENING = 2


@ALGORITHMS.register("scr_plus")
class SCRPlus(AlgorithmBase):
    strong_aug = "ce"
    defaults: ClassVar[dict[str, Any]] = {
        "lr": 2e-5,
        "num_train_iter": 1000,
        "num_warmup_iter": 30,
        "num_eval_iter": 125,
        "average_last": 0.6,
        "weak_aug": "none",
    }

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        if not hasattr(args, "job"):
            raise ScrError("scr_plus reads the whole pool, so train it with scr_usb.train.")
        super().__init__(args, net_builder, tb_log, logger)
        self.stage_starts = [round(args.teacher_share * args.num_train_iter)]
        self.soft_labels = torch.empty(0)
        labelled, self._shares = (
            calibration.class_shares(
                torch.tensor(self.dataset_dict[part].targets), self.num_classes
            )
            for part in ("train_lb", "eval")
        )
        # The labelled rows may be balanced where the pool is not. This leaves that out of the net.
        self._adjustment = (labelled / self._shares).log().to(self.device)

    def train_step(
        self,
        x_lb: Tokens,
        x_lb_s: Tokens,
        y_lb: Tensor,
        idx_ulb: Tensor,
        x_ulb_w: Tokens,
        x_ulb_s: Tokens,
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        rewritten = torch.rand(len(y_lb)) < self.args.labelled_rewrite_share
        labelled = take(join(x_lb, x_lb_s), torch.arange(len(y_lb)) + len(y_lb) * rewritten)
        is_student = self.it >= self.stage_starts[0]
        if is_student and not len(self.soft_labels):
            self.soft_labels = self._label_the_pool().to(self.device)
        output = self.model(join(labelled, x_ulb_w, x_ulb_s) if is_student else labelled)

        own, pool = output["logits"].tensor_split([len(y_lb)])
        sup_loss = cross_entropy(own + self._adjustment, y_lb)
        unsup_loss = torch.zeros_like(sup_loss)
        features = {"x_lb": output["feat"][: len(y_lb)]}
        if is_student:
            unsup_loss = cross_entropy(pool, self.soft_labels[idx_ulb].repeat(2, 1))
            features["x_ulb_w"] = output["feat"][len(y_lb) :][: len(idx_ulb)]
        total_loss = sup_loss + self.lambda_u * unsup_loss
        return self.process_out_dict(loss=total_loss, feat=features), self.process_log_dict(
            sup_loss=sup_loss.detach(),
            unsup_loss=unsup_loss.detach(),
            total_loss=total_loss.detach(),
        )

    def _label_the_pool(self) -> Tensor:
        """Only the rows that the remaining steps will draw, so a huge pool costs nothing more."""
        loader, validation = self.loader_dict["train_ulb"], self.dataset_dict["eval"]
        steps = range(self.it, self.num_train_iter)
        rows = sorted({row for step in steps for row in loader.rows(step)})
        texts = [loader.dataset.texts[row] for row in rows]
        stored = loader.strong.rewrites if isinstance(loader.strong, RewriteView) else {}
        rewrites = [stored.get(text, ()) for text in texts]

        logits = self.predict([*validation.texts, *texts, *(r for own in rewrites for r in own)])
        known, votes, *second_votes = logits.split(
            [len(validation), len(texts), *map(len, rewrites)]
        )
        for vote, second in zip(votes, second_votes, strict=True):
            if len(second):
                vote.lerp_(second.mean(dim=0), _REWRITES_IN_THE_TEACHERS_VOTE)
        votes *= _SHARPENING / calibration.temperature(known, torch.tensor(validation.targets))

        soft_labels = torch.zeros(len(loader.dataset), self.num_classes)
        soft_labels[rows] = calibration.with_class_shares(votes, self._shares)
        return soft_labels

    @staticmethod
    def get_argument() -> list[SSL_Argument]:
        return [
            SSL_Argument("--teacher_share", probability, 0.5, "Of the steps, on labels alone."),
            SSL_Argument("--labelled_rewrite_share", probability, 0.3, "Of the labelled draws."),
        ]
