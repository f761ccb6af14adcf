"""SCR+: learn from the labels, label the pool once with a second opinion, and learn from that.

In SCR the net labels for itself at every step, so its mistakes feed back. Here the pool's soft
labels are fixed, and a model that makes other mistakes has a say in them. The net also learns
to predict that model's states, as hints (Romero et al. 2015), which say more than a label can.
"""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from semilearn.algorithms.utils import SSL_Argument
from semilearn.core import AlgorithmBase
from semilearn.core.utils import ALGORITHMS
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from transformers import AutoConfig

from scr_usb.compute import memory
from scr_usb.errors import ScrError
from scr_usb.inference import calibration, second_opinion
from scr_usb.nets import hub
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.usb.algorithms.arguments import not_negative, probability

NO_SECOND_OPINION = "none"
_SHARPENING = 2
_HINT_HEAD_RATE = 2e-3
"""It starts from zero, so a rate for fine-tuning is far too low."""


@ALGORITHMS.register("scr_plus")
class SCRPlus(AlgorithmBase):
    strong_aug = "none"  # On validation, rewrites did no better and word noise did worse.
    defaults: ClassVar[dict[str, Any]] = {
        "lr": 4e-5,
        "num_train_iter": 450,
        "num_warmup_iter": 30,
        "num_eval_iter": 150,
        "average_last": 0.45,
        "num_rewrites": 1,
        "uratio": 2,
        "weak_aug": "none",
        # Not the argument's default, which is what runs from before this key had.
        "hint_loss_ratio": 6.0,
    }

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        if not hasattr(args, "job"):
            raise ScrError("scr_plus reads the whole pool, so train it with scr_usb.train.")
        super().__init__(args, net_builder, tb_log, logger)
        if len(set(self.dataset_dict["train_lb"].targets)) < self.num_classes:
            raise ScrError("scr_plus needs a labelled text of each class. Raise num_labels.")
        if args.second_opinion != NO_SECOND_OPINION:
            hub.load(AutoConfig, args.second_opinion)  # A wrong name fails before any training.
        self.stage_starts = [round(args.teacher_share * args.num_train_iter)]
        self.soft_labels, self.hints, self.hinted_rows = (torch.empty(0) for _ in range(3))
        labelled, self._log_shares = (
            calibration.class_shares(
                torch.tensor(self.dataset_dict[part].targets), self.num_classes
            ).log()
            for part in ("train_lb", "eval")
        )
        # The labelled rows may be balanced where the pool is not. This leaves that out of the net.
        self._adjustment = (labelled - self._log_shares).to(self.device)

    def set_model(self) -> nn.Module:
        net, args = super().set_model(), self.args
        hinted = args.hint_loss_ratio and args.second_opinion != NO_SECOND_OPINION
        if hinted and args.teacher_share < 1:
            net.hint_head = nn.Linear(net.num_features, second_opinion.HINT_SIZE, bias=False)
            nn.init.zeros_(net.hint_head.weight)
        return net

    def train_step(
        self,
        x_lb: Tokens,
        x_lb_s: Tokens,
        y_lb: Tensor,
        idx_ulb: Tensor,
        x_ulb_w: Tokens,
        x_ulb_s: Tokens,
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        is_student = self.it >= self.stage_starts[0]
        if is_student and not len(self.soft_labels):
            self._label_the_pool()
        views = [(x_lb, x_lb_s), (x_ulb_w, x_ulb_s)][: 1 + is_student]
        output = self.model(join(*(self._partly_rewritten(*pair) for pair in views)))

        own, pool = output["logits"].tensor_split([len(y_lb)])
        sup_loss = cross_entropy(own + self._adjustment, y_lb)
        unsup_loss = hint_loss = torch.zeros_like(sup_loss)
        features = {"x_lb": output["feat"][: len(y_lb)]}
        if is_student:
            unsup_loss = cross_entropy(pool, self.soft_labels[idx_ulb])
            features["x_ulb_w"] = output["feat"][len(y_lb) :]
        if len(self.hints):
            hint_loss = self._hint_loss(features["x_ulb_w"], idx_ulb)
        total_loss = sup_loss + self.lambda_u * unsup_loss + self.args.hint_loss_ratio * hint_loss
        return self.process_out_dict(loss=total_loss, feat=features), self.process_log_dict(
            sup_loss=sup_loss.detach(),
            unsup_loss=unsup_loss.detach(),
            hint_loss=hint_loss.detach(),
            total_loss=total_loss.detach(),
        )

    def _hint_loss(self, features: Tensor, rows: Tensor) -> Tensor:
        hints = self.hints[torch.searchsorted(self.hinted_rows, rows)]
        # Adam ignores a gradient's size, so scaling a layer's output scales its rate.
        scale = _HINT_HEAD_RATE / self.args.lr if self.args.optim == "AdamW" else 1
        guesses = scale * self.model.hint_head(features)
        return mse_loss(guesses[:, : hints.shape[1]], hints)

    def _partly_rewritten(self, texts: Tokens, rewrites: Tokens) -> Tokens:
        size = len(texts["input_ids"])
        is_rewritten = torch.rand(size) < self.args.rewrite_share
        return take(join(texts, rewrites), torch.arange(size) + size * is_rewritten)

    def _label_the_pool(self) -> None:
        """Only the rows that the remaining steps will draw, so a huge pool costs nothing more."""
        loader, validation = self.loader_dict["train_ulb"], self.dataset_dict["eval"]
        steps = range(self.it, self.num_train_iter)
        rows = sorted({row for step in steps for row in loader.rows(step)})
        texts = [*validation.texts, *(loader.dataset.texts[row] for row in rows)]
        # Each teacher's logits, as if the classes were equally common.
        votes = [self.predict(texts) - self._log_shares] if self.it else []
        if self.args.second_opinion != NO_SECOND_OPINION:
            opinion = self._second_opinion(texts)
            memory.return_freed_memory()
            votes.append(opinion.logits)
            if self.args.hint_loss_ratio:
                self.hints = opinion.hints[len(validation) :].to(self.device)
                self.hinted_rows = torch.tensor(rows, device=self.device)
        if not votes:
            raise ScrError("No teacher is left. Raise teacher_share, or name a second_opinion.")
        self.soft_labels = torch.zeros(len(loader.dataset), self.num_classes, device=self.device)
        self.soft_labels[rows] = self._agreed(torch.stack(votes, dim=-1)).to(self.device)

    def _second_opinion(self, texts: Sequence[str]) -> second_opinion.Opinion:
        args, labelled = self.args, self.dataset_dict["train_lb"]
        reader = second_opinion.Reader(
            args.second_opinion, args.hypothesis, self.device, args.llm_int8
        )
        return second_opinion.of(reader, labelled.texts, labelled.targets, texts)

    def _agreed(self, votes: Tensor) -> Tensor:
        """Soft labels from [texts, classes, teachers], whose first texts are for validation."""
        targets = torch.tensor(self.dataset_dict["eval"].targets)
        known, unknown = votes.tensor_split([len(targets)])
        logits = unknown @ calibration.weights(known, targets, self._log_shares) + self._log_shares
        # Sharpening alone would favour the common classes.
        shares = logits.softmax(dim=-1).mean(dim=0)
        return calibration.with_class_shares(_SHARPENING * logits, shares)

    @staticmethod
    def get_argument() -> list[SSL_Argument]:
        return [
            SSL_Argument("--teacher_share", probability, 0.333, "Of the steps, on labels alone."),
            SSL_Argument("--rewrite_share", probability, 0.3, "Of the draws, with a strong view."),
            SSL_Argument(
                "--second_opinion",
                str,
                "facebook/bart-large-mnli",
                f"An entailment model that helps to label the pool, or {NO_SECOND_OPINION}.",
            ),
            SSL_Argument("--hypothesis", str, "This is good.", "What it is asked of each text."),
            SSL_Argument("--hint_loss_ratio", not_negative, 0.0, "For predicting its states."),
        ]
