"""`scr-usb fit`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from scr_usb.cli.arguments import FORMS, add_reading, read_options
from scr_usb.cli.options import add_settings
from scr_usb.config import Config
from scr_usb.data.reader import ReadOptions, read_examples, read_texts
from scr_usb.errors import ScrError
from scr_usb.fit.fitting import fit
from scr_usb.fit.rows import UserData
from scr_usb.output import progress

KEYS = Config
_SECOND = "--unlabeled-"
_OF_ODD_FILES = ("separator", "header", "quotes")
_SHOWN = {"net": "a Hugging Face encoder [RoBERTa-base; XLM-RoBERTa outside English]"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=f"{FORMS}. A blank label is no label.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the model")
    parser.add_argument("--unlabeled", "--unlabelled", type=Path, metavar="FILE", help="more texts")
    add_reading(parser, labels=True, hidden=_OF_ODD_FILES)
    add_reading(parser, False, _SECOND, ("text_column", "sheet", "encoding", *_OF_ODD_FILES))
    parser.add_argument(
        "--budget", type=float, default=1, metavar="X", help="times the usual amount of work [1]"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the fit that --out holds")
    add_settings(parser, KEYS, _SHOWN)
    parser.usage = "%(prog)s FILE --out DIR [options] [--key value ...]"
    parser.epilog = (
        "Where a file can be read in two ways, the error names the option that chooses. "
        "Any key of docs/reference/keys.md works too, such as --seed 1 or --algorithm supervised."
    )


def run(given: Namespace) -> None:
    examples = read_examples(given.file, read_options(given))
    examples.announce()
    more, second = [], read_options(given, _SECOND)
    if given.unlabeled:
        more = read_texts(given.unlabeled, replace(second, usual_text_column=examples.text_column))
    elif second != ReadOptions(prefix=_SECOND):
        raise ScrError(
            f"The {_SECOND}... options describe a second file. Name it with --unlabeled."
        )
    data = UserData(
        examples.texts + more,
        examples.labels + [None] * len(more),
        examples.class_names,
        given.file.name,
        (examples.text_column, examples.label_column),
    )
    inputs = [path for path in (given.file, given.unlabeled) if path]
    summary = fit(data, given.out, given.settings, given.budget, given.overwrite, inputs)
    progress.show(
        f"{summary['verdict']}\n\nModel: {given.out / 'model'}, with its card in README.md"
    )
    if summary["label_next"]:
        progress.show(f"The texts most worth labelling next: {summary['label_next']}")
    progress.show(f"Next: scr-usb predict {given.out} FILE --out predictions.csv")
