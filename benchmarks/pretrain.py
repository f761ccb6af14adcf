"""Characters a second of pretraining beside a plain fp32 `nn.LSTM` loop, and memory on more pairs.

python -m benchmarks.pretrain [--c configs/dialog/pretrain_dialog.yaml] [--steps 20] [--memory]
"""

import argparse
import itertools
import time
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks import common
from scr_usb import config
from scr_usb.compute import memory
from scr_usb.dialog.examples import read_pairs
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.dialog.store import Store
from scr_usb.dialog.trainer import Trainer
from scr_usb.nets import char_lstm

WARM_UP = 3


def plain_step(trainer: Trainer) -> Callable[[np.ndarray], None]:
    """An encoder pass and a decoder pass on padded batches, with the same layers."""
    model = trainer.model
    embed, lstm, tokenize = model.encoder.embeddings, model.encoder.lstm, model.tokenize

    def step(rows: np.ndarray) -> None:
        sides = zip(*trainer.store.read(rows), strict=True)
        source, target = (tokenize(side)["input_ids"].to(trainer.device) for side in sides)
        logits = model.output(lstm(embed(target[:, :-1]), lstm(embed(source))[1])[0])
        wanted = target[:, 1:].flatten()
        nn.functional.cross_entropy(
            logits.flatten(0, 1), wanted, ignore_index=char_lstm.PADDING
        ).backward()
        trainer.optimizer.step()
        trainer.optimizer.zero_grad()

    return step


def measure(settings: PretrainSettings, fast: bool, steps: int, copies: int) -> tuple[float, float]:
    pairs = itertools.chain.from_iterable(read_pairs(settings) for _ in range(copies))
    with TemporaryFile() as file:
        store = Store(pairs, settings, file)
        trainer = Trainer(store)
        step: Callable[[np.ndarray], Any] = trainer.step if fast else plain_step(trainer)
        batches = np.split(store.train[: (WARM_UP + steps) * settings.batch_size], WARM_UP + steps)
        if fast:
            memory.reuse_freed_memory()
            batches = store.batches(store.train, 0)[: WARM_UP + steps]
        for number, rows in enumerate(batches):
            if number == WARM_UP:
                started = time.perf_counter()
            step(rows)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds = time.perf_counter() - started
        examples = store.read(np.concatenate(batches[WARM_UP:]))
    characters = sum(len(example.source or "") + len(example.target) for example in examples)
    return characters / seconds, common.peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--c", default="configs/dialog/pretrain_dialog.yaml")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--memory", action="store_true")
    given = parser.parse_args()
    settings = config.validate(PretrainSettings, config.read_file(given.c))
    if given.memory:
        small, large = (
            common.isolated(measure, settings, True, given.steps, n)[1] for n in (1, 10)
        )
        common.print_growth(small, large)
        return
    plain, ours = (
        common.isolated(measure, settings, fast, given.steps, 1)[0] for fast in (False, True)
    )
    print(f"Characters/s: plain {plain:,.0f}, ours {ours:,.0f}, {ours / plain:.1f}x (target 2x)")


if __name__ == "__main__":
    main()
