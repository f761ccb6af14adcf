"""`--key value` for the keys of a config."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Mapping, Sequence

from scr_usb.config import Keys, normalise
from scr_usb.errors import ScrError


def add_settings(
    parser: ArgumentParser, model: type[Keys], shown: Mapping[str, str] | None = None
) -> None:
    """`shown` are the only keys to list, each with its line of help."""
    group = parser.add_argument_group("settings")
    for key, field in model.flat_fields().items():
        default = f" [{field.default}]" * (
            not field.default_factory and field.default not in (None, [])
        )
        explanation = f"{field.description}{default}".replace("%", "%%")
        group.add_argument(
            *dict.fromkeys([f"--{key}", f"--{key.replace('_', '-')}"]),
            **({"nargs": "?", "const": "true"} if field.annotation is bool else {}),  # type: ignore[arg-type]
            default=SUPPRESS,
            metavar="X",
            help=explanation if shown is None else shown.get(key, SUPPRESS),
        )


def given_settings(model: type[Keys], known: Namespace, rest: Sequence[str]) -> dict[str, str]:
    """The keys of `model` that were given, and any others: an algorithm's own, or mistakes."""
    pairs = [(key, value) for key, value in vars(known).items() if key in model.flat_fields()]
    for before, word in zip(["", *rest], rest, strict=False):
        if word.startswith("--"):
            key, equals, value = word[2:].partition("=")
            pairs.append((key, value if equals else "true"))
        elif before.startswith("--") and "=" not in before:
            pairs[-1] = (before[2:], word)
        else:
            raise ScrError(f"Unexpected argument '{word}'. Write settings as --key value.")
    for key, value in pairs:
        if dict(pairs)[key] != value:
            raise ScrError(f"--{key} is given twice, and takes one value. Keep one.")
    return normalise(dict(pairs))
