"""Where each real token of a batch lies: in one flat sequence, and in groups for attention."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from scr_usb.compute.device import sent

FLAT_GRAIN = 16


class Layout:
    """A filler text follows the real ones. Nothing reads its output, so its gradient is zero.

    It rounds the number of tokens, as the groups round their widths, because oneDNN compiles and
    keeps a kernel for each new shape.
    """

    def __init__(self, real: Tensor, heads: int, device: torch.device) -> None:
        self.filler = FLAT_GRAIN - int(real.sum()) % FLAT_GRAIN
        self._lengths = pad(real.sum(dim=1), (0, 1), value=self.filler)
        self._real, self._heads, self._device = real, heads, device
        self.longest = int(self._lengths.max())
        self.bounds = sent(pad(self._lengths.cumsum(0), (1, 0)).int(), device)
        """Where each text starts in the flat sequence, and where the filler ends."""
        self.starts = self.bounds[:-2]

    @cached_property
    def flat_at(self) -> Tensor:
        """The flat position of each place of the padded batch."""
        return sent(self._real.flatten().cumsum(0).view_as(self._real) - 1, self._device)

    @cached_property
    def groups(self) -> Groups:
        return Groups(self._lengths, self._heads, self._device)


class Groups:
    """Texts of like length, padded to one width."""

    def __init__(self, lengths: Tensor, heads: int, device: torch.device) -> None:
        starts, last = lengths.cumsum(0) - lengths, int(lengths.sum()) - 1
        grain = torch.where(lengths <= 64, 32, 64)
        widths = (lengths + grain - 1) // grain * grain
        masks, sources, in_use = [], [], []
        for width in widths.unique().tolist():
            rows, columns = widths == width, torch.arange(width)
            masks.append(columns < lengths[rows, None])
            tokens = torch.where(masks[-1], starts[rows, None] + columns, last)
            sources.append((tokens[:, None] * heads + torch.arange(heads)[:, None]).flatten())
            in_use.append(masks[-1][:, None].expand(-1, heads, -1).flatten())
        source, used = torch.cat(sources), torch.cat(in_use).nonzero().flatten()
        slots = torch.empty_like(used).index_put_((source[used],), used)
        self.heads, self._source, self._slots = heads, sent(source, device), sent(slots, device)
        self.masks = [sent(mask, device) for mask in masks]
        """For each group, [texts, width]: which places hold a token."""

    def split(self, flat: Tensor) -> list[Tensor]:
        """[1, heads, tokens, size] to a contiguous [texts, heads, width, size] for each group."""
        rows = _Regroup.apply(flat.transpose(1, 2).flatten(0, 2), self._source, self._slots)
        parts = rows.split([mask.numel() * self.heads for mask in self.masks])
        return [
            part.unflatten(0, (len(mask), self.heads, -1))
            for part, mask in zip(parts, self.masks, strict=True)
        ]

    def flatten(self, groups: list[Tensor]) -> Tensor:
        """Back to [1, tokens, heads, size]."""
        rows = torch.cat([group.flatten(0, 2) for group in groups])
        return _Regroup.apply(rows, self._slots, self._source).unflatten(0, (1, -1, self.heads))


class _Regroup(torch.autograd.Function):
    """Picks rows both ways, with no slow scatter: what is repeated or left out has no gradient."""

    @staticmethod
    def forward(context: Any, rows: Tensor, there: Tensor, back: Tensor) -> Tensor:
        context.back = back
        return rows.index_select(0, there)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.back), None, None
