"""Many texts through a net, in batches of like length."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from scr_usb.compute.device import Device
from scr_usb.nets.tokens import Tokenizer, Tokens

if TYPE_CHECKING:  # The models' code takes seconds to import, and cached teachers need none of it.
    from scr_usb.nets.committee import Net

_TOKENS_A_BATCH, _MOST_ON_A_GPU = 4096, 65_536
_BYTES_A_TOKEN = 2**18
"""Ample for a large encoder's activations and hidden states, without gradients."""


class BatchSize(NamedTuple):
    """A batch ends at either limit."""

    texts: int
    tokens: int = _TOKENS_A_BATCH

    @classmethod
    def on(cls, device: Device, texts_on_a_cpu: int) -> BatchSize:
        if device.is_cpu:
            return cls(texts_on_a_cpu)
        tokens = max(1, min(_MOST_ON_A_GPU, device.spare_bytes() // _BYTES_A_TOKEN))
        return cls(tokens, tokens)


def predict_logits(net: Net, texts: Sequence[str], batch_size: BatchSize | int) -> Tensor:
    size = BatchSize(batch_size) if isinstance(batch_size, int) else batch_size
    return in_batches(lambda batch: net(batch)["logits"], net.tokenize, texts, size)


@torch.no_grad()
def in_batches(
    compute: Callable[[Tokens], Tensor], tokenize: Tokenizer, texts: Sequence[str], size: BatchSize
) -> Tensor:
    """A row for each text, on the CPU and in their order. Batches hold texts of like length."""
    rows = tokenize.encode_all(texts)
    order = np.argsort([len(row) for row in rows], kind="stable")
    batches = _batches([rows[place] for place in order], size)
    found = torch.cat([compute(tokenize.pad(batch)) for batch in batches]).cpu()
    return found[torch.from_numpy(order.argsort())]


def _batches(by_length: list[np.ndarray], limit: BatchSize) -> Iterator[list[np.ndarray]]:
    start = 0
    for end, row in enumerate(by_length, start=1):
        size = end - start
        if size == limit.texts or size * len(row) >= limit.tokens or end == len(by_length):
            yield by_length[start:end]
            start = end
