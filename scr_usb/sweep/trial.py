"""One run of a sweep, as it travels to a worker and back."""

import json
import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scr_usb.compute import memory
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError, first_line
from scr_usb.storage import files
from scr_usb.storage.run_folder import RunFolder

if TYPE_CHECKING:
    # A worker sets its number of threads before it imports torch.
    from scr_usb.training.recipe import Recipe

Report = Callable[[dict[str, Any]], None]


@dataclass(frozen=True)
class Trial:
    settings: dict[str, Any]
    splits: Splits
    identity: dict[str, Any]
    recipe: Recipe
    """On the driver alone. A worker makes its own from `settings`, after their `imports`."""
    cell: str
    """The same for all the seeds and draws of one cell of the grid."""
    row_name: str | None
    rewrites: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"recipe": None}

    @property
    def name(self) -> str:
        return self.settings["save_name"]

    @property
    def folder(self) -> RunFolder:
        return RunFolder(Path(self.settings["save_dir"]) / self.name, "Choose another --out")

    def is_over(self) -> bool:
        """Whether its folder holds a result, or the mark of a search that stopped it."""
        if not (self.folder.result.exists() or self.folder.stopped.exists()):
            return False
        if self.folder.identity.exists() and (changes := self.folder.changes(self._content())):
            heading = f"{self.folder.path} holds a finished trial that differs from this one:"
            raise ScrError("\n".join([heading, *changes, "Choose another --out, or remove it."]))
        return True

    def texts_to_rewrite(self) -> list[str]:
        from scr_usb.training import views

        return views.texts_to_rewrite(self.recipe.method, self.recipe.config, self.splits)

    def _content(self) -> dict[str, Any]:
        """The identity, with the rewrites if they are at hand without any model."""
        from scr_usb.augment.lookup import known_rewrites
        from scr_usb.training.identity import fingerprint

        config = self.recipe.config
        if config.strong_aug != "stored" and "prompt_hash" in self.folder.read_identity():
            return self.identity
        rewrites = known_rewrites(self.texts_to_rewrite(), config, self.splits)
        # An empty cache says nothing, unless a prompt of the user's may have changed.
        at_hand = any(rewrites.values()) or config.rewriting.prompt
        return self.identity | ({"rewrites": fingerprint([*rewrites.items()])} if at_hand else {})

    def evaluations(self) -> list[dict[str, float]]:
        if self.folder.stopped.exists():
            return json.loads(self.folder.stopped.read_bytes())
        return [point for point in self.folder.read_curve() if "eval/loss" in point]

    def mark_stopped(self, evaluations: list[dict[str, float]]) -> None:
        files.write_text(self.folder.stopped, json.dumps(evaluations))
        self.tidy(keep_model=False)

    def train(self, threads: int, keep_model: bool, report: Report, on_gpu: bool = True) -> None:
        """On the worker. It reports each evaluation, and at last either `error` or `files`."""
        try:
            self.folder.path.mkdir(parents=True, exist_ok=True)
            with (
                self.folder.log.open("a", buffering=1, encoding="utf-8") as log,
                redirect_stderr(log),
            ):
                try:
                    self._train(threads, report, on_gpu)
                except Exception:
                    traceback.print_exc()
                    raise
        except Exception as error:
            known = isinstance(error, ScrError)
            report(
                {"error": str(error) if known else f"{type(error).__name__}: {first_line(error)}"}
            )
            return
        self.tidy(keep_model)
        report(
            {"files": [path.read_text("utf-8") if path.exists() else "" for path in self._small()]}
        )

    def _train(self, threads: int, report: Report, on_gpu: bool) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        memory.collect_old_objects_rarely()
        import torch

        from scr_usb.compute.device import CPU
        from scr_usb.methods import registry
        from scr_usb.training import experiment

        def watch(point: dict[str, float]) -> None:
            if "eval/loss" in point:
                report(point)

        for earlier in self.evaluations():
            report(earlier)
        torch.set_num_threads(threads)
        memory.return_freed_memory()  # That of this worker's last trial.
        # A worker that the driver cannot see may have finished just before the sweep was killed.
        if not self.folder.result.exists():
            # Ray hides no GPU from a task that asked for none.
            settings = self.settings | ({} if on_gpu else {"gpu": CPU})
            recipe = registry.resolve(settings).for_data(self.splits)
            experiment.run(recipe, self.splits, rewrites=self.rewrites, watch=watch)

    def tidy(self, keep_model: bool) -> None:
        files.remove(self.folder.checkpoint)
        self.folder.drop_best_weights()
        if not keep_model:
            self.folder.manifest.remove(self.folder.model)

    def receive(self, contents: Sequence[str]) -> None:
        """On the driver, whose disk the worker may not share."""
        if not self.folder.result.exists():
            for path, content in zip(self._small(), contents, strict=True):
                if content:
                    is_state = path in (self.folder.identity, self.folder.curve)
                    (files.write_text if is_state else self.folder.manifest.write_text)(
                        path, content
                    )

    def _small(self) -> list[Path]:
        folder = self.folder
        return [folder.identity, folder.config, folder.curve, folder.predictions, folder.result]
