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
    if at is None and answer is None and may_have_header and _may_be_names(rows):
        flag = source.options.flag("header")
        raise source.error(
            f"is '{', '.join(rows[0])[:80]}' the header, or the first row of data? "
            f"Pass {flag} yes or {flag} no."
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
        at for at in above_data if names(at) and not any(map(_is_figure, rows[at]))
    ]
    if named:
        return max(named, key=names)
    if wide and _is_numbering(rows[wide[0]]):
        return wide[0]
    if above_data and _are_names(rows[wide[0]], rows[wide[0] + 1 :]):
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


def _are_names(row: list[str], below: list[list[str]]) -> bool:
    """For names in any language: short words above numbers, classes or sentences."""
    columns = [(name, under) for name, under in _columns(row, below) if under]
    if any(is_column_name(name) and _are_longer(under, name) for name, under in columns):
        return True
    if not all(map(_could_be_a_name, filter(None, row))):
        return False
    # "Not good, mixed" may be the only row of its class, if that is written as the others are.
    like_a_label = any(count_words(cell) > 1 for cell in row) and any(
        are_classes(under := [other[at] for other in below if other[at : at + 1] > [""]])
        and {_case(label) for label in under} == {_case(cell)}
        for at, cell in enumerate(row)
    )
    return any(
        _tops_figures(name, under)
        or (not like_a_label and (_tops_classes(name, under) or _are_longer(under, name, 5)))
        for name, under in columns
    )


def _may_be_names(rows: list[list[str]]) -> bool:
    """Of a first row that is not plainly a header."""
    (first, *others), under = rows[0], [row[0] for row in rows[1:]]
    if others:
        return not any(cell.endswith((".", "!")) for cell in rows[0]) and any(
            _tops_figures(name, under) or _tops_classes(name, under)
            for name, under in _columns(rows[0], rows[1:])
            if under
        )
    # In a table of one column, a name looks much like a short text.
    if len(under) < 3 or not _could_be_a_name(first):
        return False
    only_question = first.endswith("?") and not any(cell.endswith("?") for cell in under)
    return only_question or _are_longer(under, first)


def _tops_figures(name: str, under: list[str]) -> bool:
    return _has_digit(under) and not _has_digit([name])


def _tops_classes(name: str, under: list[str]) -> bool:
    """With few rows a class, the first row may well be the only one of its class."""
    return name not in under and are_classes(under) and min(Counter(under).values()) > 1


def _case(cell: str) -> tuple[bool, bool]:
    return cell[:1].isupper(), cell.isupper()


def _is_figure(cell: str) -> bool:
    return cell[:1].isdigit() and is_short(cell)


def _could_be_a_name(cell: str) -> bool:
    # A survey's export has its questions for names.
    return not is_number(cell) and (is_short(cell) or cell.endswith("?"))


def _has_digit(cells: list[str]) -> bool:
    """As numbers, dates and identifiers all have."""
    return all(is_short(cell) and any(map(str.isdigit, cell)) for cell in cells)


def _are_longer(cells: list[str], name: str, at_least: int = 1) -> bool:
    words = count_words(name)
    longer = sum(count_words(cell) > words + 1 for cell in cells)
    return words <= 2 and len(cells) >= at_least and longer >= 0.8 * len(cells)
