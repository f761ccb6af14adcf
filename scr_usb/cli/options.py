"""`--key value` for the keys of a settings model."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel

from scr_usb.errors import ScrError


def add_settings(
    parser: ArgumentParser, model: type[BaseModel], show_defaults: bool = True
) -> None:
    group = parser.add_argument_group("settings")
    for key, field in model.model_fields.items():
        plain = show_defaults and not field.default_factory and field.default is not None
        default = f" [{field.default}]" if plain else ""
        group.add_argument(
            *dict.fromkeys([f"--{key}", f"--{key.replace('_', '-')}"]),
            **({"nargs": "?", "const": "true"} if field.annotation is bool else {}),  # type: ignore[arg-type]
            default=SUPPRESS,
            metavar="X",
            help=f"{field.description}{default}".replace("%", "%%"),
        )


def given_settings(model: type[BaseModel], known: Namespace, rest: Sequence[str]) -> dict[str, str]:
    """The keys of `model` that were given, and any others: an algorithm's own, or mistakes."""
    settings = {key: value for key, value in vars(known).items() if key in model.model_fields}
    for before, word in pairwise(["", *rest]):
        if word.startswith("--"):
            key, equals, value = word[2:].partition("=")
            settings[key] = value if equals else "true"
        elif before.startswith("--") and "=" not in before:
            settings[before[2:]] = word
        else:
            raise ScrError(f"Unexpected argument '{word}'. Write settings as --key value.")
    return settings
