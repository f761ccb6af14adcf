"""`--key value` for any config key."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel

from scr_usb.errors import ScrError


def add_settings(parser: ArgumentParser, model: type[BaseModel]) -> None:
    """List the keys of `model` in `--help`."""
    lines = ["settings, each as --key value:"]
    for key, field in model.model_fields.items():
        default = "" if field.default_factory or field.default is None else f" [{field.default}]"
        lines.append(f"  --{key}{default}\n      {field.description}")
    parser.epilog, parser.formatter_class = "\n".join(lines), RawDescriptionHelpFormatter


def parse_settings(arguments: Sequence[str]) -> dict[str, str]:
    """Read `--key value` and `--key=value`. A bare `--key` is true."""
    settings = {}
    for before, word in pairwise(["", *arguments]):
        if word.startswith("--"):
            key, equals, value = word[2:].partition("=")
            settings[key] = value if equals else "true"
        elif before.startswith("--") and "=" not in before:
            settings[before[2:]] = word
        else:
            raise ScrError(f"Unexpected argument '{word}'. Write settings as --key value.")
    return settings
