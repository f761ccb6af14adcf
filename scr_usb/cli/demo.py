"""`scr-usb demo`."""

from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import scr_usb
from scr_usb.cli.train import score_line

SETTINGS: dict[str, Any] = {
    "dataset": "sample",
    "strong_aug": "stored",
    "net": "sentence-transformers/all-MiniLM-L6-v2",
    "num_labels": 90,
    "num_validation": 90,
    # A small encoder's new head needs larger steps than BERT-base's to grow confident.
    "lr": 1e-4,
    "num_train_iter": 400,
    "num_eval_iter": 50,
}
NEW_TEXTS = [
    "The staff were lovely and the room was spotless.",
    "The parcel arrived late and the lid was cracked.",
    "The shop opens at nine on weekdays.",
]


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the runs in this folder")
    out = parser.parse_args(argv).out
    with nullcontext(out) if out else TemporaryDirectory() as save_dir:
        results = [
            scr_usb.train(algorithm=algorithm, save_dir=save_dir, **SETTINGS)
            for algorithm in ("supervised", "scr_ce")
        ]
        print("\nThe sample is model-written and model-labelled: its scores are no benchmark.")
        print(*map(score_line, results), sep="\n")
        _show_predictions(Path(results[-1]["run_folder"]) / "model")


def _show_predictions(model: Path) -> None:
    from transformers import pipeline

    print("\nSCR-CE's model in a plain transformers pipeline:")
    classify = pipeline("text-classification", str(model))
    for text, answer in zip(NEW_TEXTS, classify(NEW_TEXTS), strict=True):
        print(f"  {answer['label']:<8} {answer['score']:.2f}  {text}")
