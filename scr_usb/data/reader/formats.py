"""Tells the formats apart by their first bytes, and opens each as a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from scr_usb.data.reader.delimited import delimited_table
from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.records import json_table
from scr_usb.data.reader.source import Source
from scr_usb.data.reader.table import Table, named_table
from scr_usb.data.reader.workbook import workbook_table
from scr_usb.errors import ScrError, first_line

_XLSX, _XLS, _PARQUET, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_MARKUP_START = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)


def open_table(source: Source) -> Table:
    with source.path.open("rb") as file:
        if not file.seekable():
            raise ScrError(f"{source.path} is a pipe, which can be read only once. Save it first.")
        start = file.read(4)
    if start in (_XLSX, _XLS):
        source.refuse_options("a workbook", "encoding", "separator", "quotes")
        return workbook_table(source, is_xlsx=start == _XLSX)
    source.refuse_options("this file, which is no workbook", "sheet")
    if start == _PARQUET:
        source.refuse_options("Parquet", "encoding", "separator", "header", "quotes")
        return _parquet(source)
    lines = Lines(source, compressed=start.startswith(_GZIP))
    suffix = Path(source.path.name.lower().removesuffix(".gz")).suffix
    head = "".join(islice(filter(str.strip, lines.pieces(1000)), 5))
    if _MARKUP_START.match(head):
        raise source.error("this is HTML or XML. Open it in a spreadsheet and save it as xlsx.")
    if suffix in {".json", ".jsonl", ".ndjson"} or _JSON_START.match(head):
        source.refuse_options("JSON", "separator", "quotes")
        return json_table(source, lines)
    return delimited_table(source, lines, tabular=suffix in {".csv", ".tsv"})


def _parquet(source: Source) -> Table:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    def schema_then_rows() -> Iterator[Any]:
        try:
            file = ParquetFile(source.path)
            yield file.schema_arrow
            for batch in file.iter_batches(batch_size=4096):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (ArrowException, OSError) as error:
            raise source.error(
                f"not a readable Parquet file ({first_line(error)}). Export it again."
            ) from error

    rows: Iterator[Sequence[object]] = schema_then_rows()
    schema: Any = next(rows)
    return replace(named_table(source, schema.names, rows), schema=schema)
