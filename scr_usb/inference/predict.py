"""Logits for many texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_TOKENS_A_BATCH = 4096


@torch.no_grad()
def predict_logits(net: Any, texts: Sequence[str], batch_size: int) -> Tensor:
    """On the CPU, in the order of `texts`. Batches hold texts of like length."""
    rows = net.tokenize.encode_all(texts)
    order = np.argsort([len(row) for row in rows], kind="stable")
    batches = _batches([rows[place] for place in order], batch_size)
    logits = torch.cat([net(net.tokenize.pad(batch))["logits"] for batch in batches])
    return logits.cpu()[order.argsort()]


def _batches(by_length: list[np.ndarray], batch_size: int) -> Iterator[list[np.ndarray]]:
    start = 0
    for end, row in enumerate(by_length, start=1):
        size = end - start
        if size == batch_size or size * len(row) >= _TOKENS_A_BATCH or end == len(by_length):
            yield by_length[start:end]
            start = end
