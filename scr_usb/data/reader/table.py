"""Turns raw rows into a table: no title or empty rows, a name for every column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

from scr_usb.data.reader.cells import MAX_CELL, to_text
from scr_usb.data.reader.header import find_header
from scr_usb.errors import ScrError

SAMPLE_ROWS = 1000
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)

Numbered = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    names: list[str]
    rows: Iterator[list[str]]  # each as long as `names`


def named_table(path: Path, names: Iterable[object], rows: Iterable[Iterable[object]]) -> Table:
    """For formats that store their column names."""
    return Table(_unique(map(to_text, names)), (row for _, row in _filled(path, rows)))


def find_table(path: Path, rows: Iterable[Iterable[object]], chosen: Sequence[str]) -> Table:
    """For formats whose header, if there is one, is a row like any other."""
    numbered = _filled(path, rows)
    sample = list(islice(numbered, SAMPLE_ROWS))
    if not sample:
        return Table([], iter([]))
    at = find_header([row for _, row in sample], chosen)
    header, body = ([], _untitled(sample)) if at is None else (sample[at][1], sample[at + 1 :])
    # Unlabelled rows may stop after their text, so those do not vote on the width.
    widths = Counter(len(row) for _, row in body if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    width = len(header) or usual
    data = ((number, row) for number, row in _without_total(chain(body, numbered)) if row != header)
    return Table(_unique(header or [""] * width), _even(path, data, width, max(usual, width)))


def too_long(path: Path, number: int) -> ScrError:
    return ScrError(
        f"{path}: row {number} has a cell of over {MAX_CELL:,} characters. Shorten or split it."
    )


def _untitled(sample: list[Numbered]) -> list[Numbered]:
    """Without a header, only a gap below it or a "# " tells a title from an unlabelled text."""
    double_spaced = sample[-1][0] >= 2 * len(sample) - 1
    for at, ((number, row), (following, below)) in enumerate(pairwise(sample[:5])):
        if sum(map(bool, row)) > 1:
            break
        gap = following > number + 1 and not double_spaced
        if sum(map(bool, below)) > 1 and (gap or row[0].startswith("# ")):
            return sample[at + 1 :]
    return sample


def _without_total(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """A spreadsheet's last row may sum up the others."""
    for (number, row), below in pairwise(chain(rows, [None])):  # type: ignore[misc]
        if below or not _TOTAL.fullmatch(next(filter(None, row))):
            yield number, row


def _filled(path: Path, rows: Iterable[Iterable[object]]) -> Iterator[Numbered]:
    for number, values in enumerate(rows, 1):
        row = list(map(to_text, values))
        if any(row):
            if max(map(len, row)) > MAX_CELL:
                raise too_long(path, number)
            yield number, row


def _even(path: Path, rows: Iterable[Numbered], width: int, usual: int) -> Iterator[list[str]]:
    lasts = {""}
    for number, row in rows:
        # Spare blank cells are harmless, unless they show that half a text became the label.
        if any(row[width:]) or (len(row) > usual and row[width - 1] not in lasts):
            raise ScrError(
                f"{path}: row {number} has {len(row)} cells, not {width}. Put double quotes around "
                "a text that holds the separator, or add a header that names every column."
            )
        row = row[:width] + [""] * (width - len(row))
        if len(lasts) < SAMPLE_ROWS:
            lasts.add(row[-1])
        yield row


def _unique(names: Iterable[str]) -> list[str]:
    """A column without a name is called by its number; a repeated name gets the number added."""
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name or str(number)
        unique[f"{name} ({number})" if name in unique else name] = None
    return list(unique)
