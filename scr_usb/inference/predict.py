"""Logits for many texts."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from scr_usb.nets.tokens import Tokenizer


@torch.no_grad()
def predict_logits(
    net: Callable[..., Any], tokenize: Tokenizer, texts: Sequence[str], batch_size: int
) -> Tensor:
    """On the CPU, in the order of `texts`. Batches hold texts of like length."""
    order = torch.tensor([len(tokenize.encode(text)) for text in texts]).argsort(stable=True)
    batches = (tokenize([texts[i] for i in rows]) for rows in order.split(batch_size))
    return torch.cat([net(batch)["logits"] for batch in batches]).cpu()[order.argsort()]
