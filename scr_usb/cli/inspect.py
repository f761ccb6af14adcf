"""`scr-usb inspect`: show how a file of texts is understood."""

import argparse
import json
from collections import Counter
from pathlib import Path

from scr_usb.cli.arguments import FORMS, add_column_option
from scr_usb.data.reader import read_examples
from scr_usb.output.markup import terminal_text


def run(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", type=Path, help=FORMS)
    add_column_option(parser, "text")
    add_column_option(parser, "label")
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
    first = zip(examples.texts[:3], examples.labels, strict=False)
    lines = [
        f"Rows:         {rows:,}",
        f"Text column:  {examples.text_column}",
        f"Label column: {examples.label_column or '(none)'}",
        f"Unlabelled:   {unlabelled:,}",
        f"Classes:      {len(classes):,}",
        *(f"  {label}: {count:,}" for label, count in classes.items()),
        "First rows:",
        *(f"  [{label or 'unlabelled'}] {_preview(text)}" for text, label in first),
    ]
    print("\n".join(map(terminal_text, lines)))


def _preview(text: str) -> str:
    return " ".join(text[:70].split()) + ("..." if len(text) > 70 else "")
