"""Config in, result out: the one way to train."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from transformers import set_seed

from scr_usb import linear
from scr_usb.compute import hardware, memory
from scr_usb.config import Config
from scr_usb.data import splits as data
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.experiment import identity, results, views
from scr_usb.inference.predict import predict_logits
from scr_usb.nets import char_lstm, committee
from scr_usb.nets.classifier import TextClassifier
from scr_usb.output import progress
from scr_usb.storage import files
from scr_usb.storage.run_folder import RunFolder, model_folder
from scr_usb.usb import registry, runtime


def train(settings: Mapping[str, Any], overwrite: bool = False) -> dict[str, Any]:
    config = registry.resolve(settings)
    return run(config, data.load(config), overwrite)


def run(
    config: Config,
    splits: Splits,
    overwrite: bool = False,
    rewrites: views.Rewrites | None = None,
    watch: runtime.Watcher | None = None,
) -> dict[str, Any]:
    """Everything cheap is checked before the first rewrite is generated.

    `rewrites` are those of `views.texts_to_rewrite`, if the caller has them already. `watch` gets
    each point of the learning curve.
    """
    memory.reuse_freed_memory()
    config = completed(config, splits)
    device, dtype = _hardware(config)
    folder = RunFolder(config.save_dir / str(config.save_name))
    if not overwrite:
        config = _as_begun(config, folder)
    known = identity.of(config, splits) | {
        "precision": "bf16" if dtype == torch.bfloat16 else "fp32"
    }
    with folder.locked():
        folder.check(known, overwrite)
        net = None if config.algorithm in linear.MODELS else _untrained_net(config, splits)
        if rewrites is None:
            rewrites = views.rewrites_of(views.texts_to_rewrite(config, splits), config, splits)
        known["rewrites"] = identity.fingerprint(list(rewrites.items()))
        progress.say(
            f"{config.algorithm} on {config.dataset} ({config.protocol}), {device}, {dtype}: "
            + ", ".join(f"{len(getattr(splits, part))} {part}" for part in data.PARTS)
        )
        begin = partial(folder.begin, known, config.model_dump(mode="json"), overwrite)
        if net is None:
            begin()
            measured = _train_linear(config, splits, folder)
        else:
            # Again, so that training is the same whether or not an LLM has just run.
            set_seed(config.seed)
            weak, strong = views.prepare(config, rewrites)
            job = runtime.Job(config, splits, weak, strong, net, device, dtype, folder, watch)
            algorithm = runtime.build(job)
            begin()
            measured = _train_net(algorithm)
        threads = torch.get_num_threads()
        machine = {"device": device.type, "precision": known["precision"], "threads": threads}
        result = results.summarise(
            folder, splits, known, rewrites, measured | {"hardware": machine}
        )
        folder.finish(result)
    return result


def _as_begun(config: Config, folder: RunFolder) -> Config:
    """A checkpoint without hints, as all were before 0.5.0, has no head to learn them with."""
    resumes = folder.checkpoint.exists() and folder.identity.exists() and not folder.result.exists()
    hinted = getattr(config, "hint_loss_ratio", 0) > 0
    if resumes and hinted and folder.read_identity().get("hint_loss_ratio") == 0:
        progress.say("This run began without hints and goes on so. --overwrite starts it afresh.")
        return config.model_copy(update={"hint_loss_ratio": 0.0})
    return config


def _untrained_net(config: Config, splits: Splits) -> TextClassifier:
    set_seed(config.seed)
    if config.net == char_lstm.NAME and not config.pretrain_path:
        texts = [row.text for row in splits.labelled + splits.unlabelled]
        sizes = (config.vocabulary_size, config.embedding_size, config.hidden_size)
        return TextClassifier.from_scratch(sizes, texts, splits.classes, config.max_length)
    start = str(model_folder(config.pretrain_path)) if config.pretrain_path else config.net
    return TextClassifier.for_training(start, splits.classes, config.max_length, config.fast_path)


def _train_net(algorithm: Any) -> dict[str, Any]:
    job, outcome = algorithm.job, runtime.train(algorithm)
    with files.atomic(job.folder.model) as scratch:
        outcome.net.export(scratch, outcome.weights)
    tested = {}
    if job.splits.test:
        # In fp32 from `model/`, so the score is that of the model that users deploy.
        net = committee.load(job.folder.model).to(job.device)
        texts = [row.text for row in job.splits.test]
        logits = predict_logits(net, texts, job.config.eval_batch_size)
        predicted = [job.splits.classes[number] for number in logits.argmax(dim=-1)]
        tested = results.score_test(job.folder, job.splits, predicted, logits.softmax(-1).numpy())
    return tested | {
        "validation": outcome.validation,
        "best_step": outcome.best_step,
        "steps": outcome.steps,
        "seconds_per_step": outcome.step_seconds / outcome.steps,
    }


def _train_linear(config: Config, splits: Splits, folder: RunFolder) -> dict[str, Any]:
    """A step is one fit, for one value of LIBLINEAR's cost."""
    started = time.perf_counter()
    model, cost, validation = linear.train(
        config.algorithm, splits.labelled, splits.validation, config.select_by, config.seed
    )
    seconds = time.perf_counter() - started
    texts = [row.text for row in splits.test]
    return (results.score_test(folder, splits, model.predict(texts)) if texts else {}) | {
        "validation": validation,
        "cost": cost,
        "best_step": linear.COSTS.index(cost) + 1,
        "steps": len(linear.COSTS),
        "seconds_per_step": seconds / len(linear.COSTS),
    }


def completed(config: Config, splits: Splits) -> Config:
    """Fill in the defaults that depend on the data."""
    each = config.num_labels // (len(splits.classes) if config.balanced else 1)
    name = f"{config.algorithm}_{config.dataset}_{each}_{config.protocol}_seed{config.seed}"
    return config.model_copy(
        update={
            "net": linear.NET if config.algorithm in linear.MODELS else config.net,
            "num_classes": len(splits.classes),
            "strong_aug": views.strong_view_name(config, splits),
            "save_name": config.save_name or name,
        }
    )


def _hardware(config: Config) -> tuple[torch.device, torch.dtype]:
    device = hardware.default_device()
    if device.type == "cuda":
        if (config.gpu or 0) >= torch.cuda.device_count():
            raise ScrError(
                f"gpu cannot be {config.gpu}: the last is {torch.cuda.device_count() - 1}."
            )
        device = torch.device("cuda", config.gpu or 0)
    elif config.algorithm in registry.NEED_CUDA:
        raise ScrError(
            f"USB's {config.algorithm} calls CUDA in its own code, and this machine has no GPU. "
            "Choose another algorithm, such as fixmatch."
        )
    return device, hardware.chosen_dtype(config.precision, device)
