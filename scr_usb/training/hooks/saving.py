"""The resume checkpoint and the best weights, written after each evaluation."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from scr_usb.compute import memory
from scr_usb.storage import checkpoint
from scr_usb.training import attributes
from scr_usb.training.host import Hook

if TYPE_CHECKING:
    from scr_usb.training.runtime import TextRuntime


class SavingHook(Hook):
    """USB's `get_save_dict` lacks the random state and `load_model` needs CUDA, so neither is used.

    The state of an algorithm and of its hooks is what `attributes` finds in them.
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
        "algorithm": attributes.plain_state(algorithm, skip=algorithm.host_attributes)
        | {"it": algorithm.it + 1, "num_train_iter": algorithm.num_train_iter},
        "hooks": {
            name: attributes.plain_state(hook) for name, hook in algorithm.hooks_dict.items()
        },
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
        attributes.restore(owner, saved, algorithm.device)
    torch.set_rng_state(state["random"]["torch"])
    np.random.set_state(tuple(state["random"]["numpy"]))
    if algorithm.device.type == "cuda" and state["random"]["cuda"] is not None:
        torch.cuda.set_rng_state(state["random"]["cuda"], algorithm.device)


def _parts(algorithm: "TextRuntime") -> dict[str, Any]:
    """With any net or optimiser that an algorithm keeps outside its `model`."""
    ours = {name: getattr(algorithm, name) for name in ("weights", "optimizer", "scheduler")}
    taken = {*map(id, ours.values()), *map(id, algorithm.model.modules())}
    further = attributes.stateful_parts(algorithm)
    return ours | {f"own_{name}": part for name, part in further if id(part) not in taken}
