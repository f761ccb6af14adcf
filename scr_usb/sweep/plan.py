"""From a sweep file to checked trials, each with its folder and data."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scr_usb import experiment
from scr_usb.config import Config, normalise
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.data import splits as data
from scr_usb.errors import ScrError, unknown
from scr_usb.experiment import identity, views
from scr_usb.sweep.spec import Settings, Spec
from scr_usb.sweep.trial import Trial
from scr_usb.usb import registry

Filters = Mapping[str, Collection[str]]


def groups(spec: Spec, out: Path, overrides: Settings, only: Filters) -> list[list[Trial]]:
    """Trials that are scheduled together: all of a grid, or the draws of one cell of a search."""
    shared, overrides = normalise(spec.settings), normalise(overrides)
    draws = list(spec.search.draws()) if spec.search else [{}]
    if clash := {"save_dir", "save_name"} & {*shared, *overrides, *spec.grid}:
        raise ScrError(f"A sweep names its own run folders under --out. Leave out {min(clash)}.")
    cells = [(cell, _keys(shared | cell | overrides)) for cell in spec.cells()]
    known = {key for _, keys in cells for key in keys}
    if strays := {*shared, *overrides, *draws[0], *only} - known:
        raise ScrError("\n".join(unknown("key", key, known) for key in sorted(strays)))

    planned: dict[str, dict[str, Trial]] = defaultdict(dict)
    for cell, keys in cells:
        common, forced = _within(keys, shared), _within(keys, overrides)
        if not _matches(registry.resolve(common | cell | forced), only):
            continue
        trials = [
            _trial(common | cell | _within(keys, draw) | forced, out, tested=not spec.search)
            for draw in draws
        ]
        planned[trials[0].name if spec.search else ""] |= {trial.name: trial for trial in trials}
    if not planned:
        raise ScrError("No trial matches --only. Write values as the sweep file has them.")
    return [list(group.values()) for group in planned.values()]


def _keys(settings: Settings) -> set[str]:
    name = settings.get("algorithm", Config.model_fields["algorithm"].default)
    return {*Config.model_fields, *registry.own_keys(name)}


def _within(keys: Collection[str], settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if key in keys}


def _matches(config: Config, only: Filters) -> bool:
    return all(
        str(getattr(config, key, "")).lower() in map(str.lower, values)
        for key, values in only.items()
    )


def _trial(settings: Settings, out: Path, tested: bool) -> Trial:
    config = registry.resolve(settings)
    splits = data.load(config)
    if not tested:
        # A search cannot be swayed by labels that never reach it.
        splits = replace(splits, test=[])
    config = experiment.completed(config, splits)
    # Named by its settings, so that sweeps into one folder share their common trials.
    changed = config.model_dump(mode="json", exclude_defaults=True, exclude=identity.MAY_CHANGE)
    source = [str(path.resolve()) for path in (config.rewrites, config.prompt) if path]
    code = identity.digest([sorted(changed.items()), source, tested])[:6]
    paths = {key: value.resolve() for key, value in config if isinstance(value, Path)}
    if Path(config.net).is_dir():
        paths["net"] = Path(config.net).resolve()
    places = paths | {"save_dir": out.resolve(), "save_name": f"{config.save_name}_{code}"}
    config = registry.resolve(dict(config) | {key: str(value) for key, value in places.items()})
    return Trial(config.model_dump(mode="json"), splits, identity.asked(config, splits))


def with_rewrites(trials: Sequence[Trial]) -> Iterator[Trial]:
    """Each model is loaded once, for the texts of all the trials that it serves."""
    configs = [registry.resolve(trial.settings) for trial in trials]
    texts = [views.texts_to_rewrite(c, t.splits) for c, t in zip(configs, trials, strict=True)]
    wanted: dict[Any, dict[str, None]] = defaultdict(dict)
    for config, own in zip(configs, texts, strict=True):
        wanted[_source(config)] |= dict.fromkeys(own)
    found: dict[Any, views.Rewrites] = {}
    for trial, config, own in zip(trials, configs, texts, strict=True):
        if (source := _source(config)) not in found:
            found[source] = views.rewrites_of(list(wanted[source]), config, trial.splits)
        yield replace(trial, rewrites={text: found[source][text] for text in own})


def _source(config: Config) -> tuple[Any, ...]:
    keys = ("strong_aug", "rewrites", "dataset", "data_dir", *RewriteSettings.model_fields)
    return tuple(getattr(config, key) for key in keys)
