"""Attention over a prompt prefix that is stored once for the whole batch.

Registered with transformers' `AttentionInterface`, so the model's own code does everything else.
Tokens of all rows travel through the model as one flat sequence, without padding.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from transformers import AttentionInterface

from scr_usb.compute.device import sent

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


class RowCache:
    """Each row's own keys and values, [layers, rows, heads, tokens, size], in borrowed memory.

    transformers' caches would copy the prefix into every row and allocate gigabytes for each
    batch. Keys lie channel by channel, as `Decode` reads them.
    """

    def __init__(self, memory: Tensor, shape: Sequence[int]) -> None:
        keys, values = memory[: 2 * math.prod(shape)].chunk(2)
        self.keys = keys.view(*shape[:-2], shape[-1], shape[-2]).mT
        self.values = values.view(*shape)


class ReadTexts:
    """The second phase: read each text once, and cache it in the `rows` of all its samples."""

    def __init__(
        self,
        prefix: list[KeysValues],
        cache: RowCache,
        lengths: Tensor,
        rows: slice,
        text_of_row: Tensor,
    ) -> None:
        self.prefix, self.cache, self.rows = prefix, cache, rows
        columns = torch.arange(int(lengths.max()))
        real = (columns < lengths[:, None]).flatten().nonzero()[:, 0]
        future = (columns > columns[:, None])[:, None]
        # Padding repeats other tokens. It follows the real ones, so the causal mask hides it.
        padded = ((lengths.cumsum(0) - lengths)[:, None] + columns) % lengths.sum()
        self.text_of_row, self.real, self.future, self.padded = (
            sent(index, cache.keys.device) for index in (text_of_row, real, future, padded)
        )

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        query, key, value = (states[:, self.padded] for states in (query, key, value))
        for stored, new in ((self.cache.keys, key), (self.cache.values, value)):
            stored[layer, self.rows, :, : new.shape[2]] = new.transpose(0, 1)[self.text_of_row]
        scores = (query.flatten(2, 3) @ key.mT).unflatten(2, query.shape[2:4])
        return _with_prefix(
            query,
            self.prefix[layer],
            scores.masked_fill_(self.future, -torch.inf),
            lambda weights: (weights.flatten(2, 3) @ value).view(query.shape),
        ).flatten(1, 2)[:, self.real]


class Decode:
    """The third phase: one new token for each of `rows`, at its place in `columns`.

    With one query a row, both products are weighted sums of cache lines. `embedding_bag` does
    those in place at memory speed, several times as fast as a CPU's attention kernel, and skips
    finished rows without moving the others.
    """

    def __init__(
        self,
        prefix: list[KeysValues],
        cache: RowCache,
        rows: Tensor,
        columns: Tensor,
        queries_a_head: int,
    ) -> None:
        place = cache.keys.device
        used = torch.arange(int(columns.max()) + 1, dtype=torch.int32, device=place)
        rows, columns = sent(rows, place), sent(columns, place)
        self.prefix, self.cache, self.rows, self.columns = prefix, cache, rows, columns
        _, heads, capacity, size = cache.values[0].shape
        self.unwritten = (used > columns[:, None])[:, None]
        slots = (rows * heads + torch.arange(heads, device=place)[:, None]).int()
        slots = slots.flatten().repeat_interleave(queries_a_head)[:, None]
        self.key_lines = slots * size + torch.arange(size, dtype=torch.int32, device=place)
        self.value_lines = slots * capacity + used

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        keys, values = self.cache.keys[layer], self.cache.values[layer]
        keys[self.rows, :, self.columns] = key.transpose(0, 1)
        values[self.rows, :, self.columns] = value.transpose(0, 1)
        scores = _sum_lines(keys.mT, self.key_lines, query)[..., : self.value_lines.shape[1]]
        return _with_prefix(
            query,
            self.prefix[layer],
            scores.masked_fill(self.unwritten, -torch.inf),
            lambda weights: _sum_lines(values, self.value_lines, weights),
        )


def _sum_lines(table: Tensor, lines: Tensor, weights: Tensor) -> Tensor:
    sums = embedding_bag(
        lines, table.flatten(0, -2), mode="sum", per_sample_weights=weights.reshape(lines.shape)
    )
    return sums.view(*weights.shape[:-1], -1)
