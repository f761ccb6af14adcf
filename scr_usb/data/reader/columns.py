"""Finds the text and label columns, or says which ones the user has to choose between."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from scr_usb.data.reader.cells import (
    LABEL_WORDS,
    TEXT_WORDS,
    are_classes,
    is_number,
    is_short,
    keyword,
    to_labels,
)
from scr_usb.data.reader.table import SAMPLE_ROWS
from scr_usb.errors import ScrError

_LETTERS = re.compile(r"[^\W\d_]")
# Two words, or a run of a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d_]\S{0,20}\s+\S{0,20}[^\W\d_]|[\u0e00-\u0eff\u3040-\u9fff]{4}")
_DATE = re.compile(r"\d+[-/.:]\d+[-/.:]\d+")


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]


def find_texts(
    path: Path, columns: list[Column], chosen: str | None, option: str = "--text-column"
) -> Column:
    if chosen:
        column = lookup(path, columns, chosen, option)
        if not any(column.cells):
            raise ScrError(f"{path}: column '{column.name}' is empty. Name another with {option}.")
        return column
    filled = [c for c in columns if any(c.cells) and keyword(c.name) not in LABEL_WORDS]
    worded = [column for column in filled if _mostly(_LETTERS, column)]
    free = [column for column in worded if not are_classes(to_labels(_sample(column)))]
    named = [column for column in filled if keyword(column.name) in TEXT_WORDS]
    candidates = (
        [column for column in named if column in free or column.name.lower() == "text"]
        or [column for column in free if _mostly(_PROSE, column)]
        or [column for column in named if column in worded]
        or free
        or (worded if len(columns) == 1 else [])
    )
    if not candidates:
        raise ScrError(
            f"{path}: no column looks like text. Columns: {_listed(columns)}. "
            f"Name one with {option}."
        )
    return _only(path, candidates, "texts", option)


def find_labels(
    path: Path, columns: list[Column], text_column: str, chosen: str | None
) -> Column | None:
    if chosen:
        candidates = [lookup(path, columns, chosen, "--label-column")]
        if candidates[0].name == text_column:
            raise ScrError(
                f"{path}: column '{text_column}' cannot hold both the texts and the labels. "
                "Name two columns with --text-column and --label-column."
            )
    elif not (candidates := _label_candidates([c for c in columns if c.name != text_column])):
        return None
    column = _only(path, candidates, "labels", "--label-column")
    labels = to_labels(column.cells)
    distinct = set(labels)
    few = len(distinct) <= 20 and (all(map(is_short, distinct)) or len(distinct) <= len(labels) / 2)
    if not (few or are_classes(labels) or len(distinct) <= len(labels) / 10):
        raise ScrError(
            f"{path}: column '{column.name}' holds free text or measurements, not classes "
            f"({len(distinct):,} different values in {len(labels):,} rows). "
            f"Columns: {_listed(columns)}. Name the labels with --label-column."
        )
    return column


def _label_candidates(columns: list[Column]) -> list[Column]:
    if named := [column for column in columns if keyword(column.name) in LABEL_WORDS]:
        return named
    repeating, few = [], []
    for column in columns:
        if keyword(column.name) in {"id", "index"} or _mostly(_DATE, column):
            continue
        labels = to_labels(column.cells)
        distinct = set(labels)
        if len(distinct) > 1 and are_classes(labels):
            repeating.append(column)
        elif 0 < len(distinct) <= 5 and all(map(is_short, distinct)):
            # One class, or too few labels to repeat. Row numbers look the same.
            counts = len(labels) == len(distinct) > 2 and all(map(is_number, distinct))
            if not counts or len(labels) < len(column.cells):
                few.append(column)
    return repeating or few


def lookup(path: Path, columns: list[Column], name: str, option: str) -> Column:
    """By name, then by name in any case, then by number."""
    matches = (
        [column for column in columns if column.name == name]
        or [column for column in columns if column.name.casefold() == name.strip().casefold()]
        or [column for number, column in enumerate(columns, 1) if str(number) == name]
    )
    if not matches:
        raise ScrError(
            f"{path}: there is no column '{name}'. Columns: {_listed(columns)}. "
            f"Name one with {option}."
        )
    return matches[0]


def _only(path: Path, candidates: list[Column], role: str, option: str) -> Column:
    if len(candidates) > 1:
        raise ScrError(
            f"{path}: several columns could hold the {role}: {_listed(candidates)}. "
            f"Name one with {option}."
        )
    return candidates[0]


def _listed(columns: list[Column]) -> str:
    """A bare number tells the user nothing, so it comes with the column's first value."""
    return ", ".join(
        f"{column.name} ({next(filter(None, column.cells), '')[:30]!r})"
        if column.name.isdigit()
        else column.name
        for column in columns
    )


def _sample(column: Column) -> list[str]:
    return list(islice(filter(None, column.cells), SAMPLE_ROWS))


def _mostly(pattern: re.Pattern[str], column: Column) -> bool:
    sample = _sample(column)
    return 2 * sum(bool(pattern.search(cell[:100])) for cell in sample) >= len(sample) > 0
