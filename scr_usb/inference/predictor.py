"""A saved model, ready to label texts as fast as this machine can."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from scr_usb.compute import hardware, memory
from scr_usb.inference.predict import predict_logits
from scr_usb.nets import committee
from scr_usb.storage.run_folder import model_folder

_BATCH_SIZE = 128


class Predictor:
    def __init__(self, folder: Path, exact: bool = False) -> None:
        """`exact` keeps to fp32, where bf16 would be several times as fast."""
        memory.reuse_freed_memory()
        device = hardware.default_device()
        self.net = committee.load(model_folder(folder)).to(device)
        self.classes = self.net.classes
        for weight in [] if exact else self.net.body_parameters():
            weight.data = weight.data.to(hardware.fast_dtype(device))

    def logits(self, texts: Sequence[str]) -> Tensor:
        if not texts:
            return torch.empty(0, len(self.classes))
        return predict_logits(self.net, texts, _BATCH_SIZE)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.logits(texts).double().softmax(dim=-1).numpy()
