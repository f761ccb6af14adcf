"""A corpus as two tables, `train` and `test`, in any form that the reader takes."""

from functools import lru_cache
from pathlib import Path

from scr_usb.data.corpora import Row
from scr_usb.data.reader import Examples, read_examples
from scr_usb.errors import ScrError
from scr_usb.storage import files


def is_at(folder: Path) -> bool:
    return any(folder.glob("train.*"))


def load(folder: Path, part: str) -> list[Row]:
    paths = sorted(folder.glob(f"{part}.*"))
    if len(paths) != 1:
        raise ScrError(f"{folder} needs one file such as {part}.csv, and has {len(paths)}.")
    examples = _read(paths[0].resolve(), files.content_hash(paths[0]))
    if lacking := examples.labels.count(None):
        raise ScrError(
            f"{paths[0]}: {lacking:,} rows have no label, and a benchmark needs them all. "
            "For a partly labelled file, use scr-usb fit."
        )
    return [
        Row(text, str(label)) for text, label in zip(examples.texts, examples.labels, strict=True)
    ]


@lru_cache(maxsize=8)
def _read(path: Path, content_hash: str) -> Examples:
    """Once for all of a sweep's trials."""
    try:
        examples = read_examples(path, known_classes=())
    except ScrError as error:
        raise ScrError(
            f"{error}\nA corpus takes no such options: save it in UTF-8 with the header text,label."
        ) from error
    examples.announce()
    return examples
