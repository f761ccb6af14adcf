"""The pretraining loop, which keeps the weights with the lowest validation cost."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
import torch

from scr_usb.compute.device import Device
from scr_usb.dialog.models import EncoderDecoder, MoodClassifier
from scr_usb.dialog.store import Store
from scr_usb.errors import ScrError
from scr_usb.nets import char_lstm
from scr_usb.nets.tokens import Tokenizer
from scr_usb.output import progress
from scr_usb.storage import checkpoint
from scr_usb.storage.run_folder import RunFolder

_OPTIMIZERS: dict[str, Any] = {
    "Adadelta": partial(torch.optim.Adadelta, **char_lstm.ADADELTA),
    "AdamW": partial(torch.optim.AdamW, weight_decay=0.05, fused=True),
}
_WARM_UP = 0.02
"""As a share of the steps."""


class Trainer:
    def __init__(self, store: Store) -> None:
        self.store, settings = store, store.settings
        self.device = Device.choose(settings.gpu, settings.precision)
        if self.device.precision == "fp16":  # This loop scales no loss.
            self.device = Device(self.device.place, "fp32")
        torch.manual_seed(settings.seed)
        longest = settings.max_length + 1
        tokenize = Tokenizer(char_lstm.tokenizer_for(store.characters, settings.lstm, longest))
        config = char_lstm.CharLstmConfig.of(settings.lstm, pooling=settings.pooling)
        kind = MoodClassifier if settings.objective == "emoticon" else EncoderDecoder
        self.model: Any = kind(config, tokenize).to(self.device.place)
        self.optimizer = _OPTIMIZERS[settings.optim](self.model.parameters(), settings.lr)
        self.points: list[dict[str, float]] = []

    @property
    def best(self) -> dict[str, Any]:
        return min(self.points, key=lambda point: point["eval/loss"])

    def _loss(self, rows: np.ndarray) -> tuple[torch.Tensor, int]:
        with self.device.autocast():
            return self.model(self.store.read(rows))

    def step(self, rows: np.ndarray) -> tuple[torch.Tensor, int]:
        loss, count = self._loss(rows)
        # By example. By character, gradients fall below Adadelta's epsilon and learning crawls.
        (loss / len(rows)).backward()
        if limit := self.store.settings.clip_grad:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach(), count

    @torch.no_grad()
    def validation_cost(self) -> float:
        self.model.eval()
        losses = [self._loss(rows) for rows in self.store.batches(self.store.validation, 0)]
        self.model.train()
        return _mean(losses)

    def run(self, folder: RunFolder) -> None:
        settings = self.store.settings
        an_epoch = -(-len(self.store.train) // settings.batch_size)
        total = min(settings.epochs * an_epoch, settings.max_steps or 2**62)
        between = max(1, an_epoch // settings.evaluations_an_epoch)
        done = self._resume(folder)
        batches: list[np.ndarray] = []
        losses, started = [], time.perf_counter()
        with progress.bar("Pretraining", total, done) as advance:
            for step in range(done, total):
                epoch, place = divmod(step, an_epoch)
                if not place or not batches:
                    batches = self.store.batches(self.store.train, epoch)
                if settings.optim == "AdamW":
                    self.optimizer.param_groups[0]["lr"] = settings.lr * _rate((step + 0.5) / total)
                losses.append(self.step(batches[place]))
                advance(1)
                if (step + 1) % between == 0 or step + 1 == total:
                    point = {"step": step + 1, "train/loss": _mean(losses)}
                    point["seconds"] = time.perf_counter() - started
                    self._record(folder, point | {"eval/loss": self.validation_cost()})
                    losses, started = [], time.perf_counter()
        self.model.load_state_dict(checkpoint.load(folder.best_weights(self.best["step"])))

    def _record(self, folder: RunFolder, point: dict[str, Any]) -> None:
        if not np.isfinite(point["eval/loss"]):
            raise ScrError(f"Pretraining diverged by step {point['step']}. Lower --lr.")
        self.points.append(point)
        weights = {name: weight.clone() for name, weight in self.model.state_dict().items()}
        state = {
            "weights": weights,
            "optimizer": self.optimizer.state_dict(),
            "points": self.points,
        }
        new_best = weights if self.best is point else None
        checkpoint.save_progress(folder, state, self.best["step"], new_best)
        folder.write_curve(self.points)
        progress.say(
            f"step {point['step']}: loss {point['train/loss']:.3f}, "
            f"validation {point['eval/loss']:.3f}{' (best)' * (self.best is point)}"
        )

    def _resume(self, folder: RunFolder) -> int:
        if not folder.checkpoint.exists():
            return 0
        state = checkpoint.load(folder.checkpoint)
        self.model.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.points = state["points"]
        progress.say(f"Resuming after step {self.points[-1]['step']}.")
        return int(self.points[-1]["step"])


def _rate(share_done: float) -> float:
    return min(share_done / _WARM_UP, (1 + math.cos(math.pi * share_done)) / 2)


def _mean(losses: list[tuple[torch.Tensor, int]]) -> float:
    return float(sum(loss for loss, _ in losses)) / sum(count for _, count in losses)
