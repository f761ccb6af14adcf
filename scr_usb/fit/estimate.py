"""How long a fit will take, from its arithmetic and a moment's timing of this machine."""

import time
import timeit
from typing import Any

import torch
from transformers import AutoConfig

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.compute import hardware
from scr_usb.fit.plan import Plan
from scr_usb.nets import hub
from scr_usb.usb.algorithms.scr_plus import NO_SECOND_OPINION

# Measured on a CPU: how much of a bare matrix product's speed each kind of work reaches.
_TRAINING, _PREDICTING, _REWRITING, _SECOND_OPINION = 0.55, 0.7, 0.55, 0.9
_TOKENS_AS_DEAR_AS_AN_UPDATE = 70
_CHARACTERS_A_TOKEN = 3.5
_LEAST_SECONDS_A_STEP = 0.03
_SECONDS_TO_LOAD_AND_SAVE = 30


def _operations_a_second() -> float:
    device = hardware.default_device()
    size = 4096 if device.type == "cuda" else 768
    matrix = torch.ones(size, size, dtype=hardware.fast_dtype(device), device=device)
    timer = timeit.Timer(lambda: (matrix @ matrix)[0, 0].item(), time.perf_counter)
    return 2 * size**3 / min(timer.repeat(repeat=20, number=1))


def _weights(name: str) -> float:
    """Outside the embeddings, for the usual proportions of a transformer."""
    shape: Any = hub.load(AutoConfig, name)
    if shape.is_encoder_decoder:
        return 28 * shape.hidden_size**2 * shape.num_hidden_layers
    shape = shape.get_text_config()
    return 12 * shape.hidden_size**2 * shape.num_hidden_layers


def seconds(plan: Plan) -> tuple[float | None, float]:
    """For rewriting, which is unknown if a server does it, and for training."""
    speed, last = _operations_a_second(), plan.configs[-1]
    weights = 4 * last.hidden_size**2 if last.net == "char_lstm" else _weights(last.net)
    a_token = 2 * weights / speed
    training = 0.0
    for config in plan.configs:
        tokens = plan.texts_a_step(config) * plan.tokens_a_text + _TOKENS_AS_DEAR_AS_AN_UPDATE
        a_step = max(_LEAST_SECONDS_A_STEP, 3 * a_token * tokens / _TRAINING)
        training += config.num_train_iter * a_step + _SECONDS_TO_LOAD_AND_SAVE
    pool_tokens = len(plan.splits.unlabelled) * plan.tokens_a_text
    training += len(plan.configs) * pool_tokens * a_token / _PREDICTING
    if (name := getattr(last, "second_opinion", NO_SECOND_OPINION)) != NO_SECOND_OPINION:
        training += pool_tokens * 2 * _weights(name) / speed / _SECOND_OPINION

    if last.strong_aug not in STRATEGIES:
        return 0, training
    rewriter = Rewriter(str(last.strong_aug), last)
    tokens = sum(map(len, rewriter.pending(plan.to_rewrite))) / _CHARACTERS_A_TOKEN
    if not tokens or last.llm_server or not rewriter.prompt:
        return None if tokens else 0, training
    operations = 2 * _weights(last.llm) * tokens * (1 + last.num_rewrites)
    return operations / speed / _REWRITING + _SECONDS_TO_LOAD_AND_SAVE, training
