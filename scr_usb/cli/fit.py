"""`scr-usb fit`."""

from argparse import ArgumentParser
from pathlib import Path

from scr_usb.cli.arguments import FORMS, add_column_option
from scr_usb.cli.options import add_settings, given_settings
from scr_usb.config import Config, normalise
from scr_usb.data.reader import read_examples, read_texts
from scr_usb.fit import fit
from scr_usb.output import progress


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", type=Path, help=f"{FORMS}; a blank label is no label")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the model")
    parser.add_argument("--unlabeled", "--unlabelled", type=Path, metavar="FILE", help="more texts")
    add_column_option(parser, "text")
    add_column_option(parser, "label")
    parser.add_argument(
        "--unlabeled-column", metavar="COLUMN", help="the column of texts in --unlabeled"
    )
    parser.add_argument(
        "--budget",
        type=float,
        default=1,
        metavar="X",
        help="times the usual amount of work [1]",
    )
    parser.add_argument("--overwrite", action="store_true", help="discard the fit that --out holds")
    add_settings(parser, Config, show_defaults=False)
    parser.usage = "%(prog)s FILE --out DIR [--unlabeled FILE] [options] [--key value ...]"
    given, rest = parser.parse_known_args(argv)
    settings = normalise(given_settings(Config, given, rest))

    examples = read_examples(given.file, given.text_column, given.label_column)
    progress.say(f"Texts: column '{examples.text_column}'. Labels: '{examples.label_column}'.")
    texts, labels = examples.texts, examples.labels
    if given.unlabeled:
        more = read_texts(given.unlabeled, given.unlabeled_column, "--unlabeled-column")
        texts, labels = texts + more, labels + [None] * len(more)
    summary = fit(
        texts, labels, given.out, settings, given.budget, given.overwrite, given.file.name
    )
    print(summary["verdict"])
    print(f"\nModel: {given.out / 'model'}, with its card in README.md")
    if summary["rows"]["unlabelled"]:
        print(f"The texts most worth labelling next: {given.out / 'label_next.csv'}")
    print(f"Next: scr-usb predict {given.out} FILE --out predictions.csv")
