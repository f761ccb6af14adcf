"""The one reader of users' files. docs/files.md describes what it accepts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from scr_usb.data.reader.cells import to_label
from scr_usb.data.reader.columns import Column, find_labels, find_texts, lookup
from scr_usb.data.reader.formats import open_table
from scr_usb.errors import ScrError

_ROWS_TO_JUDGE = 5000


@dataclass(frozen=True)
class Examples:
    """The rows that have a text, in order. Without a header, columns are named "1", "2", ..."""

    texts: list[str]
    labels: list[str | None]  # None is unlabelled
    text_column: str
    label_column: str | None


@dataclass(frozen=True)
class TextTable:
    names: list[str]
    rows: Iterator[list[str]]
    text_at: int


def open_texts(path: Path, text_column: str | None, option: str = "--text-column") -> TextTable:
    """For a file of any size: the column of texts is judged from the first rows."""
    table = open_table(path, [text_column] if text_column else [])
    first = list(islice(table.rows, _ROWS_TO_JUDGE))
    texts = find_texts(path, _columns(path, table.names, first), text_column, option)
    return TextTable(table.names, chain(first, table.rows), table.names.index(texts.name))


def open_columns(
    path: Path, chosen: Mapping[str, str], optional: Sequence[str] = ()
) -> Iterator[list[str]]:
    """Each row's cells in the columns that `chosen` names by option, then in the optional ones."""
    table = open_table(path, list(chosen.values()))
    first = list(islice(table.rows, 1))
    columns = _columns(path, table.names, first)
    names = [lookup(path, columns, name, option).name for option, name in chosen.items()]
    places = [
        table.names.index(name) if name in table.names else -1 for name in (*names, *optional)
    ]
    return ([row[at] if at >= 0 else "" for at in places] for row in chain(first, table.rows))


def read_texts(
    path: Path, text_column: str | None = None, option: str = "--text-column"
) -> list[str]:
    """The non-blank texts in order, whatever the labels are like."""
    table = open_texts(path, text_column, option)
    return [row[table.text_at] for row in table.rows if row[table.text_at]]


def read_examples(
    path: Path, text_column: str | None = None, label_column: str | None = None
) -> Examples:
    """The non-blank texts in order, each with its label."""
    table = open_table(path, [name for name in (text_column, label_column) if name])
    # Whole columns, because the few labels of a large file may all be at its end.
    columns = _columns(path, table.names, list(table.rows))
    texts = find_texts(path, columns, text_column)
    kept = [row for row, text in enumerate(texts.cells) if text]
    columns = [Column(column.name, [column.cells[row] for row in kept]) for column in columns]
    labels = find_labels(path, columns, texts.name, label_column)
    return Examples(
        texts=[texts.cells[row] for row in kept],
        labels=[to_label(cell) for cell in labels.cells] if labels else [None] * len(kept),
        text_column=texts.name,
        label_column=labels.name if labels else None,
    )


def _columns(path: Path, names: list[str], rows: list[list[str]]) -> list[Column]:
    if not rows:
        raise ScrError(f"{path}: the file holds no texts. Give a file with one text a row.")
    return [Column(name, [row[at] for row in rows]) for at, name in enumerate(names)]
