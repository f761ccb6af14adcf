"""How long a fit will take, from its arithmetic and a moment's timing of this machine."""

import time
import timeit
from typing import Any

import torch
from transformers import AutoConfig

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.compute.device import Device
from scr_usb.fit.plan import Plan, pool_draws
from scr_usb.nets import builder, char_lstm, hub

# Measured on a CPU: how much of a bare matrix product's speed each kind of work reaches.
_TRAINING, _PREDICTING, _REWRITING, _FROZEN_MODEL = 0.55, 0.7, 0.55, 0.9
_TOKENS_AS_DEAR_AS_AN_UPDATE = 70
_CHARACTERS_A_TOKEN = 3.5
_LEAST_SECONDS_A_STEP = 0.03
_SECONDS_TO_LOAD_AND_SAVE = 30


def _operations_a_second(gpu: int | None) -> float:
    device = Device.choose(gpu)
    size = 768 if device.is_cpu else 4096
    matrix = torch.ones(size, size, dtype=device.dtype, device=device.place)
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
    recipe = plan.stages[-1]
    last, llm = recipe.config, recipe.config.rewriting
    speed = _operations_a_second(last.gpu)
    is_lstm = last.net == char_lstm.NAME
    weights = (
        4 * last.lstm.hidden_size**2 if is_lstm else _weights(str(builder.starting_point(last)))
    )
    a_token = 2 * weights / speed
    training = 0.0
    for stage in plan.stages:
        texts = stage.config.batch_size + stage.method.reads_pool() * pool_draws(stage, 100) / 100
        tokens = texts * plan.tokens_a_text + _TOKENS_AS_DEAR_AS_AN_UPDATE
        a_step = max(_LEAST_SECONDS_A_STEP, 3 * a_token * tokens / _TRAINING)
        training += stage.config.num_train_iter * a_step + _SECONDS_TO_LOAD_AND_SAVE
    pool_tokens = len(plan.splits.unlabelled) * plan.tokens_a_text
    training += len(plan.stages) * pool_tokens * a_token / _PREDICTING
    for name in recipe.method.cost(last).frozen_models:
        training += pool_tokens * 2 * _weights(name) / speed / _FROZEN_MODEL

    if last.strong_aug not in STRATEGIES:
        return 0, training
    rewriter = Rewriter(str(last.strong_aug), llm)
    tokens = sum(map(len, rewriter.pending(plan.to_rewrite))) / _CHARACTERS_A_TOKEN
    if not tokens or llm.llm_server or not rewriter.prompt:
        return None if tokens else 0, training
    operations = 2 * _weights(llm.llm) * tokens * (1 + llm.num_rewrites)
    return operations / speed / _REWRITING + _SECONDS_TO_LOAD_AND_SAVE, training
