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

_LINES_TOO_REGULAR_FOR_PROSE = 10
Block = tuple[list[str] | None, list[str]]
"""A row by the rules of CSV, or None if it breaks them, and its lines."""


def split_line(line: str, separator: str) -> list[str]:
    """One line as one row. Quotes that do not follow the rules are part of the text."""
    return _parsed(line, separator)[0] or _split(line, separator)


def sample_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The first rows, by the rules of CSV wherever the file follows them."""
    return [row or split_line(block[0], separator) for row, block in _sample(lines, separator)]


def split_rows(source: Source, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if source.options.quotes == "text":
        yield from (_split(line, separator) for line in lines)
        return
    habits, number = _Habits(lines, separator), 1
    for row, block in _blocks(lines, separator):
        is_whole = row and (len(block) == 1 or source.options.quotes or habits.is_one(row, block))
        if is_whole is None and row:
            flag = source.options.flag("quotes")
            raise source.error(
                f"are lines {number} to {number + len(block) - 1} one row, with a quoted text of "
                f"several lines? Pass {flag} enclose if so, and {flag} text if each line is a row."
            )
        if row and is_whole:
            yield row
        else:
            source.findings["stray quotes"] = "kept as text"
            if not row and len(split_line(block[0], separator)) < habits.narrowest:
                raise source.error(
                    f"line {number} has an unmatched quote or a cell of over {MAX_CELL:,} "
                    'characters. Double the quotes inside a quoted text (""), or shorten the cell.'
                )
            yield from (split_line(line, separator) for line in block)
        number += len(block)


def _split(line: str, separator: str) -> list[str]:
    return line.rstrip("\r\n").split(separator)


def _sample(lines: Iterable[str], separator: str) -> Iterator[Block]:
    return islice(_blocks(filter(str.strip, lines), separator), SAMPLE_ROWS)


def _blocks(lines: Iterable[str], separator: str) -> Iterator[Block]:
    unread, put_back = iter(lines), deque[str]()

    def next_lines() -> Iterator[str]:
        while line := put_back.popleft() if put_back else next(unread, ""):
            yield line

    for line in next_lines():
        row, block = _parsed(line, separator, more=next_lines())
        if row is None:
            put_back.extendleft(reversed(block[1:]))
        yield row, block if row else [line]


def _parsed(line: str, separator: str, more: Iterable[str] = ()) -> Block:
    """The row that starts on `line`, and all the lines that were read for it."""
    block = [line]
    if '"' not in line:
        return _split(line, separator), block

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


class _Habits:
    """What a file's first rows show of how it was written, and of what its columns hold."""

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self._separator, self._rows = separator, sample_rows(lines, separator)
        self._values: dict[int, tuple[bool, set[str]]] = {}
        self.narrowest = min((len(row) for row in self._rows if len(row) > 1), default=1)
        # Whether each cell that CSV's rules would quote is quoted. One column has no separator.
        special = re.compile(f'["{re.escape(separator)}]' if self.narrowest > 1 else '[",]')
        self._quoted = {
            row is not None and '"' + cell.replace('"', '""') + '"' in block[0]
            for row, block in _sample(lines, separator)
            if len(block) == 1
            for cell in row or ['"']
            if special.search(cell)
        }

    def is_one(self, row: list[str], block: list[str]) -> bool | None:
        """Whether the lines that CSV's rules make one row are one. None if that is not plain."""
        lines = [_split(line, self._separator) for line in block if line.strip()]
        is_long = len(lines) >= _LINES_TOO_REGULAR_FOR_PROSE
        if len(row) == 1:
            return None if False in self._quoted or (is_long and not self._quoted) else True
        if 2 * sum(len(cells) >= len(row) for cells in lines) <= len(lines):
            return True
        fitting = [cell for at, cell in _outer_cells(row, lines) if self._holds(at, cell)]
        # A comma is often followed by a digit in prose, and hardly ever by a class's name.
        if any(cell[0].isalpha() for cell in fitting):
            return None if self._quoted == {True} and len(lines) == 2 else False
        is_even = all(len(cells) == len(row) for cells in lines)
        if self._quoted == {True} and not (is_long and is_even):
            return True
        if len(fitting) > 1 or (fitting and False in self._quoted):
            return False
        return None if fitting or (is_even and (is_long or self._separator == "\t")) else True

    def _holds(self, at: int, cell: str) -> bool:
        """Identifiers count by their shape."""
        if at not in self._values:
            cells = [row[at] for row in self._rows if len(row) > at and row[at]]
            exact = are_classes(cells)
            self._values[at] = exact, {cell if exact else _shape(cell) for cell in cells}
        exact, values = self._values[at]
        return (cell if exact else _shape(cell)) in values


def _outer_cells(row: list[str], lines: list[list[str]]) -> Iterator[tuple[int, str]]:
    """If the lines were rows, their cells beside the quoted column, less those that `row` has."""
    quoted = next(at for at, cell in enumerate(row) if "\n" in cell or "\r" in cell)
    for cells in lines[1:]:
        yield from enumerate(cells[:quoted])
    for cells in lines[:-1]:
        if len(cells) >= len(row):
            yield from ((at, cells[at - len(row)]) for at in range(quoted + 1, len(row)))


def _shape(cell: str) -> str:
    return re.sub(r"\d", "0", cell)
