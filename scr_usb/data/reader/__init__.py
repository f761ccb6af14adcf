"""The one reader of users' files. docs/files.md describes what it accepts."""

from dataclasses import dataclass
from pathlib import Path

from scr_usb.data.reader.cells import to_label
from scr_usb.data.reader.columns import Column, find_labels, find_texts
from scr_usb.data.reader.formats import open_table
from scr_usb.errors import ScrError


@dataclass(frozen=True)
class Examples:
    """The rows that have a text, in order. Without a header, columns are named "1", "2", ..."""

    texts: list[str]
    labels: list[str | None]  # None is unlabelled
    text_column: str
    label_column: str | None


def read_texts(path: Path, text_column: str | None = None) -> list[str]:
    """The non-blank texts in order, whatever the labels are like."""
    texts = find_texts(path, _read_columns(path, text_column), text_column)
    return [text for text in texts.cells if text]


def read_examples(
    path: Path, text_column: str | None = None, label_column: str | None = None
) -> Examples:
    """The non-blank texts in order, each with its label."""
    columns = _read_columns(path, text_column, label_column)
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


def _read_columns(path: Path, *chosen: str | None) -> list[Column]:
    table = open_table(path, [name for name in chosen if name])
    # Whole columns, because the few labels of a large file may all be at its end.
    rows = list(table.rows)
    if not rows:
        raise ScrError(f"{path}: the file holds no texts. Give a file with one text a row.")
    return [Column(name, [row[at] for row in rows]) for at, name in enumerate(table.names)]
