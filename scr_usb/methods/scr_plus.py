"""SCR+: learn from the labels, label the pool once with a teacher's help, and learn from that.

In SCR the net labels for itself at every step, so its mistakes feed back. Here the pool's soft
labels are fixed, and a model that makes other mistakes has a say in them. The net also learns to
predict that model's features ("hints", Romero et al. 2015), which say more than a label can.
"""

from argparse import Namespace
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from scr_usb.compute import memory
from scr_usb.compute.device import Device
from scr_usb.config import Config, Keys
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.teachers import combining, consulting
from scr_usb.teachers import registry as teachers
from scr_usb.teachers.base import Opinion, TeacherOptions
from scr_usb.training.algorithm import Algorithm
from scr_usb.training.method import Cost
from scr_usb.training.runtime import TextRuntime

NO_TEACHER = "none"
_HINT_HEAD_RATE = 2e-3
"""It starts from zero, so a rate for fine-tuning is far too low."""


class SCRPlus(Algorithm, TextRuntime):
    class Settings(Keys):
        teacher_share: float = Field(0.333, ge=0, le=1)
        """The share of the steps that see the labels alone. 1 is labelled-only."""
        rewrite_share: float = Field(0.3, ge=0, le=1)
        """How often a drawn text is replaced by its strong view, if there is one."""
        second_opinion: str = "facebook/bart-large-mnli"
        """The teacher that helps to label the pool: an entailment model, your own, or `none`."""
        hypothesis: str = "This is good."
        """What an entailment model is asked of each text."""
        hint_loss_ratio: float = Field(6.0, ge=0)
        """Weight of the feature-distillation loss. 0 leaves it out."""

    settings: Settings
    strong_aug = "none"  # On validation, rewrites did no better and word noise did worse.
    defaults: ClassVar = {
        "lr": 4e-5,
        "num_train_iter": 450,
        "num_warmup_iter": 30,
        "num_eval_iter": 150,
        "average_last": 0.45,
        "num_rewrites": 1,
        "uratio": 2,
        "weak_aug": "none",
        "logit_adjustment": True,
        "ema_m": 0,
    }
    # The teacher knows English alone. Without it, the net needs more steps to become one.
    defaults_outside_english: ClassVar = {"second_opinion": NO_TEACHER, "teacher_share": 0.667}

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        if not hasattr(self, "job"):
            raise ScrError("scr_plus reads the whole pool, so train it with scr_usb.train.")
        super().__init__(args, net_builder, tb_log, logger)
        self.stage_starts = [round(self.settings.teacher_share * self.num_train_iter)]
        self.soft_labels, self.hints, self.hinted_rows = (torch.empty(0) for _ in range(3))

    def set_model(self) -> nn.Module:
        net, own = super().set_model(), self.settings
        if own.hint_loss_ratio and own.second_opinion != NO_TEACHER and own.teacher_share < 1:
            net.hint_head = nn.Linear(net.num_features, consulting.MOST_COMPONENTS, bias=False)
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
        sup_loss = self.ce_loss(own, y_lb, reduction="mean")
        unsup_loss = hint_loss = torch.zeros_like(sup_loss)
        features = {"x_lb": output["feat"][: len(y_lb)]}
        if is_student:
            unsup_loss = cross_entropy(pool, self.soft_labels[idx_ulb])
            features["x_ulb_w"] = output["feat"][len(y_lb) :]
        if len(self.hints):
            hint_loss = self._hint_loss(features["x_ulb_w"], idx_ulb)
        total_loss = (
            sup_loss + self.lambda_u * unsup_loss + self.settings.hint_loss_ratio * hint_loss
        )
        return self.process_out_dict(loss=total_loss, feat=features), self.process_log_dict(
            sup_loss=sup_loss.detach(),
            unsup_loss=unsup_loss.detach(),
            hint_loss=hint_loss.detach(),
            total_loss=total_loss.detach(),
        )

    def _hint_loss(self, features: Tensor, rows: Tensor) -> Tensor:
        hints, config = self.hints[torch.searchsorted(self.hinted_rows, rows)], self.job.config
        # Adam ignores a gradient's size, so scaling a layer's output scales its rate.
        scale = _HINT_HEAD_RATE / config.lr if config.optim == "AdamW" else 1
        guesses = scale * self.model.hint_head(features)
        return mse_loss(guesses[:, : hints.shape[1]], hints)

    def _partly_rewritten(self, texts: Tokens, rewrites: Tokens) -> Tokens:
        size = len(texts["input_ids"])
        is_rewritten = torch.rand(size) < self.settings.rewrite_share
        return take(join(texts, rewrites), torch.arange(size) + size * is_rewritten)

    def _label_the_pool(self) -> None:
        """Only the rows that the remaining steps will draw, so a huge pool costs nothing more."""
        loader, validation = self.loader_dict["train_ulb"], self.dataset_dict["eval"]
        steps, shares = range(self.it, self.num_train_iter), self.log_shares("eval").cpu()
        rows = sorted({row for step in steps for row in loader.rows(step)})
        texts = [*validation.texts, *(loader.dataset.texts[row] for row in rows)]
        # Each teacher's logits, as if the classes were equally common.
        votes = [self.predict(texts) - shares] if self.it else []
        if self.settings.second_opinion != NO_TEACHER:
            opinion = self._second_opinion(texts)
            memory.return_freed_memory()
            votes.append(opinion.votes)
            if self.settings.hint_loss_ratio and opinion.features is not None:
                self.hints = opinion.features[len(validation) :].to(self.device)
                self.hinted_rows = torch.tensor(rows, device=self.device)
        known = torch.tensor(validation.targets)
        agreed = combining.soft_labels(torch.stack(votes, dim=-1), known, shares)
        self.soft_labels = torch.zeros(len(loader.dataset), self.num_classes, device=self.device)
        self.soft_labels[rows] = agreed.to(self.device)

    def _second_opinion(self, texts: list[str]) -> Opinion:
        own, job, labelled = self.settings, self.job, self.dataset_dict["train_lb"]
        device, int8 = Device.choose(job.config.gpu), job.config.rewriting.llm_int8
        options = TeacherOptions(
            own.second_opinion, job.splits.classes, own.hypothesis, device, int8
        )
        return consulting.consult(teachers.build(options), labelled.texts, labelled.targets, texts)

    @classmethod
    def default_strong_view(cls, config: Config) -> str:
        return "ce" if config.asks_for_rewrites else cls.strong_aug

    @classmethod
    def unused_keys(cls, config: Config) -> dict[str, str]:
        own, unused = config.method_as(cls.Settings), {}
        if config.strong_aug == "none":
            unused["rewrite_share"] = "strong_aug is none"
        if own.second_opinion == NO_TEACHER:
            unused |= dict.fromkeys(["hypothesis", "hint_loss_ratio"], "second_opinion is none")
        return unused

    @classmethod
    def cost(cls, config: Config) -> Cost:
        own = config.method_as(cls.Settings)
        consults = own.second_opinion != NO_TEACHER and own.teacher_share < 1
        return Cost(1 - own.teacher_share, teachers.models_of(own.second_opinion) * consults)

    @classmethod
    def check(cls, config: Config, splits: Splits, device: Device) -> None:
        super().check(config, splits, device)
        own = config.method_as(cls.Settings)
        if len({row.label for row in splits.labelled}) < len(splits.classes):
            raise ScrError("scr_plus needs a labelled text of each class. Raise num_labels.")
        if own.second_opinion != NO_TEACHER:
            teachers.check(own.second_opinion)
        elif not round(own.teacher_share * config.num_train_iter):
            raise ScrError("No teacher is left. Raise teacher_share, or name a second_opinion.")
