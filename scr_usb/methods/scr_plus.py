"""SCR+: learn from the labels, label the pool once with teachers' help, and learn from that.

In SCR the net labels for itself at every step, so its mistakes feed back. Here the pool's soft
labels are fixed, and models that make other mistakes have a say in them. The net also learns to
predict those models' features ("hints", Romero et al. 2015), which say more than a label can.
"""

from argparse import Namespace
from pathlib import Path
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
from scr_usb.inference.predictor import Predictor
from scr_usb.nets.classifier import TextClassifier
from scr_usb.nets.tokens import Tokens, join, take
from scr_usb.storage.run_folder import class_names, model_folder
from scr_usb.teachers import combining, hints
from scr_usb.teachers import registry as teachers
from scr_usb.teachers.base import HYPOTHESIS, Opinion, TeacherOptions
from scr_usb.teachers.panel import Panel
from scr_usb.training import head
from scr_usb.training.algorithm import Algorithm
from scr_usb.training.method import Cost
from scr_usb.training.runtime import TextRuntime

_HINT_HEAD_RATE = 2e-3
"""It starts from zero, so a rate for fine-tuning is far too low."""


class SCRPlus(Algorithm, TextRuntime):
    class Settings(Keys):
        teacher_share: float = Field(0.333, ge=0, le=1)
        """The share of the steps that see the labels alone. 1 is labelled-only."""
        rewrite_share: float = Field(0.3, ge=0, le=1)
        """How often a drawn text is replaced by its strong view, if there is one."""
        second_opinion: str = "facebook/bart-large-mnli"
        """Teachers that help to label the pool, with commas: models, `llm`, your own, or `none`."""
        trained_teacher: Path | None = None
        """A finished run that votes in place of the net. The validation rows weigh it."""
        hypothesis: str = HYPOTHESIS
        """What an entailment model is asked of each text."""
        sentiment_examples: bool = False
        """With few labels of two or three classes, packaged texts help the teachers and `fit`."""
        name_examples: bool = False
        """The teachers take each class's name as an example of it, unless it is a sentiment."""
        self_training: bool = False
        """The probes vote again, after learning from the surer half of the pool."""
        refit_head: bool = False
        """Fit the last layer to the labels and the teachers' guesses, as `probe_head` does."""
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
        if own.hint_loss_ratio and teachers.names(own.second_opinion) and own.teacher_share < 1:
            net.hint_head = nn.Linear(net.num_features, hints.MOST_COMPONENTS, bias=False)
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
        wanted, config = self.hints[torch.searchsorted(self.hinted_rows, rows)], self.job.config
        # Adam ignores a gradient's size, so scaling a layer's output scales its rate.
        scale = _HINT_HEAD_RATE / config.lr if config.optim == "AdamW" else 1
        guesses = scale * self.model.hint_head(features)
        return mse_loss(guesses[:, : wanted.shape[1]], wanted)

    def _partly_rewritten(self, texts: Tokens, rewrites: Tokens) -> Tokens:
        size = len(texts["input_ids"])
        is_rewritten = torch.rand(size) < self.settings.rewrite_share
        return take(join(texts, rewrites), torch.arange(size) + size * is_rewritten)

    def _label_the_pool(self) -> None:
        """Only the rows that the remaining steps will draw, so a huge pool costs nothing more."""
        loader, own = self.loader_dict["train_ulb"], self.settings
        steps = range(self.it, self.num_train_iter)
        rows = sorted({row for step in steps for row in loader.rows(step)})
        shares = self.log_shares("eval" if self.job.config.logit_adjustment else "train_lb").cpu()
        net_votes, validation = own.trained_teacher or self.it, self.dataset_dict["eval"]
        known = validation.texts if net_votes else []
        texts = [*known, *(loader.dataset.texts[row] for row in rows)]
        # Each voter's logits, as if the classes were equally common.
        votes = [self._net_logits(texts) - shares] if net_votes else []
        say: dict[str, float] = {}
        if teachers.names(own.second_opinion):
            opinion, say = self._second_opinion(texts)
            memory.return_freed_memory()
            votes.append(opinion.votes)
            if own.hint_loss_ratio and opinion.features is not None:
                self.hints = opinion.features[len(known) :].to(self.device)
                self.hinted_rows = torch.tensor(rows, device=self.device)
        agreed = votes[0]
        if net_votes:
            both = torch.stack(votes, dim=-1)
            agreed, weights = combining.weighed(both, torch.tensor(validation.targets), shares)
            part = combining.shares_of_the_say(both, weights)[0].item()
            say = {name: share * (1 - part) for name, share in say.items()} | {"net": part}
        self.findings = {"teachers": {name: round(share, 3) for name, share in say.items()}}
        self.soft_labels = torch.zeros(len(loader.dataset), self.num_classes, device=self.device)
        if self.job.config.logit_adjustment:
            soft = combining.in_known_shares(agreed, shares)
        else:
            targets = torch.tensor(self.dataset_dict["train_lb"].targets)
            soft = combining.sharpened(agreed + combining.cautious_prior(targets, self.num_classes))
        self.soft_labels[rows] = soft.to(self.device)
        if own.refit_head:
            self._refit_head(texts[len(known) :], soft.argmax(dim=-1).tolist())

    def _refit_head(self, texts: list[str], guesses: list[int]) -> None:
        labelled = self.dataset_dict["train_lb"]
        assert isinstance(self.net, TextClassifier)
        head.fit_to_frozen_features(
            self.net, self.job, [*labelled.texts, *texts], [*labelled.targets, *guesses]
        )

    def _net_logits(self, texts: list[str]) -> Tensor:
        if trained := self.settings.trained_teacher:
            return Predictor(trained, gpu=self.job.config.gpu).logits(texts)
        return self.predict(texts)

    def _second_opinion(self, texts: list[str]) -> tuple[Opinion, dict[str, float]]:
        own, config, labelled = self.settings, self.job.config, self.dataset_dict["train_lb"]
        classes = self.job.splits.classes
        shared = (classes, own.hypothesis, config.gpu, config.rewriting)
        examples = (own.sentiment_examples, own.name_examples)
        named = teachers.names(own.second_opinion)
        members = [teachers.build(TeacherOptions(name, *shared, *examples)) for name in named]
        panel = Panel(members, labelled.texts, labelled.targets)
        return panel.consult(texts, own.self_training), panel.say

    @classmethod
    def default_strong_view(cls, config: Config) -> str:
        is_for_teaching = cls.cost(config).asks_llm and not (
            config.rewrites or config.rewriting.prompt
        )
        return "ce" if config.asks_for_rewrites and not is_for_teaching else cls.strong_aug

    @classmethod
    def unused_keys(cls, config: Config) -> dict[str, str]:
        own, unused = config.method_as(cls.Settings), {}
        if config.strong_aug == "none":
            unused["rewrite_share"] = "strong_aug is none"
        if not teachers.names(own.second_opinion):
            of_teachers = ["hypothesis", "sentiment_examples", "name_examples", "self_training"]
            of_teachers.append("hint_loss_ratio")
            unused |= dict.fromkeys(of_teachers, "second_opinion is none")
        return unused

    @classmethod
    def cost(cls, config: Config) -> Cost:
        own = config.method_as(cls.Settings)
        named = own.second_opinion if own.teacher_share < 1 else teachers.NONE
        asks_llm = teachers.LLM in teachers.names(named)
        return Cost(1 - own.teacher_share, teachers.models_of(named), asks_llm)

    @classmethod
    def check(cls, config: Config, splits: Splits, device: Device) -> None:
        super().check(config, splits, device)
        own = config.method_as(cls.Settings)
        if len({row.label for row in splits.labelled}) < len(splits.classes):
            raise ScrError("scr_plus needs a labelled text of each class. Raise num_labels.")
        teachers.check(own.second_opinion)
        if (run := own.trained_teacher) and class_names(model_folder(run)) != splits.classes:
            raise ScrError(f"{run} has other classes. Name a run on {config.dataset}.")
        has_first_stage = round(own.teacher_share * config.num_train_iter)
        if not (run or has_first_stage or teachers.names(own.second_opinion)):
            raise ScrError("No teacher is left. Raise teacher_share, or name a second_opinion.")
