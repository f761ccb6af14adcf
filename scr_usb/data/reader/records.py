"""JSON and JSON Lines, in the layouts that people, pandas and USB write."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.table import Table, find_table, named_table
from scr_usb.errors import ScrError

MAX_KEYS = 1000  # each key is a column in every row
_VALUE_START = re.compile(r"\S")


def json_table(path: Path, lines: Lines, chosen: Sequence[str]) -> Table:
    try:
        records = _source(lines)
        if not any(isinstance(record, dict) for record in records()):
            rows = (record if isinstance(record, list) else [record] for record in records())
            return find_table(path, (map(_cell, row) for row in rows), chosen)
        names: dict[str, None] = {}
        for record in records():
            if not isinstance(record, dict | None):
                raise ValueError("objects are mixed with other values")
            names |= dict.fromkeys(name for name, _ in _fields(record or {}))
            if len(names) > MAX_KEYS:
                raise ValueError(f"its objects have over {MAX_KEYS:,} different keys")
    except (ValueError, RecursionError) as error:
        raise ScrError(
            f"{path}: the JSON cannot be read ({error}). Give a list of objects, or one a line."
        ) from error
    flat = (dict(_fields(record)) for record in records() if record)
    return named_table(path, names, (map(record.get, names) for record in flat))


def _source(lines: Lines) -> Callable[[], Iterable[Any]]:
    """JSON Lines stay on the disk. Any other JSON is read whole."""

    def line_by_line() -> Iterator[Any]:
        for line in lines:
            yield from _values(line)

    with suppress(ValueError):
        if sum(1 for _ in line_by_line()) > 1:
            return line_by_line
    values = list(_values("".join(lines)))
    records = _records(values[0]) if len(values) == 1 else values
    return lambda: records


def _values(text: str) -> Iterator[Any]:
    """Each top-level value, so that JSON and JSON Lines need no telling apart."""
    decoder, at = json.JSONDecoder(strict=False), 0
    while start := _VALUE_START.search(text, at):
        value, at = decoder.raw_decode(text, start.start())
        yield value


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if all(key.isdigit() for key in document):  # {"0": record, "1": record}
        return list(document.values())
    if all(isinstance(value, dict) for value in document.values()):
        if not all(key.isdigit() for value in document.values() for key in value):
            return list(document.values())  # {"name": record}
        keys = dict.fromkeys(key for value in document.values() for key in value)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    lists = [value for value in document.values() if isinstance(value, list) and value]
    wrapped = [value for value in lists if isinstance(value[0], dict | list)]
    if len(wrapped) > 1:
        raise ValueError("it holds several lists of records")
    if wrapped:  # {"data": [record, record]}
        return wrapped[0]
    if len(lists) == len(document):  # {"text": [...], "label": [...]}
        if len({len(column) for column in lists}) > 1:
            raise ValueError("its lists differ in length")
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return [document]


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)


def _cell(value: object) -> object:
    # A cut-off tweet can end in half an emoji ("\ud83d"), which no tokenizer accepts.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
