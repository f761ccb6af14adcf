"""Tells the formats apart, and opens each as a table."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice
from pathlib import Path

from scr_usb.data.reader.cells import TEXT_WORDS, keyword
from scr_usb.data.reader.delimited import delimited_table
from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.records import json_table
from scr_usb.data.reader.table import Table, find_table, named_table
from scr_usb.errors import ScrError, first_line

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def open_table(path: Path, chosen: Sequence[str]) -> Table:
    """`chosen` are the column names that the user gave, which help to find the header."""
    with path.open("rb") as file:
        if not file.seekable():
            raise ScrError(f"{path} is a pipe, which can be read only once. Save it as a file.")
        start = file.read(4)
    if start == b"PK\x03\x04":
        return _workbook(path, chosen)
    if start == b"PAR1":
        return _parquet(path)
    lines = Lines(path)
    head = "".join(islice(filter(str.strip, lines.pieces(1000)), 5))
    if path.suffix.lower() in {".json", ".jsonl", ".ndjson"} or _JSON_START.match(head):
        return json_table(path, lines, chosen)
    return delimited_table(path, lines, chosen)


def _workbook(path: Path, chosen: Sequence[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(path.read_bytes()))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise ScrError(
            f"{path}: not a readable workbook ({first_line(error)}). "
            "Unpack it if it is an archive, or save it again as xlsx."
        ) from error
    tables = {
        name: find_table(path, sheet.to_python(skip_empty_area=False), chosen)
        for name, sheet in sheets.items()
        if sheet.height
    }
    with_texts = [
        table
        for table in tables.values()
        if any(name in chosen or keyword(name) in TEXT_WORDS for name in table.names)
    ]
    if len(with_texts) == 1:
        return with_texts[0]
    if len(tables) > 1:
        raise ScrError(
            f"{path}: several sheets could hold the texts: {', '.join(tables)}. "
            "Hide the others, or save the right one as its own file."
        )
    return next(iter(tables.values()), Table([], iter([])))


def _parquet(path: Path) -> Table:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    def names_then_rows() -> Iterator[Sequence[object]]:
        try:
            file = ParquetFile(path)
            yield file.schema_arrow.names
            for batch in file.iter_batches(batch_size=4096):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (ArrowException, OSError) as error:
            raise ScrError(
                f"{path}: not a readable Parquet file ({first_line(error)}). Export it again."
            ) from error

    rows = names_then_rows()
    return named_table(path, next(rows), rows)
