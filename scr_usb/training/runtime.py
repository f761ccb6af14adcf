"""One runtime behind any USB algorithm: our data, device, optimiser, evaluation and checkpoints.

A class with the bases (the algorithm, `TextRuntime`) keeps the algorithm's `train_step`, loop and
hooks, while its calls to `super()` land here before they reach USB's `AlgorithmBase`.
"""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from scr_usb.compute.device import sent
from scr_usb.compute.weights import Weights
from scr_usb.inference import calibration, metrics
from scr_usb.nets.batches import predict_logits
from scr_usb.nets.classifier import TextClassifier
from scr_usb.nets.committee import Committee, Net
from scr_usb.storage import checkpoint
from scr_usb.training import one_pass, optimisation
from scr_usb.training.batches import Loader, TextSet
from scr_usb.training.hooks.averaging import AveragingHook
from scr_usb.training.hooks.curve import AccuracyHook, CurveHook
from scr_usb.training.hooks.labelling import LabellingHook
from scr_usb.training.hooks.masks import MasksHook
from scr_usb.training.hooks.reporting import ReportingHook
from scr_usb.training.hooks.saving import SavingHook
from scr_usb.training.hooks.selection import SelectionHook
from scr_usb.training.hooks.update import UpdateHook
from scr_usb.training.host import AlgorithmBase, DistAlignEMAHook
from scr_usb.training.method import Job

# What USB reads but our configs do not set. Its `amp` is fp16 with a loss scaler.
_HOST_ARGUMENTS = {
    **dict.fromkeys(["amp", "distributed", "resume", "use_cat"], False),
    **{"epoch": 1, "rank": 0, "world_size": 1, "use_pretrain": True},
}


def adjusted_cross_entropy(
    shift: Tensor, logits: Tensor, targets: Tensor, reduction: str = "none"
) -> Tensor:
    """Logit adjustment (Menon et al. 2021): `shift` is the labels' log shares less the pool's.

    The labelled rows may be balanced where the pool is not, and the net is to learn the latter.
    """
    return torch.nn.functional.cross_entropy(logits + shift, targets, reduction=reduction)


class TextRuntime(AlgorithmBase):
    job: Job
    net: Net
    """The part of `model` that is evaluated and saved."""
    input_keys: list[str]
    labelling: LabellingHook | None = None
    findings: Mapping[str, Any] = {}
    """What an algorithm adds to `result.json`."""
    stage_starts: Sequence[int] = ()
    """The steps at which an algorithm goes on from the average of its weights so far."""

    def __init__(self, args: Namespace, *others: Any, **options: Any) -> None:
        self.device = self.job.device.place
        self.cleanup = ExitStack()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*GradScaler")
            super().__init__(args, *others, **options)
        self.ema = self.weights
        if self.job.config.logit_adjustment:
            shift = self.log_shares("train_lb") - self.log_shares("eval")
            self.ce_loss = partial(adjusted_cross_entropy, shift)
        self.host_attributes = {*vars(self), "epoch", "out_dict", "log_dict"}

    def log_shares(self, part: str) -> Tensor:
        """Of the classes in `train_lb`, or in `eval`, which stands for the pool."""
        targets = torch.tensor(self.dataset_dict[part].targets)
        return calibration.class_shares(targets, self.num_classes).log().to(self.device)

    def set_dataset(self) -> dict[str, TextSet]:
        splits = self.job.splits
        self.args.lb_dest_len = len(splits.labelled)
        self.args.ulb_dest_len = len(splits.unlabelled)
        parts = {"train_lb": splits.labelled, "train_ulb": splits.unlabelled}
        return {
            name: TextSet([row.text for row in rows], splits.targets(rows))
            for name, rows in (parts | {"eval": splits.validation}).items()
        }

    def set_data_loader(self) -> dict[str, Loader]:
        job, config = self.job, self.job.config
        return {
            f"train_{stream}": Loader(
                stream,
                self.dataset_dict[f"train_{stream}"],
                config.batch_size * ratio,
                self.input_keys,
                job.weak,
                job.strong,
                self.net.tokenize,
                config.seed,
                self._steps,
            )
            for stream, ratio in (("lb", 1), ("ulb", config.uratio))
        }

    def _steps(self) -> Iterator[int]:
        while self.it < self.num_train_iter:
            yield self.it

    def set_optimizer(self) -> tuple[torch.optim.Optimizer, Any]:
        config = self.job.config
        if isinstance(self.model, Committee):
            self.net = self.model
        self.model.to(self.device)
        self.weights = Weights(
            self.model,
            self.net.body_parameters(),
            self.job.device.dtype,
            config.ema_m,
            config.ema_interval,
        )
        optimizer = optimisation.optimizer(self.model, self.weights, config)
        every_step = config.ema_m and config.ema_interval == 1  # Such an average needs every row.
        sparse = config.fast_path and self.job.device.is_cpu and not every_step
        if (
            sparse
            and self.job.device.precision != "fp16"
            and isinstance(optimizer, torch.optim.AdamW)
        ):
            for net in self.model.modules():
                if isinstance(net, TextClassifier):
                    self.weights.skip_unused_rows(net.model.get_input_embeddings(), optimizer)
        return optimizer, optimisation.scheduler(optimizer, config)

    def set_hooks(self) -> None:
        self.curve, self.selection = CurveHook(), SelectionHook()
        self.register_hook(AccuracyHook(), priority="HIGHEST")
        self.register_hook(MasksHook(), priority="HIGHEST")
        self.register_hook(UpdateHook(), "ParamUpdateHook", priority="HIGHEST")
        if self.labels_weak_view and self.job.config.pseudo_labels == "average":
            self.labelling = LabellingHook()
            self.register_hook(self.labelling, priority="HIGHEST")
        if self.job.config.average_last:
            self.register_hook(AveragingHook(), priority="HIGH")
        for hook in (self.curve, self.selection, SavingHook(), ReportingHook(self.cleanup)):
            self.register_hook(hook, priority="LOWEST")

    def align_to_validation_prior(self) -> None:
        """USB aims at equal class shares or the labelled set's, and the pool has neither."""
        hook = self.hooks_dict["DistAlignHook"]
        targets = torch.tensor(self.dataset_dict["eval"].targets)
        shares = calibration.class_shares(targets, self.num_classes)
        learnt, hook.p_target = hook.set_p_target("gt", shares.numpy())
        setattr(
            hook,
            "update_p_target" if isinstance(hook, DistAlignEMAHook) else "p_target_ptr",
            learnt,
        )

    def process_batch(self, input_args: Any = None, **batch: Any) -> dict[str, Any]:
        inputs = {
            key: sent(value, self.device) if torch.is_tensor(value) else value
            for key, value in batch.items()
            if key in self.input_keys
        }
        if isinstance(net := self.net, TextClassifier):
            labelled = {id(inputs["x_ulb_w"]): self.labelling.output} if self.labelling else {}
            net.computed_ahead = dict(labelled)
            if self.job.config.fast_path:
                net.computed_ahead = one_pass.outputs(self, inputs) | labelled
        return inputs

    def evaluation_due(self) -> bool:
        return (self.it + 1) % self.num_eval_iter == 0 or self.it + 1 == self.num_train_iter

    @contextmanager
    def evaluated_weights(self) -> Iterator[None]:
        """The net as it would be saved now: any average of it, without dropout."""
        self.model.eval()
        self.weights.settle()
        self.weights.apply_shadow()
        yield
        self.weights.restore()
        self.model.train()

    def predict(self, texts: Sequence[str]) -> Tensor:
        with self.evaluated_weights():
            return predict_logits(self.net, texts, self.job.config.eval_batch_size)

    def evaluate(self, eval_dest: str = "eval", **_: Any) -> dict[str, float]:
        part = self.dataset_dict[eval_dest]
        logits = self.predict(part.texts)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(part.targets))
        scores = {"loss": float(loss), **metrics.scores(part.targets, logits.argmax(dim=-1))}
        return {f"{eval_dest}/{name}": value for name, value in scores.items()}

    def train_to_the_end(self) -> dict[str, Tensor]:
        """Train, or go on from the checkpoint. Return the net's fp32 weights at the best step."""
        with self.cleanup:
            if hasattr(self, "warmup"):  # Dash's first stage, which USB's train.py also calls.
                self.warmup()
            self.train()
        self.optimizer.state.clear()
        best = self.weights.evaluated
        if self.selection.best_step != self.it:
            best = checkpoint.load(self.job.folder.best_weights(self.selection.best_step))
        name_in_model = {weight: name for name, weight in self.model.named_parameters()}
        return {name: best[name_in_model[weight]] for name, weight in self.net.named_parameters()}


def build(
    method: Any, job: Job, net: TextClassifier, new_net: Callable[[], TextClassifier]
) -> TextRuntime:
    """The one adapter between our typed job and the flat arguments that USB's algorithms read."""
    unclaimed = [net]

    def net_builder(*_: Any, **__: Any) -> TextClassifier:
        """The first net is the one that is saved."""
        return (unclaimed.pop() if unclaimed else new_net()).to(job.device.place)

    algorithm = object.__new__(_behind(method))
    algorithm.job, algorithm.net, algorithm.input_keys = job, net, method.inputs()
    settings = job.config.flat("python") | _HOST_ARGUMENTS
    settings |= {"num_classes": len(job.splits.classes), "gpu": job.device.place.index}
    algorithm.__init__(Namespace(**settings), net_builder)
    if algorithm.registered_hook("DistAlignHook") and job.config.align_prior == "validation":
        algorithm.align_to_validation_prior()
    return algorithm


def _behind(method: type) -> Any:
    bases = (method,) if issubclass(method, TextRuntime) else (method, TextRuntime)
    # `Weights` holds the average, and only when `ema_m` asks for one.
    return type(method.__name__, bases, {"set_ema_model": lambda self: None})
