"""The one reader of users' files. docs/reference/files.md describes what it accepts."""

from scr_usb.data.reader.examples import (
    Examples,
    TextTable,
    open_columns,
    open_texts,
    read_examples,
    read_texts,
)
from scr_usb.data.reader.source import ReadOptions

__all__ = [
    "Examples",
    "ReadOptions",
    "TextTable",
    "open_columns",
    "open_texts",
    "read_examples",
    "read_texts",
]
