"""What a search found: each cell's draws, ranked by their mean validation score over seeds."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from scr_usb.output import progress
from scr_usb.storage.ownership import Manifest
from scr_usb.sweep.spec import Search, Settings
from scr_usb.sweep.trial import Trial


class Draw(NamedTuple):
    settings: Settings
    """The drawn keys that have an effect in its cell."""
    trials: list[Trial]
    """One for each seed of the search."""

    @property
    def metric(self) -> str:
        return self.trials[0].settings["select_by"]

    @property
    def score(self) -> float:
        """A trial that ASHA stopped counts with its best evaluation."""
        return fmean(
            trial.folder.read_result()["validation"][self.metric]
            if trial.folder.result.exists()
            else max(point[f"eval/{self.metric}"] for point in trial.evaluations())
            for trial in self.trials
        )

    def record(self) -> dict[str, Any]:
        return {
            "settings": self.settings,
            "metric": self.metric,
            "score": self.score,
            "seeds": len(self.trials),
            "stopped": sum(trial.folder.stopped.exists() for trial in self.trials),
        }


Rankings = dict[str, list[Draw]]
"""By cell, with the winner first."""


def rank(trials: Iterable[Trial], search: Search) -> Rankings:
    """Without the draws that failed on some seed, whose means would not be comparable."""
    cells: dict[str, dict[str, Draw]] = defaultdict(dict)
    for trial in trials:
        drawn = {key: trial.settings[key] for key in search.space if key in trial.settings}
        cells[trial.cell].setdefault(repr(drawn), Draw(drawn, [])).trials.append(trial)
    return {
        cell: sorted(ended, key=lambda draw: -draw.score)
        for cell, draws in cells.items()
        if (ended := [draw for draw in draws.values() if all(map(Trial.is_over, draw.trials))])
    }


def write_winner(winner: Draw) -> None:
    """As a config, for `scr-usb train`."""
    first = winner.trials[0]
    manifest = Manifest(first.folder.path.parent)
    path = manifest.free_name(manifest.folder / f"best_{first.name}.yaml")
    settings = {k: v for k, v in first.settings.items() if k not in ("save_dir", "save_name")}
    manifest.write_text(path, yaml.safe_dump(settings, allow_unicode=True))
    drawn = ", ".join(f"{key} {value}" for key, value in winner.settings.items())
    score = f"validation {winner.metric} {winner.score:.2%}{drawn and f' with {drawn}'}"
    progress.show(f"{first.row_name or settings['algorithm']}: {score}\n  {path}")
