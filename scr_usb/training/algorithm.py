"""A method that trains a net by steps: a USB algorithm with the typed interface of `Method`."""

import re
from annotationlib import Format
from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any, ClassVar

from pydantic import TypeAdapter
from transformers import set_seed

from scr_usb.compute.device import Device
from scr_usb.config import Config
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.nets import builder, committee
from scr_usb.nets.batches import predict_logits
from scr_usb.training import head, results, runtime
from scr_usb.training.host import AlgorithmBase, SSL_Argument
from scr_usb.training.method import Job, Measured, Method

_OF_A_BATCH = re.compile(r"y_lb|idx_u?lb|x_u?lb(_[ws](_\d)?)?")


class Algorithm(Method, AlgorithmBase):
    """Write `train_step` as for USB. The names of its parameters say which views to load.

    Keys of a nested `Settings` class become config keys, and are read as `self.settings`.
    `self.net_builder()` gives a further net. Public numbers, lists, tensors, modules and
    optimisers are checkpointed.
    """

    needs_cuda: ClassVar[bool] = False
    settings: Any

    def __init__(
        self, args: Namespace, net_builder: Any, tb_log: Any = None, logger: Any = None
    ) -> None:
        own = {key: getattr(args, key) for key in self.Settings.model_fields}
        self.settings = self.Settings(**own)
        super().__init__(args, net_builder, tb_log, logger)

    @classmethod
    def get_argument(cls) -> list[SSL_Argument]:
        """The keys as stock USB asks for them."""
        return [
            SSL_Argument(
                f"--{key}", TypeAdapter[Any](field.annotation or Any).validate_python, field.default
            )
            for key, field in cls.Settings.model_fields.items()
        ]

    @classmethod
    def configure(cls, settings: Mapping[str, Any]) -> Config:
        config = super().configure(settings)
        if config.average_last and config.ema_m:
            raise ScrError("average_last and ema_m are two kinds of average. Set one of them to 0.")
        return config

    @classmethod
    def inputs(cls) -> list[str]:
        parameters = signature(cls.train_step, annotation_format=Format.STRING).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return [p.name for p in named[1:] if p.default is p.empty or _OF_A_BATCH.fullmatch(p.name)]

    @classmethod
    def check(cls, config: Config, splits: Splits, device: Device) -> None:
        if cls.needs_cuda and not device.is_cuda:
            raise ScrError(
                f"USB's {config.algorithm} calls CUDA in its own code, and this run has no "
                "NVIDIA GPU. Choose another algorithm, such as fixmatch."
            )
        if cls.labels_weak_view and config.pseudo_labels == "average" and not config.ema_m:
            raise ScrError("pseudo_labels: average needs ema_m above 0. Or make it `current`.")
        builder.check(config)

    @classmethod
    def build(cls, job: Job) -> runtime.TextRuntime:
        """Ready to `train()`."""
        texts = [row.text for row in job.splits.labelled + job.splits.unlabelled]
        new_net = partial(builder.untrained, job.config, job.splits.classes, texts)
        set_seed(job.config.seed)
        net = new_net()
        if job.config.probe_head:
            targets = job.splits.targets(job.splits.labelled)
            head.fit_to_frozen_features(
                net.to(job.device.place), job, texts[: len(targets)], targets
            )
        # Again, so that batches' dropout does not depend on how many weights were drawn.
        set_seed(job.config.seed)
        return runtime.build(cls, job, net, new_net)

    @classmethod
    def prepare(cls, job: Job) -> Callable[[], Measured]:
        return partial(_train, cls.build(job))


def _train(algorithm: runtime.TextRuntime) -> Measured:
    job, weights = algorithm.job, algorithm.train_to_the_end()
    with job.folder.manifest.writing(job.folder.model) as scratch:
        algorithm.net.export(scratch, weights)
    measured = {
        "validation": algorithm.selection.best_scores,
        "best_step": algorithm.selection.best_step,
        "steps": algorithm.it,
        "seconds_per_step": algorithm.curve.step_seconds / algorithm.it,
        **algorithm.findings,
    }
    if not job.splits.test:
        return measured
    # In fp32 from `model/`, so the score is that of the model that users deploy.
    net = committee.load(job.folder.model).to(job.device.place)
    logits = predict_logits(net, [row.text for row in job.splits.test], job.config.eval_batch_size)
    predicted = [job.splits.classes[number] for number in logits.argmax(dim=-1)]
    chances = logits.softmax(dim=-1).numpy()
    return results.score_test(job.folder, job.splits, predicted, chances) | measured
