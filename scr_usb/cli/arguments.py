"""Arguments that several commands take."""

import csv
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from scr_usb.data.reader import ReadOptions
from scr_usb.errors import ScrError

FORMS = "CSV, TSV, JSON, JSON Lines, xlsx, xls, Parquet or text; text forms may be gzipped"
_BY_NAME = "by name, or by number from 1 [found in the file]"
_OF_A_FILE = {
    "text_column": ("COLUMN", f"the column of texts, {_BY_NAME}"),
    "label_column": ("COLUMN", f"the column of labels, {_BY_NAME}"),
    "classes": ("A,B", "the real classes; any other label is no label"),
    "sheet": ("SHEET", "of a workbook, by name or by number from 1"),
    "encoding": ("NAME", "of a file that is not in UTF-8, such as cp1251"),
    "separator": ("MARK", "between the columns: any characters, tab, space or none"),
    "header": ("yes|no", "whether the first row holds the columns' names"),
    "quotes": ("enclose|text", "whether double quotes enclose cells, or are part of the texts"),
}
_OF_LABELS = ("label_column", "classes")


class Once(Action):
    """Refuses a second value, where argparse would drop the first without a word."""

    def __call__(self, parser: Any, given: Namespace, value: Any, flag: str | None = None) -> None:
        earlier = vars(given).setdefault("_given", {})
        if earlier.setdefault(self.dest, value) != value:
            raise ScrError(f"{flag} is given twice, and takes one value. Keep one.")
        setattr(given, self.dest, value)


def yes_or_no(word: str) -> bool:
    from pydantic import TypeAdapter

    return TypeAdapter(bool).validate_python(word)


def add_reading(
    parser: ArgumentParser, labels: bool, prefix: str = "--", hidden: tuple[str, ...] = ()
) -> None:
    """The answers to the reader's questions about one file."""
    for name, (metavar, explanation) in _OF_A_FILE.items():
        if labels or name not in _OF_LABELS:
            flag = ReadOptions(prefix=prefix).flag(name.replace("_", "-"))
            action = parser.add_argument(
                *dict.fromkeys([flag, flag.replace("unlabeled", "unlabelled")]),
                dest=prefix + name,
                metavar=metavar,
                type={"header": yes_or_no, "classes": _listed}.get(name, str),
                choices=("enclose", "text") if name == "quotes" else None,
                help=SUPPRESS if name in hidden else explanation,
            )
            vars(action)["explanation"] = explanation  # For the reference, which hides none.


def read_options(given: Namespace, prefix: str = "--") -> ReadOptions:
    return ReadOptions(prefix=prefix, **{key: vars(given).get(prefix + key) for key in _OF_A_FILE})


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="the --out of fit, a run folder, or a model")


def add_model_and_file(parser: ArgumentParser, labels: bool) -> None:
    add_model(parser)
    parser.add_argument("file", type=Path, help=FORMS)
    parser.add_argument("--exact", action="store_true", help="compute in fp32, which is slower")
    add_gpu(parser)
    add_reading(parser, labels)


def add_gpu(parser: ArgumentParser) -> None:
    parser.add_argument("--gpu", type=int, metavar="N", help="which GPU; -1 is the CPU [the first]")


def _listed(names: str) -> tuple[str, ...]:
    """A name that holds a comma goes in double quotes."""
    return tuple(next(csv.reader([names], skipinitialspace=True), ()))
