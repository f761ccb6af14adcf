"""The state of an object that does not say what its state is, as USB's algorithms do not."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_SEQUENCES = (list, tuple, set, deque)
_NUMBERS = (Tensor, np.ndarray, np.number, np.bool_, int, float)
_STATEFUL = (nn.Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)


def stateful_parts(owner: Any) -> Iterator[tuple[str, Any]]:
    """Its nets, optimisers and schedules by name, with those in its lists and dicts."""
    for name, value in vars(owner).items():
        inside: Any = enumerate(value) if isinstance(value, list | tuple) else ()
        inside = value.items() if isinstance(value, dict) else inside
        for place, part in [(name, value), *((f"{name}.{key}", part) for key, part in inside)]:
            if isinstance(part, _STATEFUL) and part.state_dict():
                yield place, part


def plain_state(owner: Any, skip: Collection[str] = ()) -> dict[str, Any]:
    """Copies of its public numbers, arrays and tensors, and of its collections of such."""
    return {
        name: _copied(value)
        for name, value in vars(owner).items()
        if not name.startswith("_") and name not in skip
        if _is_plain(value) and not isinstance(value, str | None)
    }


def restore(owner: Any, state: Mapping[str, Any], device: torch.device) -> None:
    for name, saved in state.items():
        setattr(owner, name, _restored(getattr(owner, name, None), saved, device))


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if isinstance(value, _SEQUENCES):
        return all(map(_is_plain, value))
    return isinstance(value, (*_NUMBERS, str, type(None)))


def _copied(value: Any) -> Any:
    """safetensors refuses one tensor under two names, as FreeMatch has it."""
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, _SEQUENCES):
        return (tuple if isinstance(value, tuple) else list)(map(_copied, value))
    return value.clone() if isinstance(value, Tensor) else value


def _restored(current: Any, saved: Any, device: torch.device) -> Any:
    """Into `current` where it is more than its value: a weight, a `defaultdict`, a `deque`."""
    if isinstance(current, Tensor) and current.requires_grad and current.is_leaf:
        current.data.copy_(saved)
        return current
    if isinstance(saved, dict):
        into = current if isinstance(current, dict) else {}
        items = {key: _restored(into.get(key), item, device) for key, item in saved.items()}
        into.clear()
        into.update(items)
        return into
    if isinstance(saved, list | tuple):
        known = dict(enumerate(current)) if isinstance(current, list | tuple) else {}
        values = [_restored(known.get(at), item, device) for at, item in enumerate(saved)]
        if isinstance(current, deque):
            return deque(values, current.maxlen)
        return (set if isinstance(current, set) else type(saved))(values)
    return saved.to(device) if isinstance(saved, Tensor) else saved
