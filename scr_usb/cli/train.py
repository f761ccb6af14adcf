"""`scr-usb train`."""

from argparse import ArgumentParser, Namespace
from typing import Any

import scr_usb
from scr_usb.cli.arguments import yes_or_no
from scr_usb.cli.options import add_settings
from scr_usb.config import Config
from scr_usb.errors import ScrError
from scr_usb.output import progress

KEYS = Config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--c", "--config", "-c", metavar="FILE", help="a YAML config")
    parser.add_argument(
        "--overwrite",
        nargs="?",
        const=True,
        default=False,
        type=yes_or_no,
        help="discard the run that the run folder holds",
    )
    add_settings(parser, KEYS)
    parser.usage = "%(prog)s --c FILE [--overwrite] [--key value ...]"


def run(given: Namespace) -> None:
    if not (given.c or given.settings):
        raise ScrError("Name a config, such as --c configs/usb/scr_ce_fsa_200.yaml")
    result = scr_usb.train(given.c, overwrite=given.overwrite, **given.settings)
    progress.show(score_line(result))
    progress.show(f"Model and results: {result['run_folder']}")


def score_line(result: dict[str, Any]) -> str:
    test = result["test"]
    return (
        f"{result['algorithm']}: test accuracy {test['accuracy']:.2%}, "
        f"macro-F1 {test['macro_f1']:.2%} (step {result['best_step']} of {result['steps']})"
    )
