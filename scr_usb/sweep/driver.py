"""Plans a sweep, generates its rewrites, and runs the trials that have not ended."""

from collections.abc import Sequence

import yaml

from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.storage.ownership import Manifest
from scr_usb.sweep import cluster, plan
from scr_usb.sweep.options import Options
from scr_usb.sweep.spec import Search
from scr_usb.sweep.trial import Trial


def run(groups: Sequence[Sequence[Trial]], search: Search | None, options: Options) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    trials = [trial for group in groups for trial in group]
    waiting = [trial for trial in trials if not trial.is_over()]
    progress.say(f"{len(trials)} trials, of which {len(trials) - len(waiting)} have ended.")
    failures = _train(groups, waiting, search, options) if waiting else []
    for trial in trials:
        if trial.is_over():
            # Again, in case a kill came between a trial's result and its tidying.
            trial.tidy(keep_model=True)
    if search:
        for group in groups:
            _write_best(group, search)
    if failures:
        advice = "Each folder has a train.log. The same command tries these again."
        raise ScrError(
            "\n".join([f"{len(failures)} of {len(trials)} trials failed:", *failures, advice])
        )


def _train(
    groups: Sequence[Sequence[Trial]],
    waiting: Sequence[Trial],
    search: Search | None,
    options: Options,
) -> list[str]:
    if options.address:
        cluster.check_address(options.address)
    ready = {trial.name: trial for trial in plan.with_rewrites(waiting)}
    failures = []
    with (
        cluster.connected(options.address) as scratch,
        progress.bar("Trials", len(ready)) as advance,
    ):
        from scr_usb.sweep import tuner

        def ended(trial: Trial, error: str | None) -> None:
            if error:
                failures.append(f"  {trial.name}: {error}")
            progress.say(f"{trial.name}: {f'failed. {error}' if error else _outcome(trial)}")
            advance(1)

        for group in groups:
            if new := [ready[trial.name] for trial in group if trial.name in ready]:
                heard_again = [trial for trial in group if search and trial.name not in ready]
                each = cluster.resources(len(new), options.cpus, options.gpus)
                tuner.run(heard_again + new, search, each, options.keep_models, scratch, ended)
    return failures


def _outcome(trial: Trial) -> str:
    if trial.folder.stopped.exists():
        return "stopped early"
    result = trial.folder.read_result()
    part = "test" if "test" in result else "validation"
    return (
        f"{part} accuracy {result[part]['accuracy']:.2%}, macro-F1 {result[part]['macro_f1']:.2%}"
    )


def _write_best(group: Sequence[Trial], search: Search) -> None:
    """As a config, from the trials that ran to their end."""
    metric = group[0].settings["select_by"]
    scored = [
        (trial.folder.read_result()["validation"][metric], trial)
        for trial in group
        if trial.folder.result.exists()
    ]
    if not scored:
        return
    score, best = max(scored, key=lambda pair: pair[0])
    manifest = Manifest(best.folder.path.parent)
    path = manifest.free_name(manifest.folder / f"best_{group[0].name}.yaml")
    settings = {k: v for k, v in best.settings.items() if k not in ("save_dir", "save_name")}
    manifest.write_text(path, yaml.safe_dump(settings, allow_unicode=True))
    drawn = ", ".join(f"{key} {settings[key]}" for key in search.space if key in settings)
    progress.show(
        f"{settings['algorithm']}: validation {metric} {score:.2%} with {drawn}\n  {path}"
    )
