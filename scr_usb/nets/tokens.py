"""Texts as USB's nets take them: right-padded `input_ids` with an `attention_mask`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from scr_usb.nets import hub

Tokens = dict[str, Tensor]
_TEXTS_A_CALL = 256


class Tokenizer:
    """Tokenises a text once, however often training draws it."""

    def __init__(self, pretrained: Any, second_text: str | None = None) -> None:
        self.second_text = second_text
        self.pretrained, self.longest = pretrained, min(pretrained.model_max_length, 2**30)
        self.encode = lru_cache(maxsize=2**17)(self._encode)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        return self.pad([self.encode(text) for text in texts])

    def pad(self, rows: Sequence[np.ndarray]) -> Tokens:
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(real.shape, self.pretrained.pad_token_id, dtype=np.int64)
        ids[real] = np.concatenate(rows)
        return {"input_ids": torch.from_numpy(ids), "attention_mask": torch.tensor(real).long()}

    def _encode(self, text: str) -> np.ndarray:
        return self.encode_all([text])[0]

    def encode_all(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For texts that are seen once, so nothing is remembered."""
        return [np.array(ids, dtype=np.int32) for ids in self._ids(texts, self.longest)]

    def count_truncated(self, texts: Sequence[str]) -> int:
        # No tokenizer makes more tokens than there are bytes, besides a few special ones.
        suspects = [text for text in texts if len(text.encode()) + 8 > self.longest]
        return sum(len(ids) > self.longest for ids in self._ids(suspects, self.longest + 1))

    def save(self, folder: Path) -> None:
        # tokenizer.json keeps the truncation of the last call, for those who read it directly.
        self.encode_all([""])
        hub.save(self.pretrained, folder)

    def _ids(self, texts: Sequence[str], longest: int) -> Iterator[list[int]]:
        for start in range(0, len(texts), _TEXTS_A_CALL):
            part = list(texts[start : start + _TEXTS_A_CALL])
            pairs = [self.second_text] * len(part) if self.second_text else None
            yield from self.pretrained(part, pairs, truncation=True, max_length=longest)[
                "input_ids"
            ]


def take(batch: Tokens, rows: Tensor | slice) -> Tokens:
    return {key: value[rows] for key, value in batch.items()}


def join(*batches: Tokens) -> Tokens:
    """One batch, for one forward pass."""
    width = max(batch["input_ids"].shape[1] for batch in batches)
    return {
        key: torch.cat([pad(batch[key], (0, width - batch[key].shape[1])) for batch in batches])
        for key in batches[0]
    }
