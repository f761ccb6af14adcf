"""`scr-usb report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from scr_usb.output import progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, help="a folder with run folders in it, at any depth")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the report")
    parser.add_argument(
        "--baseline", metavar="METHOD", help="a row's name, to compare with [Labelled-only]"
    )
    parser.add_argument("--error-rate", action="store_true", help="for accuracy, in the summary")


def run(given: Namespace) -> None:
    from scr_usb.report import writing

    progress.show(writing.write(given.runs, given.out, given.baseline, given.error_rate))
    progress.show(f"Page: {given.out / 'report.html'}")
