"""The backward pass and the optimiser's step."""

from typing import Any

from semilearn.core.hooks import Hook
from torch.nn.utils import clip_grad_norm_


class UpdateHook(Hook):
    def after_train_step(self, algorithm: Any) -> None:
        algorithm.out_dict["loss"].backward()
        algorithm.weights.pass_gradients()
        if algorithm.clip_grad:
            clip_grad_norm_(algorithm.weights.masters.values(), algorithm.clip_grad)
        algorithm.optimizer.step()
        algorithm.scheduler.step()
        algorithm.weights.finish_update()
