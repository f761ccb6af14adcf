"""A user's table with the predicted label and probabilities added, a part at a time."""

import csv
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scr_usb.data.reader import TextTable
from scr_usb.inference.predictor import Predictor
from scr_usb.output.spreadsheet import SEPARATORS, as_text
from scr_usb.storage import files

_ROWS_A_PART = 2048


class Counts(NamedTuple):
    rows: int
    truncated: int


def write(
    predictor: Predictor, table: TextTable, out: Path, advance: Callable[[int], None]
) -> Counts:
    added = ["predicted_label", *(f"p_{label}" for label in predictor.classes)]
    own = [f"input_{name}" if name in added else name for name in table.names]
    rows = truncated = 0
    with files.atomic(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=SEPARATORS[out.suffix.lower()])
        writer.writerow(map(as_text, own + added))
        while part := list(islice(table.rows, _ROWS_A_PART)):
            texts = list(dict.fromkeys(filter(None, (row[table.text_at] for row in part))))
            answers = {
                text: [predictor.classes[chances.argmax()], *(f"{p:.6f}" for p in chances)]
                for text, chances in zip(texts, predictor.probabilities(texts), strict=True)
            }
            blank = [""] * len(added)
            writer.writerows(
                map(as_text, row + answers.get(row[table.text_at], blank)) for row in part
            )
            truncated += predictor.net.tokenize.count_truncated(
                [row[table.text_at] for row in part]
            )
            rows += len(part)
            advance(len(part))
    return Counts(rows, truncated)
