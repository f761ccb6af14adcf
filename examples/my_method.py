"""A researcher's own algorithm and view. `imports: examples/my_method.py` brings them in.

scr-usb sweep examples/my_sweep.yaml --out runs
"""

from random import Random
from typing import Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

import scr_usb


@scr_usb.register_view("drop_words")
def drop_words(text: str, rng: Random) -> str:
    return " ".join(word for word in text.split() if rng.random() > 0.2) or text


@scr_usb.register_algorithm("margin_match")
class MarginMatch(scr_usb.Algorithm):
    """FixMatch, but a pseudo-label counts when it is far enough ahead of the runner-up."""

    class Settings(scr_usb.Keys):
        margin: float = Field(0.8, ge=0, le=1)
        """The least gap between the two likeliest classes."""

    strong_aug = "drop_words"

    def train_step(self, x_lb: Any, y_lb: Tensor, x_ulb_w: Any, x_ulb_s: Any) -> tuple[dict, dict]:
        with torch.no_grad():
            chances, classes = self.model(x_ulb_w)["logits"].softmax(dim=-1).topk(2)
        counts = chances[:, 0] - chances[:, 1] >= self.settings.margin
        sup_loss = cross_entropy(self.model(x_lb)["logits"], y_lb)
        by_row = cross_entropy(self.model(x_ulb_s)["logits"], classes[:, 0], reduction="none")
        loss = sup_loss + self.lambda_u * (by_row * counts).mean()
        logged = self.process_log_dict(sup_loss=sup_loss.detach(), util_ratio=counts.float().mean())
        return self.process_out_dict(loss=loss), logged
