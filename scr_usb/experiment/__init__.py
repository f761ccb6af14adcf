"""Config in, result out: the one way to train."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import set_seed

from scr_usb import files, hardware, progress
from scr_usb.config import Config
from scr_usb.data import splits as data
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.experiment import identity, results, views
from scr_usb.nets.classifier import TextClassifier
from scr_usb.run_folder import RunFolder
from scr_usb.usb import registry, runtime


def train(settings: Mapping[str, Any], overwrite: bool = False) -> dict[str, Any]:
    config = registry.resolve(settings)
    return run(config, data.load(config), overwrite)


def run(config: Config, splits: Splits, overwrite: bool = False) -> dict[str, Any]:
    """Everything cheap is checked before the first rewrite is generated."""
    hardware.reuse_freed_memory()
    config = _completed(config, splits)
    device, dtype = _hardware(config)
    folder = RunFolder(config.save_dir / str(config.save_name))
    known = identity.of(config, splits, dtype)
    with folder.locked():
        folder.check(known, overwrite)
        set_seed(config.seed)
        net = TextClassifier.for_training(
            config.net, splits.classes, config.max_length, config.fast_path
        )
        weak, strong, rewrites = views.prepare(config, splits)
        known["rewrites"] = identity.fingerprint(list(rewrites.items()))
        progress.say(
            f"{config.algorithm} on {config.dataset} ({config.protocol}), {device}, {dtype}: "
            + ", ".join(f"{len(getattr(splits, part))} {part}" for part in data.PARTS)
        )
        # Again, so that training is the same whether or not an LLM has just run.
        set_seed(config.seed)
        job = runtime.Job(config, splits, weak, strong, net, device, dtype, folder)
        algorithm = runtime.build(job)
        folder.begin(known, config.model_dump(mode="json"), overwrite)
        outcome = runtime.train(algorithm)
        with files.atomic(folder.model) as scratch:
            net.export(scratch, outcome.weights)
        result = results.summarise(job, outcome, known, rewrites)
        folder.finish(result)
    return result


def _completed(config: Config, splits: Splits) -> Config:
    """Fill in the defaults that depend on the data."""
    each = config.num_labels // len(splits.classes)
    name = f"{config.algorithm}_{config.dataset}_{each}_{config.protocol}_seed{config.seed}"
    return config.model_copy(
        update={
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
    dtypes = {"auto": hardware.fast_dtype(device), "bf16": torch.bfloat16, "fp32": torch.float32}
    return device, dtypes[config.precision]
