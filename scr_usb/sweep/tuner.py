"""Runs a group of trials on Ray Tune."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from scr_usb.sweep.spec import Search
from scr_usb.sweep.trial import Trial

Ended = Callable[[Trial, str | None], None]
"""Called with each trial as it ends, and its error if it failed."""


def run(
    trials: Sequence[Trial],
    search: Search | None,
    resources: Mapping[str, float],
    keep_models: bool,
    scratch: Path,
    ended: Ended,
) -> None:
    parcels = {trial.name: ray.put(trial) for trial in trials}
    # ASHA judges new trials against those that ended before a resume, so it hears those again.
    history = {trial.name: trial.evaluations() for trial in trials if trial.is_over()}
    threads, metric = int(resources["cpu"]), f"eval/{trials[0].settings['select_by']}"

    on_gpu = resources["gpu"] > 0

    def work(choice: dict[str, str]) -> None:
        heard: list[dict[str, float]] = []

        def report(message: dict[str, Any]) -> None:
            if metric in message:
                heard.append(message)
                best = max(point[metric] for point in heard)
                message = {"step": message["step"], "best": best, "evaluations": heard}
            tune.report(message)

        if choice["name"] in history:
            for point in history[choice["name"]]:
                report(point)
        else:
            ray.get(parcels[choice["name"]]).train(threads, keep_models, report, on_gpu)

    tune.Tuner(
        tune.with_resources(work, dict(resources)),
        param_space={"name": tune.grid_search(list(parcels))},
        tune_config=tune.TuneConfig(
            scheduler=_asha(search, trials) if search else None,
            reuse_actors=True,  # A new process would spend 8 seconds on imports.
        ),
        run_config=tune.RunConfig(
            storage_path=str(scratch / "tune"),
            verbose=0,
            callbacks=[_Collector([t for t in trials if t.name not in history], ended)],
        ),
    ).fit()


def _asha(search: Search, trials: Sequence[Trial]) -> ASHAScheduler | None:
    steps = max(trial.recipe.config.num_train_iter for trial in trials)
    grace = search.grace_evaluations * trials[0].recipe.config.num_eval_iter
    # No rung is at the last step, where stopping saves nothing and loses the trial's result.
    if grace >= steps:
        return None
    return ASHAScheduler(
        time_attr="step",
        metric="best",
        mode="max",
        max_t=steps - 1,
        grace_period=grace,
        reduction_factor=search.reduction_factor,
        stop_last_trials=False,
    )


class _Collector(tune.Callback):
    """Brings what the workers report into the driver's run folders."""

    def __init__(self, trials: Sequence[Trial], ended: Ended) -> None:
        self._open, self._ended = {trial.name: trial for trial in trials}, ended

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:  # type: ignore[override]
        if "files" in result:
            self._open[trial.config["name"]].receive(result["files"])
        if "files" in result or "error" in result:
            self._end(trial, result.get("error"))

    def on_trial_complete(self, trial: Any, **_: Any) -> None:  # type: ignore[override]
        if stopped := self._open.get(trial.config["name"]):
            stopped.mark_stopped(trial.last_result["evaluations"])
            self._end(trial, None)

    def on_trial_error(self, trial: Any, **_: Any) -> None:  # type: ignore[override]
        self._end(trial, "Its process died. If memory ran out, raise --cpus to run fewer at once.")

    def _end(self, trial: Any, error: str | None) -> None:
        if ours := self._open.pop(trial.config["name"], None):
            self._ended(ours, error)

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a resume that we never ask of it."""
        return {}
