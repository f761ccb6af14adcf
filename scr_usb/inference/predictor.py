"""A saved model, ready to label texts as fast as this machine can."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from scr_usb.compute import memory
from scr_usb.compute.device import Device
from scr_usb.inference import bag_of_words
from scr_usb.nets import committee
from scr_usb.nets.batches import BatchSize, in_batches, predict_logits
from scr_usb.nets.tokens import Tokens
from scr_usb.storage.run_folder import model_folder

_BATCH_SIZE = 128
_TO_SAVE_MEMORY = "pass --gpu -1 to use the CPU"


class Predictor:
    def __init__(self, folder: Path, exact: bool = False, gpu: int | None = None) -> None:
        """`exact` keeps to fp32, where bf16 would be several times as fast."""
        memory.reuse_freed_memory()
        self.device = Device.choose(gpu, "fp32" if exact else "auto")
        folder = model_folder(folder)
        self._linear = bag_of_words.BagOfWords.load(folder) if bag_of_words.is_in(folder) else None
        if self._linear:
            self.classes = self._linear.classes
            return
        self.net = committee.load(folder)
        self.classes = self.net.classes
        for weight in self.net.body_parameters():
            weight.data = weight.data.to(self.device.dtype)
        with self.device.in_use(_TO_SAVE_MEMORY):
            self.net.to(self.device.place)
        # A forward pass keeps its layout and features on the net, and uses every core anyway.
        self._one_at_a_time = Lock()

    def logits(self, texts: Sequence[str]) -> Tensor:
        if not texts:
            return torch.empty(0, len(self.classes))
        if self._linear:
            return torch.tensor(self._linear.logits(texts))
        with self._one_at_a_time, self.device.in_use(_TO_SAVE_MEMORY):
            return predict_logits(self.net, texts, BatchSize.on(self.device, _BATCH_SIZE))

    def logits_and_features(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        def both(batch: Tokens) -> Tensor:
            output = self.net(batch)
            return torch.cat([output["logits"], output["feat"]], dim=1)

        with self._one_at_a_time, self.device.in_use(_TO_SAVE_MEMORY):
            size = BatchSize.on(self.device, _BATCH_SIZE)
            found = in_batches(both, self.net.tokenize, texts, size)
        return found[:, : len(self.classes)], found[:, len(self.classes) :]

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.logits(texts).double().softmax(dim=-1).numpy()

    def count_truncated(self, texts: Sequence[str]) -> int:
        return 0 if self._linear else self.net.tokenize.count_truncated(texts)
