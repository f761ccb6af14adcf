"""The test score, taken once from the finished model, and `result.json`."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from scr_usb._version import __version__
from scr_usb.data.splits import PARTS, Splits
from scr_usb.inference import metrics
from scr_usb.output.spreadsheet import with_guard
from scr_usb.storage import run_folder
from scr_usb.storage.run_folder import RunFolder

_DESCRIBING = ("algorithm", "dataset", "protocol", "net", "strong_aug", "num_labels", "seed")


def summarise(
    folder: RunFolder,
    splits: Splits,
    identity: Mapping[str, Any],
    rewrites: Mapping[str, Sequence[str]],
    measured: Mapping[str, Any],
) -> dict[str, Any]:
    return {
        "format_version": run_folder.FORMAT_VERSION,
        **{key: identity[key] for key in _DESCRIBING},
        **measured,
        "classes": splits.classes,
        "labels": {
            "train": len(splits.labelled),
            "validation": len(splits.validation),
            "test": len(splits.test),
        },
        "unlabelled": len(splits.unlabelled),
        "rewrites": {
            "texts": len(rewrites),
            "kept": sum(map(len, rewrites.values())),
            "texts_without": sum(not found for found in rewrites.values()),
        },
        "data": {part: identity[f"{part}_rows"] for part in PARTS},
        "versions": {
            "python": platform.python_version(),
            "scr_usb": __version__,
            **{name: version(name) for name in ("semilearn", "torch", "transformers")},
        },
        "run_folder": str(folder.path),
    }


def score_test(
    folder: RunFolder, splits: Splits, predicted: Sequence[str], probabilities: Any = None
) -> dict[str, Any]:
    """Also writes the predictions."""
    table = pd.DataFrame(splits.test).assign(predicted_label=list(predicted))
    scores = metrics.scores(table.label, table.predicted_label)
    confusion = metrics.confusion(table.label, table.predicted_label, splits.classes)
    table = table.map(with_guard)
    if probabilities is not None:
        table[[f"p_{label}" for label in splits.classes]] = probabilities
    folder.manifest.write_text(folder.predictions, table.to_csv(index=False, lineterminator="\n"))
    return {"test": scores, "confusion": confusion}
