"""A table for each corpus, protocol and number of labels, with a row for each method."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import stats

from scr_usb.errors import ScrError, unknown
from scr_usb.inference import metrics
from scr_usb.methods.registry import LABELLED_ONLY, METHODS
from scr_usb.report import paper
from scr_usb.report.names import method_names
from scr_usb.report.runs import Run

METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}


class Estimate(NamedTuple):
    """In per cent. `spread` is NaN for one seed."""

    mean: float
    spread: float = math.nan


@dataclass
class Row:
    method: str
    runs: list[Run]
    scores: dict[str, Estimate]
    """With the standard deviation over seeds."""
    gains: dict[str, Estimate] = field(default_factory=dict)
    """Over the baseline on the seeds that both have, with half of the 95% interval."""
    paired_p: dict[str, float] = field(default_factory=dict)
    welch_p: dict[str, float] = field(default_factory=dict)
    baseline: str = ""
    paired_seeds: int = 0
    printed: paper.Scores | None = None


@dataclass(frozen=True)
class Table:
    dataset: str
    protocol: str
    num_labels: int
    rows: list[Row]

    @property
    def runs(self) -> list[Run]:
        return [run for row in self.rows for run in row.runs]

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.num_labels:,} labels, protocol {self.protocol}"

    @property
    def slug(self) -> str:
        return re.sub(r"\W+", "-", f"{self.dataset}_{self.num_labels}_{self.protocol}")


def build(runs: Sequence[Run], baseline: str | None) -> list[Table]:
    regimes: dict[tuple[str, str, int], dict[str, list[Run]]]
    regimes = defaultdict(lambda: defaultdict(list))
    names = method_names(runs)
    if baseline and baseline not in names:
        raise ScrError(unknown("baseline", baseline, set(names)))
    for run, name in zip(runs, names, strict=True):
        regimes[run.regime][name].append(run)

    tables = []
    for key, methods in sorted(regimes.items()):
        rows = sorted((_row(*method) for method in methods.items()), key=_order)
        _check_same_data(rows)
        for row in rows:
            if (reference := _reference(row, rows, baseline)) and reference is not row:
                _compare(row, reference)
        tables.append(Table(*key, [_majority(rows[0].runs[0]), *rows]))
    return tables


def _order(row: Row) -> tuple[int, str]:
    algorithm = row.runs[0].algorithm
    return ([*METHODS].index(algorithm) if algorithm in METHODS else len(METHODS), row.method)


def _percent(runs: Sequence[Run], metric: str) -> np.ndarray:
    return 100 * np.array([run.result["test"][metric] for run in runs])


def _estimate(values: np.ndarray, factor: float = 1) -> Estimate:
    return Estimate(values.mean(), factor * values.std(ddof=1) if len(values) > 1 else math.nan)


def _row(method: str, runs: list[Run]) -> Row:
    by_seed: dict[int, Run] = {}
    for run in runs:
        if (first := by_seed.setdefault(run.seed, run)) is not run:
            raise ScrError(
                f"{first.folder.path} and {run.folder.path} are both {method} with seed "
                f"{run.seed}, and would count twice. Move one out of the folder."
            )
    scores = {metric: _estimate(_percent(runs, metric)) for metric in METRICS}
    return Row(method, runs, scores, printed=paper.printed(runs[0]))


def _check_same_data(rows: Sequence[Row]) -> None:
    seen: dict[object, Run] = {}
    for run in (run for row in rows for run in row.runs):
        parts = {"test": None, "validation": None}
        if run.algorithm != "fullysupervised":
            parts |= {"labelled": run.seed, "unlabelled": run.seed}  # type: ignore[dict-item]
        for part, scope in parts.items():
            first = seen.setdefault((part, scope), run)
            if first.result["data"][part] != run.result["data"][part]:
                raise ScrError(
                    f"{first.folder.path} and {run.folder.path} have different {part} rows, so "
                    "they cannot be averaged or compared. Report them from separate folders."
                )


def _reference(row: Row, rows: Sequence[Row], baseline: str | None) -> Row | None:
    """The named baseline, or else the most alike labelled-only row on the same net."""
    if baseline:
        return next((other for other in rows if other.method == baseline), None)
    own = row.runs[0].settings
    candidates = [
        other
        for other in rows
        if other.runs[0].algorithm == LABELLED_ONLY and other.runs[0].settings["net"] == own["net"]
    ]
    return max(
        candidates, key=lambda o: len(o.runs[0].settings.items() & own.items()), default=None
    )


def _compare(row: Row, reference: Row) -> None:
    theirs = {run.seed: run for run in reference.runs}
    ours = [run for run in row.runs if run.seed in theirs]
    row.baseline, row.paired_seeds = reference.method, len(ours)
    for metric in METRICS:
        if ours:
            gains = _percent(ours, metric) - _percent([theirs[run.seed] for run in ours], metric)
            factor = stats.t.ppf(0.975, max(1, len(ours) - 1)) / math.sqrt(len(ours))
            row.gains[metric] = _estimate(gains, factor)
            if np.ptp(gains) > 1e-9:  # Equal gains have no spread to test them against.
                row.paired_p[metric] = stats.ttest_1samp(gains, 0).pvalue
        if min(len(row.runs), len(reference.runs)) > 1:
            samples = (_percent(each.runs, metric) for each in (row, reference))
            row.welch_p[metric] = stats.ttest_ind(*samples, equal_var=False).pvalue


def _majority(run: Run) -> Row:
    counts = np.sum(run.confusion(), axis=1)
    truth = np.repeat(np.arange(len(counts)), counts)
    scores = metrics.scores(truth, np.full_like(truth, counts.argmax()))
    return Row("Majority class", [], {name: Estimate(100 * scores[name]) for name in METRICS})
