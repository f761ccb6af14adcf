"""The net computes in bf16, while fp32 masters take the updates, which bf16 would round away."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn


class Weights:
    """A model's masters and their moving average. It stands in for USB's `EMA`."""

    def __init__(
        self, model: nn.Module, body: Iterable[nn.Parameter], dtype: torch.dtype, ema_m: float
    ) -> None:
        self.working = dict(model.named_parameters())
        self.masters = {name: weight.detach() for name, weight in self.working.items()}
        for weight in body:
            weight.data = weight.data.to(dtype)
        self.ema_m = ema_m
        self.average = {name: w.clone() for name, w in self.masters.items()} if ema_m else {}
        self._set_aside: dict[str, Tensor] = {}
        # Kept between steps: allocating a vocabulary-sized gradient costs more than the update.
        self._dense: dict[str, Tensor] = {}

    @property
    def evaluated(self) -> dict[str, Tensor]:
        """The fp32 weights that validation scores."""
        return self.average or self.masters

    def pass_gradients(self) -> None:
        for name, weight in self.working.items():
            gradient, weight.grad = weight.grad, None
            if gradient is not None and gradient.is_sparse:
                if name not in self._dense:
                    self._dense[name] = torch.empty_like(self.masters[name])
                gradient = self._dense[name].zero_().add_(gradient.float())
            self.masters[name].grad = None if gradient is None else gradient.float()

    def finish_update(self) -> None:
        for name, master in self.masters.items():
            master.grad = None
            if self.average:
                self.average[name].lerp_(master, 1 - self.ema_m)
        self._refresh()

    def apply_shadow(self) -> None:
        for name, average in self.average.items():
            weight = self.working[name]
            self._set_aside[name], weight.data = weight.data, average.to(weight.dtype)

    def restore(self) -> None:
        while self._set_aside:
            name, data = self._set_aside.popitem()
            self.working[name].data = data

    def state_dict(self) -> dict[str, dict[str, Tensor]]:
        return {"masters": self.masters, "average": self.average}

    def load_state_dict(self, state: Mapping[str, Mapping[str, Tensor]]) -> None:
        for kind, weights in self.state_dict().items():
            for name, weight in weights.items():
                weight.copy_(state[kind][name])
        self._refresh()

    def _refresh(self) -> None:
        for weight, master in zip(self.working.values(), self.masters.values(), strict=True):
            if weight.dtype != master.dtype:
                weight.data.copy_(master)
