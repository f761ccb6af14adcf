"""Cells that stay what they were in a spreadsheet."""

import re
from datetime import date, datetime, time
from typing import Self

# A sign starts a formula, unless what follows cannot be one or is only a number.
_INERT = re.compile(
    r"[-+\s]*"  # a dash for "none"
    r"|[-+] ?[$€£¥]? ?[\d.,' \xa0]*\d([eE][-+]?\d+)? ?[%$€£¥]?"  # -1,234.50 or -5%
    r"|\+\d+ [\d ()-]+"  # +1 (555) 010-0199, which its space makes a syntax error
)
# "@" starts one only before a function or a link to another program, and not in "@shop thanks".
_AT_FORMULA = re.compile(r"@[\w.]+\(|@[^|]*\|.*!", re.DOTALL)
_GUARDED = re.compile(r"'\s*[-=+@]")


class FormattedNumber(float):
    """A workbook's number that remembers how it was shown, such as 0.15 as 15%."""

    number_format: str

    def __new__(cls, value: float, number_format: str) -> Self:
        number = super().__new__(cls, value)
        number.number_format = number_format
        return number


class _FormattedDate(date):
    number_format: str


class _FormattedDatetime(datetime):
    number_format: str


def with_time_format(value: datetime, number_format: str) -> date:
    """A workbook holds a day as its midnight, and only the format tells the two apart."""
    is_day = value.time() == time() and "h" not in number_format.lower()
    formatted = (
        _FormattedDate.fromordinal(value.toordinal())
        if is_day
        else _FormattedDatetime.combine(value, value.time())
    )
    formatted.number_format = number_format
    return formatted


def with_guard(cell: str) -> str:
    """For CSV, which has no types: an apostrophe before what a spreadsheet would run."""
    bare = cell.strip()
    is_sum = bare.startswith(("+", "-")) and not _INERT.fullmatch(bare)
    return f"'{cell}" if bare.startswith("=") or is_sum or _AT_FORMULA.match(bare) else cell


def without_guard(cell: str) -> str:
    """For matching a cell that has been through one of our CSV files with its original."""
    return cell[1:] if _GUARDED.match(cell) else cell
