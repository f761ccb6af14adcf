"""Runs a sweep's trials that have not ended: its search if it has one, and then its grid."""

from collections.abc import Sequence

from scr_usb.errors import ScrError
from scr_usb.output import progress
from scr_usb.sweep import cluster, plan
from scr_usb.sweep.options import Options
from scr_usb.sweep.search import Rankings, rank, write_winner
from scr_usb.sweep.spec import Search, Settings, Spec
from scr_usb.sweep.trial import Trial


def sweep(spec: Spec, overrides: Settings, only: plan.Filters, options: Options) -> list[Trial]:
    """The trials that have test scores. A search without `seeds` ends with none."""
    groups, found = plan.groups(spec, options.out, overrides, only), None
    if spec.search:
        found = _run(groups, spec.search, options)
        if "seeds" not in spec.model_fields_set:
            return []
        groups = plan.groups(spec, options.out, overrides, only, found)
    [trials] = groups
    try:
        _run(groups, None, options)
    finally:
        for trial in (trial for trial in trials if trial.folder.result.exists()):
            draws = found[trial.cell] if found else []
            trial.folder.write_row(trial.row_name, [draw.record() for draw in draws])
    return trials


def _run(groups: Sequence[Sequence[Trial]], search: Search | None, options: Options) -> Rankings:
    options.out.mkdir(parents=True, exist_ok=True)
    trials = [trial for group in groups for trial in group]
    waiting = [trial for trial in trials if not trial.is_over()]
    progress.say(f"{len(trials)} trials, of which {len(trials) - len(waiting)} have ended.")
    failures = _train(groups, waiting, search, options) if waiting else []
    for trial in trials:
        if trial.is_over():
            # Again, in case a kill came between a trial's result and its tidying.
            trial.tidy(keep_model=True)
    found = rank(trials, search) if search else {}
    for winner, *_ in found.values():
        write_winner(winner)
    if failures:
        advice = "Each folder has a train.log. The same command tries these again."
        raise ScrError(
            "\n".join([f"{len(failures)} of {len(trials)} trials failed:", *failures, advice])
        )
    return found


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
