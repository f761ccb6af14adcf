"""How long a fit will take, from its arithmetic and a moment's timing of this machine."""

import time
import timeit
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.compute.device import Device
from scr_usb.fit.plan import Plan, Stage, pool_draws
from scr_usb.nets import builder, char_lstm, hub
from scr_usb.teachers.base import HYPOTHESIS, TeacherOptions
from scr_usb.teachers.panel import MOST_LABELS
from scr_usb.teachers.readers import reader_for

_CHARACTERS_A_TOKEN = 3.5
_TOKENS_OF_A_PROMPT = 15
_TEXTS_TO_LOOK_UP = 200
_LEAST_SECONDS_A_STEP = 0.03
_SECONDS_TO_LOAD_AND_SAVE = 10
_SECONDS_THAT_CAN_BE_TIMED = 1e-3


class _Efficiency(NamedTuple):
    """How much of a bare matrix product's speed each kind of work reaches, measured on CPUs."""

    training: float
    predicting: float
    frozen_model: float
    tokens_as_dear_as_an_update: int


_IN_16_BITS = _Efficiency(0.6, 0.7, 1.0, 70)
_IN_FP32 = _Efficiency(0.9, 0.9, 1.3, 15)
"""Its products are so slow that the work around them counts for less."""
_REWRITING = 0.55


class Seconds(NamedTuple):
    rewriting: float | None
    """Unknown if a server does it."""
    stages: list[float]
    """For each candidate, for the ending, and for what follows it."""


@cache
def _operations_a_second(gpu: int | None) -> float:
    device = Device.choose(gpu)
    for size in (256, 768, 2048, 4096):  # The first that keeps the device busy.
        matrix = torch.ones(size, size, dtype=device.dtype, device=device.place)
        timer = timeit.Timer(partial(_multiply, matrix), time.perf_counter)
        if (fastest := min(timer.repeat(repeat=10, number=1))) > _SECONDS_THAT_CAN_BE_TIMED:
            break
    return 2 * size**3 / fastest


def _multiply(matrix: torch.Tensor) -> float:
    """Reading a value waits for a GPU to finish."""
    return (matrix @ matrix)[0, 0].item()


def _weights(name: str) -> float:
    """Those that each token meets, for the usual proportions of a transformer."""
    shape: Any = hub.load(AutoConfig, name)
    if not shape.is_encoder_decoder:
        shape = shape.get_text_config()
    # BART's decoder reads the text again, and T5's only starts its answer.
    a_layer = 28 if shape.is_encoder_decoder and "t5" not in shape.model_type else 12
    return a_layer * shape.hidden_size**2 * shape.num_hidden_layers


def _share_unread(teacher: str, stage: Stage) -> float:
    """After `suggest` or an earlier fit, the cache has most texts."""
    config, splits = stage.recipe.config, stage.splits
    hypothesis = config.flat().get("hypothesis", HYPOTHESIS)
    options = TeacherOptions(teacher, splits.classes, hypothesis, config.gpu, config.rewriting)
    rows = splits.labelled[:MOST_LABELS] + splits.unlabelled
    texts = [row.text for row in rows[:: len(rows) // _TEXTS_TO_LOOK_UP + 1]]
    return 1 - reader_for(options).count_cached(texts) / len(texts)


def seconds(plan: Plan) -> Seconds:
    first = plan.candidates[0].recipe.config
    speed, start = _operations_a_second(first.gpu), builder.starting_point(first)
    reached = _IN_FP32 if Device.choose(first.gpu).precision == "fp32" else _IN_16_BITS
    is_lstm = first.net == char_lstm.NAME
    a_token = 2 * (4 * first.lstm.hidden_size**2 if is_lstm else _weights(str(start))) / speed

    def of_training(stage: Stage) -> float:
        config = stage.recipe.config
        texts = config.batch_size + pool_draws(stage.recipe, 100) / 100
        tokens = texts * plan.tokens_a_text + reached.tokens_as_dear_as_an_update
        passes = 1 + 2 * (1 - config.frozen_share)  # Backward costs twice as much as forward.
        a_step = max(_LEAST_SECONDS_A_STEP, passes * a_token * tokens / reached.training)
        total = config.num_train_iter * a_step + _SECONDS_TO_LOAD_AND_SAVE
        if config.flat().get("refit_head"):
            drawn = pool_draws(stage.recipe, config.num_train_iter)
            read = min(drawn, len(stage.splits.unlabelled)) * plan.tokens_a_text
            total += read * a_token / reached.predicting
        return total

    stages = [of_training(stage) for stage in (*plan.candidates, plan.endings[-1])]
    recipe, splits, _ = plan.candidates[-1]
    pool = len(splits.unlabelled) * plan.tokens_a_text
    if len(plan.candidates) > 1:
        texts = len(splits.unlabelled) + min(len(splits.labelled), MOST_LABELS)
        read = texts * (plan.tokens_a_text + _TOKENS_OF_A_PROMPT)
        models = recipe.method.cost(recipe.config).frozen_models
        frozen = sum(_weights(name) * _share_unread(name, plan.candidates[-1]) for name in models)
        reading = read * 2 * frozen / speed / reached.frozen_model
        # The ending reads the texts that the stage before it did not draw.
        stages[1] += 0.75 * reading
        stages[2] += 0.25 * reading + 0.7 * pool * a_token / reached.predicting
    saving = 0.5 * pool * a_token / reached.predicting + _SECONDS_TO_LOAD_AND_SAVE
    return Seconds(_of_rewriting(plan, speed), [*stages, saving])


def _of_rewriting(plan: Plan, speed: float) -> float | None:
    config = plan.candidates[-1].recipe.config
    if config.strong_aug not in STRATEGIES:
        return 0
    rewriter, llm = Rewriter(str(config.strong_aug), config.rewriting), config.rewriting
    tokens = sum(map(len, rewriter.pending(plan.to_rewrite))) / _CHARACTERS_A_TOKEN
    if not tokens or llm.llm_server or not rewriter.prompt:
        return None if tokens else 0
    operations = 2 * _weights(llm.llm) * tokens * (1 + llm.num_rewrites)
    return operations / speed / _REWRITING + _SECONDS_TO_LOAD_AND_SAVE
