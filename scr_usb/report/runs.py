"""The finished runs under a folder, and a name for the method of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from scr_usb import linear, metrics
from scr_usb.config import Config
from scr_usb.errors import ScrError
from scr_usb.run_folder import RunFolder

NAMES = {
    "supervised": "Labelled-only",
    "fullysupervised": "All labels",
    "jointmatch": "JointMatch",
    "ensemble": "Ensemble",
    "fixmatch": "FixMatch",
    "freematch": "FreeMatch",
    "scr_ee": "SCR-EE",
    "scr_ce": "SCR-CE",
    "scr_plus": "SCR+",
    "logreg": "LogReg",
    "linsvm": "LinSVM",
}
_NOT_OF_THE_METHOD = {
    *("format_version", "algorithm", "dataset", "protocol", "num_labels", "num_classes", "seed"),
    *("rewrites", "pretrain_hash", "num_log_iter", "eval_batch_size"),
}
_DEFAULTS = Config().model_dump(mode="json")


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    result: dict[str, Any]
    settings: dict[str, Any]
    """All that makes its method what it is."""

    @property
    def algorithm(self) -> str:
        return self.result["algorithm"]

    @property
    def seed(self) -> int:
        return self.result["seed"]

    def confusion(self) -> list[list[int]]:
        if "confusion" in self.result:
            return self.result["confusion"]
        # Release 0.1.0 kept it only as predictions.
        table = pd.read_csv(self.folder.predictions, dtype=str, keep_default_na=False)
        return metrics.confusion(table.label, table.predicted_label, self.result["classes"])


def load(root: Path) -> list[Run]:
    """A search's trials have no test score, and are left out."""
    folders = [RunFolder(path.parent) for path in sorted(root.rglob("result.json"))]
    found = [
        Run(folder, result, _method_settings(folder.read_identity()))
        for folder in folders
        if folder.identity.exists() and "test" in (result := folder.read_result())
    ]
    if not found:
        raise ScrError(f"{root} holds no finished run with a test score. Name a sweep's --out.")
    return found


def _method_settings(identity: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in identity.items()
        if key not in _NOT_OF_THE_METHOD and not key.endswith("_rows")
    }


def method_names(runs: Sequence[Run]) -> list[str]:
    """The algorithm's name, and each setting in which a run departs from the others."""

    def usual(key: str, algorithm: str) -> Any:
        # An algorithm's own keys and its strong view mean nothing to other algorithms.
        shared = key in _DEFAULTS and key != "strong_aug"
        peers = [run for run in runs if shared or run.algorithm == algorithm]
        counts = Counter(run.settings.get(key, _DEFAULTS.get(key)) for run in peers)
        if key in _DEFAULTS and _DEFAULTS[key] in counts:
            return _DEFAULTS[key]
        first, *others = counts.most_common(2)
        return first[0] if not others or first[1] > others[0][1] else object()

    pairs = {(key, run.algorithm) for run in runs for key in run.settings}
    usuals = {pair: usual(*pair) for pair in pairs}
    names = []
    for run in runs:
        departures = ", ".join(
            f"{key} {str(value).lower() if isinstance(value, bool) else value}"
            for key, value in sorted(run.settings.items())
            if value != usuals[key, run.algorithm] and value != linear.NET
        )
        name = NAMES.get(run.algorithm, run.algorithm)
        names.append(f"{name} ({departures})" if departures else name)
    return names
