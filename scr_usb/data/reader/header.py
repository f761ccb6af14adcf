"""Finds the header among a table's first rows."""

from collections import Counter
from collections.abc import Sequence

from scr_usb.data.reader.cells import (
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
    wide: list[int] = []
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if sum(map(bool, row)) > 1:
            if _is_data(row, rows[at + 1 :]):
                break
            wide.append(at)

    def names(at: int) -> int:
        return sum(is_column_name(cell) or cell.casefold() in given for cell in rows[at])

    def spans(at: int) -> bool:
        """A note such as "Date, 1 May" has a name in it too, but also a value."""
        return not any(cell[:1].isdigit() for cell in rows[at]) or names(at) > 1

    if named := [at for at in wide if names(at) and spans(at)]:
        return max(named, key=names)
    if wide and _stands_out(rows[wide[0]], rows[wide[0] + 1 :]):
        return wide[0]
    # A lone name is weak evidence ("Great review" is a text), so it must be exact and near the top.
    for at, row in enumerate(rows[:4]):
        cells = [cell for cell in row if cell]
        if len(cells) > 1:
            break
        bare = " " not in cells[0] or keyword(cells[0]) == "text"
        exact = bare and keyword(cells[0]) in TEXT_WORDS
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


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    return any(under.count(label) > is_column_name(label) for label, under in _columns(row, below))


def _stands_out(row: list[str], below: list[list[str]]) -> bool:
    """For names in any language: a word above numbers, or short words that no row repeats."""
    columns = [(label, under) for label, under in _columns(row, below) if under]
    if any(is_number(label) for label, _ in columns):
        return False
    if any(all(map(is_number, under)) for _, under in columns):
        return True
    # A survey's export has its questions for names.
    short = all(is_short(label) or label.endswith("?") for label, _ in columns)
    # With few rows a class, the first row may well be the only one of its class.
    return short and any(
        are_classes(under) and min(Counter(under).values()) > 1 for _, under in columns
    )
