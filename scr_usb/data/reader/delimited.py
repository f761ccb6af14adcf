"""Separated values and plain lines.

A dialect sniffer splits prose at its commas, so a separator counts here only if it makes a table
of texts: a header, a column of classes or rows of one width.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path

from scr_usb.data.reader.cells import MAX_CELL, are_classes, is_column_name, is_number, to_labels
from scr_usb.data.reader.header import MAX_TITLE_ROWS
from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.table import SAMPLE_ROWS, Table, find_table, too_long
from scr_usb.errors import ScrError

SEPARATORS = "\t;|,"  # the rarest in prose first, which wins a tie
_NO_SEPARATOR = "\x1f"


def delimited_table(path: Path, lines: Lines, chosen: Sequence[str]) -> Table:
    for number, line in enumerate(lines.pieces(10 * MAX_CELL + 1), 1):
        if len(line) > 10 * MAX_CELL:
            raise too_long(path, number)
    tabular = path.suffix.lower() in {".csv", ".tsv"}
    evidence = {each: _evidence(lines, each, tabular, chosen) for each in SEPARATORS}
    separator = max(evidence, key=evidence.__getitem__)
    if evidence[separator]:
        return find_table(path, _rows(path, lines, separator), chosen)
    if tabular and _failing_line(lines, _NO_SEPARATOR) is None:  # one column, perhaps quoted
        return find_table(path, _parse(lines, _NO_SEPARATOR), chosen)
    return find_table(path, ([line] for line in lines), chosen)


def _evidence(lines: Lines, separator: str, tabular: bool, chosen: Sequence[str]) -> float:
    """How strongly the file looks like a table with this separator; 0 if it does not."""
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROWS))
    try:
        rows = list(islice(_parse(filter(str.strip, lines), separator), SAMPLE_ROWS))
    except csv.Error:
        rows = [_split(line, separator) for line in sample]
    split = [row for row in rows if len(row) > 1]
    if not split:
        # Labels that only start far down must not pass for the ends of plain lines.
        tails = (line.rpartition("\t")[2] for line in lines if "\t" in line.strip())
        return separator == "\t" and are_classes(to_labels(islice(tails, SAMPLE_ROWS)))
    even = Counter(map(len, split)).most_common(1)[0][1] / len(rows)
    most = len(split) > len(rows) / 2
    # Prose puts a space after its commas; programs do not.
    tight = sum(line.count(separator) > line.count(f"{separator} ") for line in sample)
    by_program = separator == "\t" or tight > len(split) / 2

    first = [cell.strip() for cell in split[0]]
    near_top = rows.index(split[0]) < MAX_TITLE_ROWS
    names = sum(is_column_name(cell) or cell in chosen for cell in first) if near_top else 0
    if (names and by_program) or (names > 1 and most):
        return 2 + even
    if most or (by_program and (tabular or separator == "\t")):
        for edge in (0, -1) if by_program else (-1,):
            labels = to_labels(row[edge] for row in split)
            # A few lines of prose may all end in ", thanks".
            convincing = by_program or tabular or 1 < len(set(labels)) <= len(labels) / 3
            if convincing and are_classes(labels):
                return 1 + even
    numbered = all(is_number(row[0].strip()) for row in split[1:] or split)
    regular = numbered or (by_program and (tabular or separator != ","))
    return even if regular and even > 0.6 else 0


def _rows(path: Path, lines: Lines, separator: str) -> Iterator[list[str]]:
    failing = _failing_line(lines, separator)
    # Many writers never quote, so a text's own quotes would swallow the lines between them.
    # With tabs, which texts seldom hold, that is likelier than a cell of several lines.
    if failing or separator == "\t":
        filled = dropwhile(
            lambda line: separator not in line and line.count('"') % 2 == 0,  # titles
            filter(str.strip, lines),
        )
        if len({len(_split(line, separator)) for line in filled}) == 1:
            return (_split(line, separator) for line in lines)
    if failing:
        raise ScrError(
            f"{path}: line {failing} has an unmatched quote or a cell of over {MAX_CELL:,} "
            'characters. Double the quotes inside a quoted text (""), or shorten the cell.'
        )
    return _parse(lines, separator)


def _parse(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _split(line: str, separator: str) -> list[str]:
    """One line as one row. Quotes that do not follow the rules are part of the text."""
    if '"' in line:
        with suppress(csv.Error):
            return next(_parse([line], separator))
    return line.split(separator)


def _failing_line(lines: Lines, separator: str) -> int | None:
    """Where the first row starts that breaks the rules of quoting."""
    start = 1
    try:
        for row in _parse(lines, separator):
            start += 1 + sum(cell.count("\n") for cell in row)
    except csv.Error:
        return start
    return None
