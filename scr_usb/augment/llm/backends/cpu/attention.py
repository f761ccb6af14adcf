"""Attention over a prompt prefix that is stored once for the whole batch.

Registered with transformers' `AttentionInterface`, so the model's own code does everything else.
Tokens of all rows travel through the model as one flat sequence, without padding.
"""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from transformers import AttentionInterface
from transformers.cache_utils import StaticLayer

NAME = "scr_usb_shared_prefix"
KeysValues = tuple[Tensor, Tensor]
"""Each [key heads, tokens, head size]."""


class Phase(Protocol):
    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """`query` and the result are [key heads, tokens, queries a key head, head size]."""


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    scaling: float,
    phase: Phase,
    **_: Any,
) -> tuple[Tensor, None]:
    grouped = (query[0] * scaling).unflatten(0, (key.shape[1], -1)).transpose(1, 2)
    output = phase.attend(module.layer_idx, grouped, key[0], value[0])  # type: ignore[arg-type]
    return output.transpose(0, 1).flatten(1, 2)[None], None


AttentionInterface.register(NAME, _attention)


def _with_prefix(
    query: Tensor, prefix: KeysValues, scores: Tensor, weigh: Callable[[Tensor], Tensor]
) -> Tensor:
    """One softmax over the prefix and the row's own `scores`; `weigh` sums its own values."""
    keys, values = prefix
    shared = query.flatten(1, -2) @ keys.mT
    weights = torch.cat([shared, scores.flatten(1, -2)], dim=-1).softmax(dim=-1)
    on_prefix, on_own = weights.split([keys.shape[1], scores.shape[-1]], dim=-1)
    return (on_prefix @ values).view(query.shape) + weigh(on_own.reshape(scores.shape))


class ReadPrefix:
    """The first phase: keep the keys and values of what every prompt starts with."""

    def __init__(self) -> None:
        self.layers: list[KeysValues] = []

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self.layers.append((key.contiguous(), value.contiguous()))
        return nn.functional.scaled_dot_product_attention(
            query.transpose(1, 2), key[:, None], value[:, None], is_causal=True, scale=1.0
        ).transpose(1, 2)


class RowCache(StaticLayer):
    """A static cache whose keys lie channel by channel, as `Decode` reads them."""

    keys: Tensor

    def lazy_initialization(self, key_states: Tensor, value_states: Tensor) -> None:
        super().lazy_initialization(key_states, value_states)
        self.keys = self.keys.view(self.keys.mT.shape).mT


class ReadTexts:
    """The second phase: read each text once, and cache it for each of its samples."""

    def __init__(
        self, prefix: list[KeysValues], cache: list[RowCache], lengths: Tensor, text_of_row: Tensor
    ) -> None:
        self.prefix, self.cache, self.text_of_row = prefix, cache, text_of_row
        columns = torch.arange(int(lengths.max()))
        self.real = columns < lengths[:, None]
        self.future = (columns > columns[:, None])[:, None]
        # Padding repeats other tokens. It follows the real ones, so the causal mask hides it.
        self.padded = ((lengths.cumsum(0) - lengths)[:, None] + columns) % lengths.sum()

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        query, key, value = (states[:, self.padded] for states in (query, key, value))
        self.cache[layer].update(
            *(states.transpose(0, 1).index_select(0, self.text_of_row) for states in (key, value))
        )
        scores = (query.flatten(2, 3) @ key.mT).unflatten(2, query.shape[2:4])
        return _with_prefix(
            query,
            self.prefix[layer],
            scores.masked_fill_(self.future, -torch.inf),
            lambda weights: (weights.flatten(2, 3) @ value).view(query.shape),
        )[:, self.real]


class Decode:
    """The third phase: one new token for each of `rows`, at its place in `columns`.

    With one query a row, both products are weighted sums of cache lines. `embedding_bag` does
    those in place at memory speed, several times as fast as a CPU's attention kernel, and skips
    finished rows without moving the others.
    """

    def __init__(
        self,
        prefix: list[KeysValues],
        cache: list[RowCache],
        rows: Tensor,
        columns: Tensor,
        queries_a_head: int,
    ) -> None:
        self.prefix, self.cache, self.rows, self.columns = prefix, cache, rows, columns
        _, heads, capacity, size = cache[0].values.shape
        used = torch.arange(int(columns.max()) + 1, dtype=torch.int32)
        self.unwritten = (used > columns[:, None])[:, None]
        slots = (rows * heads + torch.arange(heads)[:, None]).int()
        slots = slots.flatten().repeat_interleave(queries_a_head)[:, None]
        self.key_lines = slots * size + torch.arange(size, dtype=torch.int32)
        self.value_lines = slots * capacity + used

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        cache = self.cache[layer]
        cache.keys[self.rows, :, self.columns] = key.transpose(0, 1)
        cache.values[self.rows, :, self.columns] = value.transpose(0, 1)
        scores = _sum_lines(cache.keys.mT, self.key_lines, query)[..., : self.value_lines.shape[1]]
        return _with_prefix(
            query,
            self.prefix[layer],
            scores.masked_fill(self.unwritten, -torch.inf),
            lambda weights: _sum_lines(cache.values, self.value_lines, weights),
        )


def _sum_lines(table: Tensor, lines: Tensor, weights: Tensor) -> Tensor:
    sums = embedding_bag(
        lines, table.flatten(0, -2), mode="sum", per_sample_weights=weights.reshape(lines.shape)
    )
    return sums.view(*weights.shape[:-1], -1)
