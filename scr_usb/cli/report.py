"""`scr-usb report`."""

from argparse import ArgumentParser
from pathlib import Path


def run(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("runs", type=Path, help="a folder with run folders in it, at any depth")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the report")
    parser.add_argument(
        "--baseline", metavar="METHOD", help="a row's name, to compare with [Labelled-only]"
    )
    given = parser.parse_args(argv)

    from scr_usb import report

    print(report.write(given.runs, given.out, given.baseline))
    print(f"Page: {given.out / 'report.html'}")
