"""Finds the header among a table's first rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from scr_usb.data.reader.cells import (
    LABEL_WORDS,
    TEXT_WORDS,
    are_classes,
    is_column_name,
    is_number,
    is_short,
    keyword,
    to_label,
    to_labels,
)

MAX_TITLE_ROWS = 20


def find_header(rows: list[list[str]], chosen: Sequence[str]) -> int | None:
    """The header's position among non-empty rows. Whatever is above it is a title."""
    given = {name.casefold() for name in chosen if not name.isdigit()}

    def names(at: int) -> int:
        return sum(is_column_name(cell) or cell.casefold() in given for cell in rows[at])

    def is_data(at: int) -> bool:
        columns = _columns(rows[at], rows[at + 1 :])
        return any(under.count(label) > is_column_name(label) for label, under in columns)

    wide = [at for at, row in enumerate(rows[:MAX_TITLE_ROWS]) if sum(map(bool, row)) > 1]
    above_data = list(takewhile(lambda at: not is_data(at), wide))
    # One name is not enough beside a number, as in the note "Date, 1 May".
    named = [at for at in wide if names(at) > 1 and not is_data(at)] or [
        at for at in above_data if names(at) and not any(cell[:1].isdigit() for cell in rows[at])
    ]
    if named:
        return max(named, key=names)
    if wide and _is_numbering(rows[wide[0]]):
        return wide[0]
    if above_data and _stands_out(rows[wide[0]], rows[wide[0] + 1 :]):
        return wide[0]
    # A lone name is weak evidence ("Great review" is a text), so it must be exact and near the top.
    for at, row in enumerate(rows[:4]):
        cells = [cell for cell in row if cell]
        if len(cells) > 1:
            break
        exact = all(keyword(word) in TEXT_WORDS | LABEL_WORDS for word in cells[0].split())
        fits = all(len(below) <= len(row) for below in rows[at + 1 : at + 3])
        if fits and (exact or cells[0].casefold() in given):
            return at
    return None


def _columns(row: list[str], below: list[list[str]]) -> list[tuple[str, list[str]]]:
    """Each filled cell as a label, with the labels under it. Repeats of the row are left out."""
    others = [other for other in below if other != row]
    return [
        (label, to_labels(other[at] for other in others if at < len(other)))
        for at, cell in enumerate(row)
        if (label := to_label(cell))
    ]


def _is_numbering(row: list[str]) -> bool:
    """pandas calls unnamed columns 0, 1, 2."""
    return all(cell == str(at) for at, cell in enumerate(filter(None, row)))


def _stands_out(row: list[str], below: list[list[str]]) -> bool:
    """For names in any language: a word above numbers, or short words that no row repeats."""
    columns = [under for _, under in _columns(row, below) if under]
    # A survey's export has its questions for names.
    if any(is_number(cell) or not (is_short(cell) or cell.endswith("?")) for cell in row):
        return False
    return any(
        all(map(is_number, under))
        # With few rows a class, the first row may well be the only one of its class.
        or (are_classes(under) and min(Counter(under).values()) > 1)
        for under in columns
    )
