"""USB's optimiser and schedule, on our master weights."""

from functools import partial
from typing import Any

import torch

from scr_usb.compute.weights import Weights
from scr_usb.config import Config
from scr_usb.nets import char_lstm
from scr_usb.training.host import get_cosine_schedule_with_warmup, get_optimizer


def optimizer(model: torch.nn.Module, weights: Weights, config: Config) -> torch.optim.Optimizer:
    """With USB's groups, and their rates and decays."""
    stock = get_optimizer(
        model,
        "AdamW",
        config.lr,
        weight_decay=config.weight_decay,
        layer_decay=config.layer_decay,
    )
    master = dict(zip(model.parameters(), weights.masters.values(), strict=True))
    groups = [
        {"params": [master[weight] for weight in group["params"]]}
        | {key: group[key] for key in ("lr", "weight_decay")}
        for group in stock.param_groups
    ]
    kinds: dict[str, Any] = {
        "AdamW": partial(torch.optim.AdamW, fused=True),
        # Not fused, which fails on a weight that gets its first gradient later than the others.
        "SGD": partial(torch.optim.SGD, momentum=config.momentum, nesterov=config.momentum > 0),
        "Adadelta": partial(torch.optim.Adadelta, **char_lstm.ADADELTA),
    }
    return kinds[config.optim](groups)


def scheduler(optimizer: torch.optim.Optimizer, config: Config) -> Any:
    return get_cosine_schedule_with_warmup(
        optimizer,
        config.num_train_iter,
        num_warmup_steps=config.num_warmup_iter,
        **({"num_cycles": 0} if config.schedule == "constant" else {}),
    )
