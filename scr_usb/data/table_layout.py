"""A corpus as two tables, `train` and `test`, in any form that the reader takes."""

from pathlib import Path

from scr_usb.data.corpora import Row
from scr_usb.data.reader import read_examples
from scr_usb.errors import ScrError


def is_at(folder: Path) -> bool:
    return any(folder.glob("train.*"))


def load(folder: Path, part: str) -> list[Row]:
    paths = sorted(folder.glob(f"{part}.*"))
    if len(paths) != 1:
        raise ScrError(f"{folder} needs one file such as {part}.csv, and has {len(paths)}.")
    examples = read_examples(paths[0])
    if lacking := examples.labels.count(None):
        raise ScrError(
            f"{paths[0]}: {lacking:,} rows have no label, and a benchmark needs them all. "
            "For a partly labelled file, use scr-usb fit."
        )
    return [
        Row(text, str(label)) for text, label in zip(examples.texts, examples.labels, strict=True)
    ]
