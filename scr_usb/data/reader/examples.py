"""What commands ask of a file: its texts, its texts and labels, or named columns."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from scr_usb.data.reader import columns as choosing
from scr_usb.data.reader.formats import open_table
from scr_usb.data.reader.labels import interpret
from scr_usb.data.reader.source import ReadOptions, Source
from scr_usb.data.reader.table import Row, Table
from scr_usb.output import progress

_ROWS_TO_JUDGE = 5000
_NO_OPTIONS = ReadOptions()
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Examples:
    """The rows that have a text, in order. Without a header, columns are named "1", "2", ..."""

    texts: list[str]
    labels: list[str | None]
    """Each row's class by its key, which ignores case and spacing. None is unlabelled."""
    class_names: dict[str, str]
    """The user's spelling of each key."""
    text_column: str
    label_column: str | None
    source: Source
    rows: list[int]
    """Each text's number among the file's data rows, from 1."""
    columns: list[str]
    values: list[tuple[object, ...]]
    """Of every data row, as the file has them. It may have been edited before they are needed."""

    @property
    def cells(self) -> list[str]:
        """Each row's label as the user spells it, or nothing."""
        return [self.class_names[key] if key else "" for key in self.labels]

    def announce(self) -> None:
        progress.say(self.source.account(len(self.texts)))


@dataclass(frozen=True)
class TextTable:
    table: Table
    rows: Iterator[tuple[Row, str]]
    """Each with its text, which is empty if it has none."""
    source: Source


def open_texts(path: Path, options: ReadOptions = _NO_OPTIONS) -> TextTable:
    """For a file of any size: the column of texts is judged from the first rows."""
    source = Source(path, options)
    table = open_table(source)
    first = list(islice(table.rows, _ROWS_TO_JUDGE))
    name = choosing.find_texts(source, choosing.gather(source, table.names, first)).name
    source.findings["texts"] = f"column '{name}'"
    rows = _with_texts(source, chain(first, table.rows), table.names.index(name))
    return TextTable(table, rows, source)


def read_texts(path: Path, options: ReadOptions = _NO_OPTIONS) -> list[str]:
    """The non-blank texts in order, whatever the labels are like. It says what it read."""
    opened = open_texts(path, options)
    texts = [text for _, text in opened.rows if text]
    progress.say(opened.source.account(len(texts)))
    return texts


def read_examples(
    path: Path, options: ReadOptions = _NO_OPTIONS, known_classes: Collection[str] | None = None
) -> Examples:
    """Doubtful labels raise a question, unless the caller has `known_classes` to check them by."""
    source = Source(path, options)
    table = open_table(source)
    # Whole columns, because the few labels of a large file may all be at its end.
    lines: list[int] = []
    values: list[tuple[object, ...]] = []

    def rows() -> Iterator[Row]:
        for row, is_total in _with_total_marked(source, table.rows):
            lines.append(row.number)
            values.append(tuple(row.values))
            if not is_total:
                yield row

    columns = choosing.gather(source, table.names, rows())
    texts = choosing.find_texts(source, columns)
    others = {number for column in columns for number in column.cells} - texts.cells.keys()
    source.skipped["without a text"] += len(others)
    for column in columns:
        for number in others:
            column.cells.pop(number, None)
    labelled = choosing.find_labels(source, columns, texts)
    cells = [labelled.cells.get(number, "") if labelled else "" for number in texts.cells]
    option = "--classes" if known_classes is None else None
    labels = interpret(cells, path, options.classes, option, known_classes or ())
    source.findings["texts"] = f"column '{texts.name}'"
    source.findings["labels"] = f"column '{labelled.name}'" if labelled else "none"
    source.findings |= labels.findings()
    numbers = [number for number, line in enumerate(lines, 1) if line in texts.cells]
    found = (list(texts.cells.values()), labels.keys, labels.names)
    label_column = labelled.name if labelled else None
    return Examples(*found, texts.name, label_column, source, numbers, table.names, values)


def open_columns(
    path: Path, options: ReadOptions, chosen: Mapping[str, str], optional: Sequence[str] = ()
) -> Iterator[list[str]]:
    """The cells of the two columns that `chosen` names by option, and then of the optional ones.

    A row without both is left out. At its end it says what it read.
    """
    one, other = chosen.values()
    source = Source(path, replace(options, text_column=one, label_column=other))
    table = open_table(source)
    first = list(islice(table.rows, 1))
    columns = choosing.gather(source, table.names, first)
    names = [choosing.lookup(source, columns, name, flag).name for flag, name in chosen.items()]
    source.findings["columns"] = ", ".join(names)
    places = [table.names.index(n) if n in table.names else None for n in (*names, *optional)]
    count = 0
    for row in chain(first, table.rows):
        cells = ["" if at is None else row.cells[at] for at in places]
        if all(cells[:2]):
            count += 1
            yield cells
        else:
            source.skipped["without both texts"] += 1
    progress.say(source.account(count))


def _with_texts(source: Source, rows: Iterable[Row], at: int) -> Iterator[tuple[Row, str]]:
    for row, is_total in _with_total_marked(source, rows):
        source.skipped["without a text"] += not (is_total or row.cells[at])
        yield row, "" if is_total else row.cells[at]


def _with_total_marked(source: Source, rows: Iterable[Row]) -> Iterator[tuple[Row, bool]]:
    """A spreadsheet's last row may sum up the others."""
    last = None
    for row in rows:
        if last:
            yield last, False
        last = row
    if last:
        first, *others = [*filter(None, last.cells)] or [""]
        is_total = bool(_TOTAL.fullmatch(first)) and all(map(_is_figure, others))
        source.skipped["of totals"] += is_total
        yield last, is_total


def _is_figure(cell: str) -> bool:
    return not any(map(str.isalpha, cell)) or cell.startswith("=")
