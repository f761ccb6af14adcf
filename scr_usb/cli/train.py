"""`scr-usb train`."""

from argparse import ArgumentParser
from typing import Any

from pydantic import TypeAdapter

import scr_usb
from scr_usb.cli.options import add_settings, given_settings
from scr_usb.config import Config


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--c", "--config", "-c", metavar="FILE", help="a YAML config")
    parser.add_argument(
        "--overwrite",
        nargs="?",
        const=True,
        default=False,
        type=yes_or_no,
        help="discard the run that the run folder holds",
    )
    add_settings(parser, Config)
    parser.usage = "%(prog)s --c FILE [--overwrite] [--key value ...]"
    arguments, rest = parser.parse_known_args(argv)
    if not argv:
        parser.error("name a config, such as --c configs/usb/scr_ce_fsa_200.yaml")
    settings = given_settings(Config, arguments, rest)
    result = scr_usb.train(arguments.c, overwrite=arguments.overwrite, **settings)
    print(score_line(result))
    print(f"Model and results: {result['run_folder']}")


def yes_or_no(word: str) -> bool:
    return TypeAdapter(bool).validate_python(word)


def score_line(result: dict[str, Any]) -> str:
    test = result["test"]
    return (
        f"{result['algorithm']}: test accuracy {test['accuracy']:.2%}, "
        f"macro-F1 {test['macro_f1']:.2%} (step {result['best_step']} of {result['steps']})"
    )
