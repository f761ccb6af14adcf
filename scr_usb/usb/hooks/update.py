"""The backward pass and the optimiser's step."""

from typing import Any

from semilearn.core.hooks import Hook


class UpdateHook(Hook):
    def after_train_step(self, algorithm: Any) -> None:
        algorithm.weights.update(
            algorithm.out_dict["loss"], algorithm.optimizer, algorithm.clip_grad
        )
        algorithm.scheduler.step()
