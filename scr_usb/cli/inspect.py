"""`scr-usb inspect`: show how a file of texts is understood."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from scr_usb.cli.arguments import FORMS, add_reading, read_options
from scr_usb.data.reader import read_examples
from scr_usb.output import progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=FORMS)
    add_reading(parser, labels=True)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(given: Namespace) -> None:
    examples = read_examples(given.file, read_options(given))
    names, source = examples.class_names, examples.source
    counts = sorted(Counter(filter(None, examples.labels)).items())
    classes = {names[key]: count for key, count in counts}
    rows, unlabelled = len(examples.texts), examples.labels.count(None)
    if given.json:
        summary = {
            "rows": rows,
            "text_column": examples.text_column,
            "label_column": examples.label_column,
            "unlabelled": unlabelled,
            "classes": classes,
            "sheet": source.findings.get("sheet"),
            "skipped": dict(+source.skipped),
        }
        progress.show(json.dumps(summary))
        return
    first = zip(examples.texts[:3], examples.labels, strict=False)
    lines = [
        source.account(rows),
        f"Unlabelled: {unlabelled:,}",
        f"Classes:    {len(classes):,}",
        *(f"  {label}: {count:,}" for label, count in classes.items()),
        "First rows:",
        *(f"  [{names[key] if key else 'unlabelled'}] {_preview(text)}" for text, key in first),
    ]
    progress.show("\n".join(lines))


def _preview(text: str) -> str:
    return " ".join(text[:70].split()) + ("..." if len(text) > 70 else "")
