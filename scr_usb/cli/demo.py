"""`scr-usb demo`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import scr_usb
from scr_usb.cli.train import score_line
from scr_usb.output import progress

SETTINGS: dict[str, Any] = {
    "dataset": "sample",
    "net": "sentence-transformers/all-MiniLM-L6-v2",
    "num_labels": 90,
    "num_validation": 90,
    "preset": "tuned",
    "num_train_iter": 200,
    "num_eval_iter": 50,
}
METHODS: list[dict[str, Any]] = [
    {"algorithm": "supervised"},
    {"algorithm": "scr_ce", "strong_aug": "stored"},
    {
        "algorithm": "scr_plus",
        "second_opinion": "google/flan-t5-small",  # A fifth of the default's size.
        "lr": 1e-4,  # Its own is for BERT-base, and too low for a small encoder's new head.
        "num_train_iter": 120,  # Each reads twice as many unlabelled texts as SCR's.
    },
]
NEW_TEXTS = [
    "The staff were lovely and the room was spotless.",
    "The parcel arrived late and the lid was cracked.",
    "The shop opens at nine on weekdays.",
]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the runs in this folder")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the split and net [0]")


def run(given: Namespace) -> None:
    with nullcontext(given.out) if given.out else TemporaryDirectory() as save_dir:
        shared: dict[str, Any] = SETTINGS | {"save_dir": save_dir, "seed": given.seed}
        results = [scr_usb.train(**shared | method) for method in METHODS]
        progress.show(
            "\nThe sample is model-written and model-labelled: its scores are no benchmark."
        )
        progress.show("\n".join(map(score_line, results)))
        _show_predictions(Path(results[-1]["run_folder"]) / "model")


def _show_predictions(model: Path) -> None:
    from transformers import pipeline

    progress.show("\nSCR+'s model in a plain transformers pipeline:")
    classify = pipeline("text-classification", str(model), model_kwargs={"use_kernels": False})
    for text, answer in zip(NEW_TEXTS, classify(NEW_TEXTS), strict=True):
        progress.show(f"  {answer['label']:<8} {answer['score']:.2f}  {text}")
