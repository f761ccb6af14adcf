"""AdamW on the part of a vocabulary that training has met."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_MOMENTS = ("exp_avg", "exp_avg_sq")


class UsedRows:
    """Steps a packed copy of the rows of an embedding table that have ever had a gradient.

    The other rows have no moments, so AdamW only shrinks them, which `write_back` does in one go.
    Until then the table's master and the optimiser's state for it are out of date.
    """

    def __init__(self, weight: nn.Parameter, master: Tensor, optimizer: torch.optim.AdamW) -> None:
        self.weight, self.master, self.optimizer = weight, master, optimizer
        # Values, two moments and the gradient. Rows that are never filled take no memory.
        self._packed = torch.empty(4, *master.shape)
        self._rows = torch.empty(0, dtype=torch.long)

    def step(self, gradient: Tensor) -> None:
        """`gradient` is sparse, coalesced and in fp32."""
        if not len(self._rows):
            self._pack()
        tokens = gradient.indices()[0]
        self._append(tokens[self._place[tokens] < 0])
        values, mean, square, dense = self._packed[:, : len(self._rows)]
        dense[self._place[tokens]] = gradient.values()
        # Looked up each time, because loading a checkpoint replaces the optimiser's groups.
        group = next(
            group
            for group in self.optimizer.param_groups
            if any(other is self.master for other in group["params"])
        )
        adamw(
            params=[values],
            grads=[dense],
            exp_avgs=[mean],
            exp_avg_sqs=[square],
            max_exp_avg_sqs=[],
            state_steps=[self._state["step"]],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            **{key: group[key] for key in ("lr", "weight_decay", "eps", "amsgrad", "maximize")},
            fused=True,
        )
        dense[self._place[tokens]] = 0
        self._shrinkage *= 1 - group["lr"] * group["weight_decay"]
        self.weight.data[self._rows] = values.to(self.weight.dtype)

    def write_back(self) -> None:
        if not len(self._rows):
            return
        self.master.mul_(self._shrinkage)
        tables = (self.master, *(self._state[name] for name in _MOMENTS))
        for table, packed in zip(tables, self._packed[:3], strict=True):
            table[self._rows] = packed[: len(self._rows)]
        self.weight.data.copy_(self.master)
        # The next step packs afresh, just as a resumed run does.
        self._rows = self._rows[:0]

    def _pack(self) -> None:
        self._state = self.optimizer.state[self.master]
        if not self._state:
            self._state["step"] = torch.zeros(())
            self._state |= {name: torch.zeros_like(self.master) for name in _MOMENTS}
        self._shrinkage = 1.0
        self._place = torch.full((len(self.master),), -1)
        self._append(self._state["exp_avg_sq"].amax(dim=1).nonzero().flatten())

    def _append(self, tokens: Tensor) -> None:
        start, end = len(self._rows), len(self._rows) + len(tokens)
        values, mean, square, dense = self._packed[:, start:end]
        values.copy_(self.master[tokens] * self._shrinkage)
        mean[:], square[:] = (self._state[name][tokens] for name in _MOMENTS)
        dense.zero_()
        self._place[tokens] = torch.arange(start, end)
        self._rows = torch.cat([self._rows, tokens])
