"""A saved model, ready to label texts as fast as this machine can."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from scr_usb.compute import memory
from scr_usb.compute.device import Device
from scr_usb.inference.predict import predict_logits
from scr_usb.nets import committee
from scr_usb.storage.run_folder import model_folder

_BATCH_SIZE = 128


class Predictor:
    def __init__(self, folder: Path, exact: bool = False) -> None:
        """`exact` keeps to fp32, where bf16 would be several times as fast."""
        memory.reuse_freed_memory()
        device = Device.choose(precision="fp32" if exact else "auto")
        self.net = committee.load(model_folder(folder)).to(device.place)
        self.classes = self.net.classes
        for weight in self.net.body_parameters():
            weight.data = weight.data.to(device.dtype)
        # A forward pass keeps its layout and features on the net, and uses every core anyway.
        self._one_at_a_time = Lock()

    def logits(self, texts: Sequence[str]) -> Tensor:
        if not texts:
            return torch.empty(0, len(self.classes))
        with self._one_at_a_time:
            return predict_logits(self.net, texts, _BATCH_SIZE)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.logits(texts).double().softmax(dim=-1).numpy()
