"""JSON and JSON Lines, in the layouts that people, pandas and USB write."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.source import Source
from scr_usb.data.reader.table import MAX_COLUMNS, Table, find_table, named_table

_VALUE_START = re.compile(r"\S")
Keys = tuple[str, ...]
"""The way to a value through nested objects."""


def json_table(source: Source, lines: Lines) -> Table:
    try:
        records = _source(lines)
        if not any(isinstance(record, dict) for record in records()):
            return find_table(source, (r if isinstance(r, list) else [r] for r in records()))
        columns: dict[Keys, None] = {}
        for record in records():
            if not isinstance(record, dict | None):
                raise ValueError("objects are mixed with other values")
            columns |= dict.fromkeys(_flat(record or {}))
            if len(columns) > MAX_COLUMNS:
                raise ValueError(f"its objects have over {MAX_COLUMNS:,} different keys")
    except (ValueError, RecursionError) as error:
        raise source.error(
            f"the JSON cannot be read ({error}). Give a list of objects, or one a line."
        ) from error
    rows = (list(map(_flat(record).get, columns)) for record in records() if record)
    table = named_table(source, map(".".join, columns), rows)
    return replace(table, objects=(record for record in records() if record))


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
        is_numbering = list(document) == list(map(str, range(len(document))))
        return list(document.values()) if is_numbering else _with_ids(document)
    if all(isinstance(value, dict) for value in document.values()):
        if not all(key.isdigit() for value in document.values() for key in value):
            return _with_ids(document)  # {"name": record}
        rows: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, column in document.items():  # {"text": {"0": ...}, "label": {"0": ...}}
            for number, value in column.items():
                rows[number][name] = value
        return list(rows.values())
    lists = [value for value in document.values() if isinstance(value, list) and value]
    wrapped = [value for value in lists if isinstance(value[0], dict | list)]
    if len(wrapped) > 1:
        raise ValueError("it holds several lists of records")
    if wrapped and isinstance(wrapped[0][0], list) and isinstance(document.get("columns"), list):
        return [dict(zip(document["columns"], row, strict=True)) for row in wrapped[0]]
    if wrapped:  # {"data": [record, record]}
        return wrapped[0]
    if len(lists) == len(document):  # {"text": [...], "label": [...]}
        if len({len(column) for column in lists}) > 1:
            raise ValueError("its lists differ in length")
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return [document]


def _with_ids(document: dict[str, Any]) -> list[Any]:
    records = [item if isinstance(item, dict) else {"text": item} for item in document.values()]
    name = "json_id" if any("id" in record for record in records) else "id"
    return [{name: key, **record} for key, record in zip(document, records, strict=True)]


def _flat(record: dict[str, Any]) -> dict[Keys, object]:
    is_label_studio = isinstance(record.get("annotations"), list) and "data" in record
    return dict(_fields(record)) | ({("label",): _choices(record)} if is_label_studio else {})


def _fields(record: dict[str, Any], outer: Keys = ()) -> Iterator[tuple[Keys, object]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, (*outer, str(key)))
        else:
            yield (*outer, str(key)), value


def _choices(task: dict[str, Any]) -> list[str]:
    """The classes that were chosen for a task of Label Studio's JSON export."""
    chosen: list[str] = []
    for annotation in task["annotations"]:
        match annotation:
            case {"result": list(results)} if not annotation.get("was_cancelled"):
                for result in results:
                    match result:
                        case {"value": {"choices": list(choices)}}:
                            chosen += map(str, choices)
    return list(dict.fromkeys(chosen))
