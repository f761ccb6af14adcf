"""The test score, taken once from the exported model, and `result.json`."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd
import torch

from scr_usb import __version__, files, metrics, run_folder
from scr_usb.data.splits import PARTS
from scr_usb.inference.predict import predict_logits
from scr_usb.nets.classifier import TextClassifier
from scr_usb.spreadsheet import as_text
from scr_usb.usb.runtime import Job, Outcome

_DESCRIBING = ("algorithm", "dataset", "protocol", "net", "strong_aug", "num_labels", "seed")


def summarise(
    job: Job, outcome: Outcome, identity: Mapping[str, Any], rewrites: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    splits = job.splits
    return {
        "format_version": run_folder.FORMAT_VERSION,
        **{key: identity[key] for key in _DESCRIBING},
        "test": _test(job),
        "validation": outcome.validation,
        "best_step": outcome.best_step,
        "steps": outcome.steps,
        "seconds_per_step": outcome.step_seconds / outcome.steps,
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
        "hardware": {
            "device": job.device.type,
            "precision": identity["precision"],
            "threads": torch.get_num_threads(),
        },
        "versions": {
            "python": platform.python_version(),
            "scr_usb": __version__,
            **{name: version(name) for name in ("semilearn", "torch", "transformers")},
        },
        "run_folder": str(job.folder.path),
    }


def _test(job: Job) -> dict[str, float]:
    """In fp32 from `model/`, so the score is that of the model that users deploy."""
    net = TextClassifier.load(job.folder.model).to(job.device)
    table = pd.DataFrame(job.splits.test)
    logits = predict_logits(net, net.tokenize, list(table.text), job.config.eval_batch_size)
    table["predicted_label"] = [job.splits.classes[number] for number in logits.argmax(dim=-1)]
    scores = metrics.scores(table.label, table.predicted_label)
    table["text"] = table.text.map(as_text)
    table[[f"p_{label}" for label in job.splits.classes]] = logits.softmax(dim=-1).numpy()
    files.write_text(job.folder.predictions, table.to_csv(index=False, lineterminator="\n"))
    return scores
