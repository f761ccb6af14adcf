"""The resume checkpoint and the best weights, written after each evaluation."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from scr_usb.compute import memory
from scr_usb.storage import checkpoint
from scr_usb.training.host import Hook

if TYPE_CHECKING:
    from scr_usb.training.runtime import TextRuntime


class SavingHook(Hook):
    """USB's `get_save_dict` lacks the random state and `load_model` needs CUDA, so neither is used.

    USB's algorithms do not say what their state is, so every public number, list and tensor of an
    algorithm and of its hooks counts.
    """

    def before_run(self, algorithm: "TextRuntime") -> None:
        if algorithm.job.folder.checkpoint.exists():
            _restore(algorithm, checkpoint.load(algorithm.job.folder.checkpoint))

    def after_train_step(self, algorithm: "TextRuntime") -> None:
        if not algorithm.evaluation_due():
            return
        best_step = algorithm.selection.best_step
        new_best = algorithm.weights.evaluated if best_step == algorithm.it + 1 else None
        checkpoint.save_progress(algorithm.job.folder, _snapshot(algorithm), best_step, new_best)
        memory.return_freed_memory()


def _snapshot(algorithm: "TextRuntime") -> dict[str, Any]:
    kind, key, *position = np.random.get_state()
    cuda = algorithm.device.type == "cuda"
    return {
        **{name: part.state_dict() for name, part in _parts(algorithm).items()},
        "buffers": dict(algorithm.model.named_buffers()),
        "algorithm": _plain_state(algorithm, skip=algorithm.host_attributes)
        | {"it": algorithm.it + 1, "num_train_iter": algorithm.num_train_iter},
        "hooks": {name: _plain_state(hook) for name, hook in algorithm.hooks_dict.items()},
        "random": {
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(algorithm.device) if cuda else None,
            "numpy": [kind, np.asarray(key).tolist(), *position],
        },
    }


def _restore(algorithm: "TextRuntime", state: dict[str, Any]) -> None:
    for name, part in _parts(algorithm).items():
        if name in state:
            part.load_state_dict(state.pop(name))
    for name, buffer in algorithm.model.named_buffers():
        buffer.copy_(state["buffers"][name])
    owners = [(algorithm, state["algorithm"])]
    owners += [(algorithm.hooks_dict[name], saved) for name, saved in state["hooks"].items()]
    for owner, saved in owners:
        for name, value in saved.items():
            setattr(owner, name, value.to(algorithm.device) if torch.is_tensor(value) else value)
    torch.set_rng_state(state["random"]["torch"])
    np.random.set_state(tuple(state["random"]["numpy"]))
    if algorithm.device.type == "cuda" and state["random"]["cuda"] is not None:
        torch.cuda.set_rng_state(state["random"]["cuda"], algorithm.device)


def _parts(algorithm: "TextRuntime") -> dict[str, Any]:
    """With any net or optimiser that an algorithm keeps outside its `model`."""
    inside = set(algorithm.model.modules())
    further = {
        f"own_{name}": part
        for name, part in vars(algorithm).items()
        if isinstance(part, torch.optim.Optimizer)
        or (isinstance(part, torch.nn.Module) and part not in inside and part.state_dict())
        if part is not algorithm.optimizer
    }
    return {
        name: getattr(algorithm, name) for name in ("weights", "optimizer", "scheduler")
    } | further


def _plain_state(owner: Any, skip: Collection[str] = ()) -> dict[str, Any]:
    return {
        # Cloned, because FreeMatch keeps one tensor under two names and safetensors refuses that.
        name: value.clone() if torch.is_tensor(value) else value
        for name, value in vars(owner).items()
        if isinstance(value, torch.Tensor | int | float | list | dict)
        and not name.startswith("_")
        and name not in skip
    }
