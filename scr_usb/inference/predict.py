"""Logits for many texts."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from scr_usb.nets.committee import Net
from scr_usb.nets.tokens import Tokenizer, Tokens

_TOKENS_A_BATCH = 4096


def predict_logits(net: Net, texts: Sequence[str], batch_size: int) -> Tensor:
    return in_batches(lambda batch: net(batch)["logits"], net.tokenize, texts, batch_size)


@torch.no_grad()
def in_batches(
    compute: Callable[[Tokens], Tensor], tokenize: Tokenizer, texts: Sequence[str], batch_size: int
) -> Tensor:
    """A row for each text, on the CPU and in their order. Batches hold texts of like length."""
    rows = tokenize.encode_all(texts)
    order = np.argsort([len(row) for row in rows], kind="stable")
    batches = _batches([rows[place] for place in order], batch_size)
    return torch.cat([compute(tokenize.pad(batch)) for batch in batches]).cpu()[order.argsort()]


def _batches(by_length: list[np.ndarray], batch_size: int) -> Iterator[list[np.ndarray]]:
    start = 0
    for end, row in enumerate(by_length, start=1):
        size = end - start
        if size == batch_size or size * len(row) >= _TOKENS_A_BATCH or end == len(by_length):
            yield by_length[start:end]
            start = end
