"""Texts as USB's nets take them: right-padded `input_ids` with an `attention_mask`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

Tokens = dict[str, Tensor]


class Tokenizer:
    """Tokenises a text once, however often training draws it."""

    def __init__(self, pretrained: Any) -> None:
        self.pretrained = pretrained
        self.encode = lru_cache(maxsize=2**17)(self._encode)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        rows = [self.encode(text) for text in texts]
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(real.shape, self.pretrained.pad_token_id, dtype=np.int64)
        ids[real] = np.concatenate(rows)
        return {"input_ids": torch.from_numpy(ids), "attention_mask": torch.tensor(real).long()}

    def _encode(self, text: str) -> np.ndarray:
        return np.array(self.pretrained(text, truncation=True)["input_ids"], dtype=np.int32)


def take(batch: Tokens, rows: Tensor | slice) -> Tokens:
    return {key: value[rows] for key, value in batch.items()}


def join(*batches: Tokens) -> Tokens:
    """One batch, for one forward pass."""
    width = max(batch["input_ids"].shape[1] for batch in batches)
    return {
        key: torch.cat([pad(batch[key], (0, width - batch[key].shape[1])) for batch in batches])
        for key in batches[0]
    }
