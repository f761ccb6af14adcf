"""Arguments that several commands take."""

from argparse import ArgumentParser
from pathlib import Path

FORMS = "CSV, TSV, JSON, JSON Lines, xlsx, Parquet or text"


def add_column_option(parser: ArgumentParser, role: str) -> None:
    parser.add_argument(
        f"--{role}-column",
        metavar="COLUMN",
        help=f"the column of {role}s, by name or by number from 1 (default: found in the file)",
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="the --out of fit, a run folder, or a model")


def add_model_and_file(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("file", type=Path, help=FORMS)
    parser.add_argument("--exact", action="store_true", help="compute in fp32, which is slower")
    add_column_option(parser, "text")
