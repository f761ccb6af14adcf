"""Lines to rows, where a quote may enclose a cell or may just be part of a text.

Many programs never quote. By the rules of CSV, a text of theirs that starts with a quote would
swallow the lines down to the next one.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from scr_usb.data.reader.cells import MAX_CELL, are_classes
from scr_usb.data.reader.source import Source
from scr_usb.data.reader.table import SAMPLE_ROWS

_LINES_TOO_REGULAR_FOR_PROSE = 5


def split_line(line: str, separator: str) -> list[str]:
    """One line as one row. Quotes that do not follow the rules are part of the text."""
    return _parsed(line, separator)[0] or line.rstrip("\r\n").split(separator)


def sample_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The first rows, by the rules of CSV wherever the file follows them."""
    blocks = islice(_blocks(filter(str.strip, lines), separator), SAMPLE_ROWS)
    return [row or split_line(block[0], separator) for row, block in blocks]


def split_rows(source: Source, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    sample = sample_rows(lines, separator)
    narrowest = min((len(row) for row in sample if len(row) > 1), default=1)
    columns, number = _Columns(sample), 1
    for row, block in _blocks(lines, separator):
        if row and (len(block) == 1 or not columns.are_rows(block, row, separator)):
            yield row
        else:
            source.findings["stray quotes"] = "kept as text"
            if not row and len(split_line(block[0], separator)) < narrowest:
                raise source.error(
                    f"line {number} has an unmatched quote or a cell of over {MAX_CELL:,} "
                    'characters. Double the quotes inside a quoted text (""), or shorten the cell.'
                )
            yield from (split_line(line, separator) for line in block)
        number += len(block)


def _blocks(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str] | None, list[str]]]:
    """Each row by the rules of CSV, with its lines. A line that breaks them has None."""
    unread, put_back = iter(lines), deque[str]()

    def next_lines() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(unread, ""):
            yield line

    for line in next_lines():
        row, block = _parsed(line, separator, more=next_lines())
        if row is None:
            put_back.extendleft(reversed(block[1:]))
        yield row, block if row else [line]


def _parsed(
    line: str, separator: str, more: Iterable[str] = ()
) -> tuple[list[str] | None, list[str]]:
    """The row that starts on `line`, and all the lines that were read for it."""
    block = [line]
    if '"' not in line:
        return line.rstrip("\r\n").split(separator), block

    def remembered() -> Iterator[str]:
        yield line
        for other in more:
            block.append(other)
            yield other

    # Spaces before a cell belong to it, unless a quoted cell follows them.
    spaced = f'{separator} "' in line and not re.search(f'(^|{re.escape(separator)})"', line)
    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        return next(reader), block
    except csv.Error:
        return None, block


class _Columns:
    """The values that each column is known to hold. Identifiers count by their shape."""

    def __init__(self, sample: list[list[str]]) -> None:
        self._sample = sample
        self._values: dict[int, tuple[bool, set[str]]] = {}

    def holds(self, at: int, cell: str) -> bool:
        if at not in self._values:
            cells = [row[at] for row in self._sample if len(row) > at and row[at]]
            exact = are_classes(cells)
            self._values[at] = exact, {cell if exact else _shape(cell) for cell in cells}
        exact, values = self._values[at]
        return (cell if exact else _shape(cell)) in values

    def are_rows(self, block: list[str], row: list[str], separator: str) -> bool:
        """Whether the lines of what CSV's rules make one row are rows of their own."""
        lines = [line.rstrip("\r\n").split(separator) for line in block if line.strip()]
        whole = [cells for cells in lines if len(cells) >= len(row)]
        if len(row) == 1 or 2 * len(whole) <= len(lines):
            return False
        quoted = next(at for at, cell in enumerate(row) if "\n" in cell or "\r" in cell)
        # The cells before the opening quote and after the closing one fit either reading.
        before = [(at, cells[at]) for cells in lines[1:] for at in range(min(quoted, len(cells)))]
        after = [
            (at, cells[at - len(row)])
            for cells in lines[:-1]
            if len(cells) >= len(row)
            for at in range(quoted + 1, len(row))
        ]
        even = all(len(cells) == len(row) for cells in lines)
        regular = separator == "\t" or (
            len(lines) >= _LINES_TOO_REGULAR_FOR_PROSE and f"{separator} " not in "".join(block)
        )
        return (even and regular) or any(self.holds(at, cell) for at, cell in before + after)


def _shape(cell: str) -> str:
    return re.sub(r"\d", "0", cell)
