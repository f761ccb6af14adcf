"""Turns raw rows into a table: no title or empty rows, a name for every column."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from scr_usb.data.reader.cells import MAX_CELL, as_written, to_text
from scr_usb.data.reader.header import find_header
from scr_usb.data.reader.source import Source
from scr_usb.errors import ScrError

SAMPLE_ROWS = 1000
MAX_COLUMNS = 1000


class Row(NamedTuple):
    number: int
    values: list[object]
    """As the file has them, to be written back."""
    cells: list[str]
    """The same as plain text."""


@dataclass(frozen=True)
class Table:
    names: list[str]
    """All different. A column without a name is called by its number."""
    header: list[str]
    """The names as the file has them."""
    rows: Iterator[Row]
    """Each as long as `names`."""
    schema: Any = None
    """Of a Parquet file."""
    objects: Iterator[dict[str, Any]] | None = None
    """Of a JSON file: the object that each row was."""


def named_table(source: Source, names: Iterable[str], rows: Iterable[Sequence[object]]) -> Table:
    """For formats that store their column names."""
    header = list(names)
    return Table(_unique(map(to_text, header)), header, _rows(source, rows))


def find_table(
    source: Source, rows: Iterable[Sequence[object]], may_have_header: bool = True
) -> Table:
    """For formats whose header, if there is one, is a row like any other."""
    filled = _filled(source, _rows(source, rows))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not sample:
        return Table([], [], iter([]))
    at = find_header(source, [row.cells for row in sample], may_have_header)
    header = Row(0, [], []) if at is None else sample[at]
    body = _untitled(sample) if at is None else sample[at + 1 :]
    # Under its names, Qualtrics has a row of questions and one of its own identifiers.
    ends = [n for n, row in enumerate(body[:2], 1) if row.cells[0].startswith('{"ImportId"')]
    body = body[max(ends, default=0) :]
    source.skipped["of titles"] = len(sample) - len(body) - (at is not None)
    if at is None:
        source.findings["header"] = "none"

    # Unlabelled rows may stop after their text, so those do not vote on the width.
    widths = Counter(len(row.cells) for row in body if len(row.cells) > 1)
    commonest = max(widths, key=widths.__getitem__, default=1)
    usual = len(header.cells) or commonest
    # Rows may all end in a spare separator, which the header lacks.
    if commonest > usual and not any(any(row.cells[usual:]) for row in body):
        usual = commonest
    width = max([len(header.cells) or usual, *(len(r.cells) for r in body if any(r.cells[usual:]))])
    if width > MAX_COLUMNS:
        raise source.error(f"it has over {MAX_COLUMNS:,} columns. Keep those that you need.")
    data = _without_repeats(source, chain(body, filled), header.cells)
    lasts = {"", *(row.cells[-1] for row in body if len(row.cells) == usual)}
    names = _unique(header.cells + [""] * (width - len(header.cells)))
    written = [*map(as_written, header.values), *names[len(header.cells) :]]
    return Table(names, written, _even(source, data, width, usual, lasts))


def too_long(source: Source, number: int) -> ScrError:
    return source.error(
        f"row {number} has a cell of over {MAX_CELL:,} characters. Shorten or split it."
    )


def _rows(source: Source, rows: Iterable[Sequence[object]]) -> Iterator[Row]:
    for number, values in filter(itemgetter(1), enumerate(rows, 1)):
        cells = ["" if value is None else to_text(value) for value in values]
        if max(map(len, cells), default=0) > MAX_CELL:
            raise too_long(source, number)
        yield Row(number, list(values), cells)


def _filled(source: Source, rows: Iterable[Row]) -> Iterator[Row]:
    """Empty rows count as skipped only between others, where they shift the rest."""
    previous = None
    for row in rows:
        if any(row.cells):
            source.skipped["empty"] += row.number - (previous or row.number - 1) - 1
            previous = row.number
            yield row


def _untitled(sample: list[Row]) -> list[Row]:
    """Without a header, only a gap below it or a "# " tells a title from an unlabelled text."""
    double_spaced = sample[-1].number >= 2 * len(sample) - 1
    for at, (row, below) in enumerate(pairwise(sample[:5])):
        if sum(map(bool, row.cells)) > 1:
            break
        gap = below.number > row.number + 1 and not double_spaced
        if sum(map(bool, below.cells)) > 1 and (gap or row.cells[0].startswith("# ")):
            return sample[at + 1 :]
    return sample


def _without_repeats(source: Source, rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    for row in rows:
        if row.cells == header:
            source.skipped["that repeat the header"] += 1
        else:
            yield row


def _even(
    source: Source, rows: Iterable[Row], width: int, usual: int, lasts: set[str]
) -> Iterator[Row]:
    """`lasts` are the values that rows of the `usual` width end in."""
    for row in rows:
        length = len(row.cells)
        # Spare cells are harmless, unless they show that half a text became the label.
        shifted = length > usual and row.cells[usual - 1] not in lasts
        if shifted or any(row.cells[width:]):
            raise source.error(
                f"row {row.number} has {length} cells, not {usual}. Put double quotes around "
                "a text that holds the separator, or add a header that names every column."
            )
        gap = [""] * (width - length)
        yield (
            row
            if length == width
            else Row(row.number, [*row.values[:width], *gap], row.cells[:width] + gap)
        )


def _unique(names: Iterable[str]) -> list[str]:
    """A column without a name is called by its number; a repeated name gets the number added."""
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name or str(number)
        unique[f"{name} ({number})" if name in unique else name] = None
    return list(unique)
