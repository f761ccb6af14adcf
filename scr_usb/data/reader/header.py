"""Finds the header among a table's first rows."""

from collections import Counter
from itertools import takewhile

from scr_usb.data.reader.cells import (
    LABEL_WORDS,
    TEXT_WORDS,
    are_classes,
    count_words,
    is_column_name,
    is_number,
    is_short,
    keyword,
)
from scr_usb.data.reader.labels import label_keys
from scr_usb.data.reader.source import Source

MAX_TITLE_ROWS = 20


def find_header(source: Source, rows: list[list[str]], may_have_header: bool) -> int | None:
    """The header's position among non-empty rows. Whatever is above it is a title."""
    answer = source.options.header
    at = None if answer is False else _plain_header(rows, source.options.column_names)
    if at is None and answer:
        return 0
    if at is None and answer is None and may_have_header and _is_unlike_the_rest(rows):
        flag = source.options.flag("header")
        raise source.error(
            f"is '{rows[0][0]}' the column's name, or its first text? Pass {flag} yes or {flag} no."
        )
    return at


def _plain_header(rows: list[list[str]], given: set[str]) -> int | None:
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
        (label, label_keys(other[at] for other in others if at < len(other)))
        for at, cell in enumerate(row)
        for label in label_keys([cell])
    ]


def _is_numbering(row: list[str]) -> bool:
    """pandas calls unnamed columns 0, 1, 2."""
    return all(cell == str(at) for at, cell in enumerate(filter(None, row)))


def _stands_out(row: list[str], below: list[list[str]]) -> bool:
    """For names in any language: short words above numbers, classes or sentences."""
    if not all(map(_could_be_a_name, filter(None, row))):
        return False
    columns = [(name, under) for name, under in _columns(row, below) if under]
    return any(
        (_has_digit(under) and not _has_digit([name]))
        # With few rows a class, the first row may well be the only one of its class.
        or (are_classes(under) and min(Counter(under).values()) > 1)
        or (len(under) >= 5 and _are_longer(under, name))
        for name, under in columns
    )


def _is_unlike_the_rest(rows: list[list[str]]) -> bool:
    """In a table of one column, where a name looks much like a short text."""
    (first, *others), under = rows[0], [row[0] for row in rows[1:]]
    if others or len(under) < 3 or not _could_be_a_name(first):
        return False
    only_question = first.endswith("?") and not any(cell.endswith("?") for cell in under)
    return only_question or _are_longer(under, first)


def _could_be_a_name(cell: str) -> bool:
    # A survey's export has its questions for names.
    return not is_number(cell) and (is_short(cell) or cell.endswith("?"))


def _has_digit(cells: list[str]) -> bool:
    """As numbers, dates and identifiers all have."""
    return all(is_short(cell) and any(map(str.isdigit, cell)) for cell in cells)


def _are_longer(cells: list[str], name: str) -> bool:
    words = count_words(name)
    return words <= 2 and sum(count_words(cell) > words + 1 for cell in cells) >= 0.8 * len(cells)
