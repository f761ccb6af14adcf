"""`scr-usb inspect`: show how a file of texts is understood."""

import argparse
import json
from collections import Counter
from pathlib import Path

from scr_usb.data.reader import read_examples


def add_column_options(parser: argparse.ArgumentParser) -> None:
    for role in ("text", "label"):
        parser.add_argument(
            f"--{role}-column",
            metavar="COLUMN",
            help=f"the column of {role}s, by name or by number from 1 (default: found in the file)",
        )


def run(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, JSON, JSON Lines, xlsx, Parquet or text")
    add_column_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    examples = read_examples(args.file, args.text_column, args.label_column)
    classes = dict(sorted(Counter(filter(None, examples.labels)).items()))
    rows, unlabelled = len(examples.texts), examples.labels.count(None)
    if args.json:
        summary = {
            "rows": rows,
            "text_column": examples.text_column,
            "label_column": examples.label_column,
            "unlabelled": unlabelled,
            "classes": classes,
        }
        print(json.dumps(summary))
        return
    print(f"Rows:         {rows:,}")
    print(f"Text column:  {examples.text_column}")
    print(f"Label column: {examples.label_column or '(none)'}")
    print(f"Unlabelled:   {unlabelled:,}")
    print(f"Classes:      {len(classes):,}")
    for label, count in classes.items():
        print(f"  {label}: {count:,}")
    print("First rows:")
    for text, first in zip(examples.texts[:3], examples.labels, strict=False):
        print(f"  [{first or 'unlabelled'}] {text[:70]!r}{'...' if len(text) > 70 else ''}")
