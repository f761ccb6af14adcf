"""From a sweep file to checked trials, each with its folder and data."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scr_usb.augment.lookup import Rewrites
from scr_usb.augment.views import WORD_VIEWS
from scr_usb.config import Config, normalise
from scr_usb.config.keys import ASK_FOR_REWRITES
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError, unknown
from scr_usb.methods import registry
from scr_usb.sweep.naming import TrialNames
from scr_usb.sweep.search import Rankings
from scr_usb.sweep.spec import Settings, Spec
from scr_usb.sweep.trial import Trial
from scr_usb.training import identity, views
from scr_usb.training.recipe import Recipe

Filters = Mapping[str, Collection[str]]
_OF_THE_DATA = (
    *("dataset", "data_dir", "protocol", "seed"),
    *("num_labels", "balanced", "num_validation", "num_classes"),
)


def groups(
    spec: Spec, out: Path, overrides: Settings, only: Filters, found: Rankings | None = None
) -> list[list[Trial]]:
    """Trials that are scheduled together: all of a grid, or a search's draws of a cell and seed.

    Given what the search `found`, it is the grid in which each cell has its winning draw.
    """
    shared, overrides = normalise(spec.settings), normalise(overrides)
    searching = bool(spec.search) and found is None
    draws = spec.search.draws() if spec.search else [{}]
    cells = list((spec.while_searching() if searching else spec).cells())
    row_names = [cell.pop("name", None) for cell in cells]
    given = {*shared, *overrides, *draws[0], *(key for cell in cells for key in cell)}
    if clash := {"save_dir", "save_name"} & given:
        raise ScrError(f"A sweep names its own run folders under --out. Leave out {min(clash)}.")
    if "seed" in shared:
        raise ScrError(
            "A sweep's seeds stand in its `seeds` list. Move seed there from `settings`."
        )
    keys_by_cell = [_keys(shared | cell | overrides) for cell in cells]
    known = set().union(*keys_by_cell)
    if strays := {*shared, *overrides, *draws[0], *only} - known:
        raise ScrError("\n".join(unknown("key", key, known) for key in sorted(strays)))

    # An LLM that is named for all cells serves those that rewrite, and makes no other do so.
    bare = {key: value for key, value in shared.items() if key not in ASK_FOR_REWRITES}
    some_rewrite = any(
        _rewrites(_within(k, bare) | c) for c, k in zip(cells, keys_by_cell, strict=True)
    )
    planner = _Planner(out, tested=not searching)
    planned: dict[str, dict[str, Trial]] = defaultdict(dict)
    considered: list[Settings] = []
    for cell, keys, name in zip(cells, keys_by_cell, row_names, strict=True):
        common, forced = _within(keys, shared), _within(keys, overrides)
        settings = common | cell | forced
        asked = _within(keys, bare if some_rewrite else shared) | cell
        asked |= {key: value for key, value in forced.items() if key not in ASK_FOR_REWRITES}
        if _rewrites(settings) and not _rewrites(asked):
            settings["strong_aug"] = "none"
        considered.append(settings)
        if not _matches(settings, only):
            planner.note_used(keys - overrides.keys())
            continue
        place = repr({key: value for key, value in cell.items() if key != "seed"})
        own = draws if found is None else [draw.settings for draw in found.get(place, [])[:1]]
        for_draws = (settings | _within(keys, draw) | forced for draw in own)
        trials = [planner.trial(each, place, name and str(name)) for each in for_draws]
        planned[trials[0].name if searching else ""] |= {trial.name: trial for trial in trials}
    if not planned:
        raise ScrError("No trial matches --only. Write values as the sweep file has them.")
    for key, value in ((key, value) for key, values in only.items() for value in values):
        if not any(_matches(settings, {key: [value]}) for settings in considered):
            raise ScrError(f"No trial matches --only {key}={value}. Correct it, or leave it out.")
    if found is None:  # A key that only losing draws used is no mistake.
        planner.refuse_ignored(given, overrides)
    return [list(group.values()) for group in planned.values()]


@dataclass
class _Planner:
    out: Path
    tested: bool
    _splits: dict[tuple[Any, ...], Splits] = field(default_factory=dict)
    _used: set[str] = field(default_factory=set)
    _ignored_by: dict[str, Recipe] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._names = TrialNames(self.out)

    def trial(self, settings: Settings, cell: str, row_name: str | None) -> Trial:
        recipe = registry.resolve(_with_absolute_paths(settings))
        if recipe.config.gpu:
            raise ScrError(
                "Ray gives each trial its GPU, so leave out gpu. CUDA_VISIBLE_DEVICES chooses "
                "among the cards, and --gpus 0 uses none."
            )
        splits = self._load(recipe)
        recipe = recipe.for_data(splits)
        self._used |= settings.keys() - recipe.unused.keys()
        self._ignored_by |= dict.fromkeys(recipe.ignored, recipe)
        asked = identity.asked(recipe, splits)
        places = {"save_dir": self.out.resolve(), "save_name": self._names.of(recipe, self.tested)}
        recipe = replace(recipe, config=recipe.config.model_copy(update=places))
        return Trial(recipe.settings(), splits, asked, recipe, cell, row_name)

    def note_used(self, keys: Collection[str]) -> None:
        """Of a cell that --only leaves out."""
        self._used |= set(keys)

    def refuse_ignored(self, given: Collection[str], overrides: Settings) -> None:
        """A key goes to the trials that it has an effect on, and there must be one."""
        for key in sorted(self._ignored_by.keys() - self._used):
            recipe = self._ignored_by[key]
            if key in overrides or (key in given and not recipe.is_reshaped_by(overrides)):
                raise ScrError(f"In every trial, {recipe.why_ignored(key)}")

    def _load(self, recipe: Recipe) -> Splits:
        key = (recipe.method.uses_every_label, *(getattr(recipe.config, k) for k in _OF_THE_DATA))
        if key not in self._splits:
            splits = recipe.load_splits()
            # A search cannot be swayed by labels that never reach it.
            self._splits[key] = splits if self.tested else replace(splits, test=[])
        return self._splits[key]


def _keys(settings: Settings) -> set[str]:
    return {*Config.flat_fields(), *registry.method_of(settings).Settings.model_fields}


def _within(keys: Collection[str], settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if key in keys}


def _rewrites(settings: Settings) -> bool:
    """Whether the method's strong view is made of rewrites, rather than of word-level changes."""
    recipe = registry.resolve(settings)
    view = recipe.config.strong_aug or recipe.method.default_strong_view(recipe.config)
    return views.takes_strong_view(recipe.method) and view not in WORD_VIEWS


def _matches(settings: Settings, only: Filters) -> bool:
    """Values are compared as the config reads them, so 2e-5 is 0.00002."""
    own = registry.resolve(settings).config.flat()

    def is_own(key: str, value: str) -> bool:
        try:
            return registry.resolve(settings | normalise({key: value})).config.flat() == own
        except ScrError:
            return False

    return all(
        key in own and any(str(own[key]).lower() == v.lower() or is_own(key, v) for v in values)
        for key, values in only.items()
    )


def _with_absolute_paths(settings: Settings) -> Settings:
    """A trial runs in another working folder."""
    recipe = registry.resolve(settings)
    config = recipe.config
    paths = {key: value for key, value in config.flat("python").items() if isinstance(value, Path)}
    paths |= {key: path for key, path in identity.named_files(recipe).items() if key in settings}
    paths |= {"net": Path(config.net)} if Path(config.net).is_dir() else {}
    imports = [str(Path(n).resolve()) if n.endswith(".py") else n for n in config.imports]
    return (
        settings | {key: str(path.resolve()) for key, path in paths.items()} | {"imports": imports}
    )


def with_rewrites(trials: Sequence[Trial]) -> Iterator[Trial]:
    """Each model is loaded once, for the texts of all the trials that it serves."""
    wanted: dict[Any, dict[str, None]] = defaultdict(dict)
    for trial in trials:
        wanted[_source(trial.recipe.config)] |= dict.fromkeys(trial.texts_to_rewrite())
    found: dict[Any, Rewrites] = {}
    for trial in trials:
        if (source := _source(config := trial.recipe.config)) not in found:
            found[source] = views.rewrites_of(list(wanted[source]), config, trial.splits)
        yield replace(trial, rewrites={t: found[source][t] for t in trial.texts_to_rewrite()})


def _source(config: Config) -> tuple[Any, ...]:
    return (config.strong_aug, config.rewrites, config.dataset, config.data_dir, config.rewriting)
