"""Some rows of a user's file as a sheet to fill in, and the labels of such sheets."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scr_usb.data import writers
from scr_usb.data.duplicates import users_text_key
from scr_usb.data.reader import Examples, ReadOptions
from scr_usb.data.reader.formats import open_table
from scr_usb.data.reader.labels import interpret, spelling
from scr_usb.data.reader.source import Source
from scr_usb.errors import ScrError
from scr_usb.output import progress

ROW, SUGGESTED = "row", "suggested_label"


class Pick(NamedTuple):
    row: int | None
    """Among the file's data rows, from 1. None is for a text from elsewhere."""
    text: str
    label: str | None = None


def _headings(examples: Examples) -> tuple[str, str]:
    """Of the texts and the labels in a sheet. A file without a header has only numbers."""
    text, label = examples.text_column, examples.label_column
    return "text" if text.isdigit() else text, "label" if not label or label.isdigit() else label


def write(
    path: Path,
    examples: Examples,
    picks: Sequence[Pick],
    added: Mapping[str, Sequence[Any]],
    classes: Sequence[str],
) -> None:
    """The user's own columns, then `row`, then those `added`, with a value for each pick."""
    text_heading, label_heading = _headings(examples)
    names = [*examples.columns, *[None] * (examples.label_column is None)]
    text_at, label_at = names.index(examples.text_column), names.index(examples.label_column)
    ours = [ROW, *added]
    header = [
        writers.making_way(str(n), [*ours, text_heading, label_heading], names) for n in names
    ]
    header[text_at], header[label_at] = text_heading, label_heading
    rows = []
    for pick, *more in zip(picks, *added.values(), strict=True):
        own = examples.values[pick.row - 1] if pick.row else ()
        values: list[Any] = [*own, *[None] * len(names)][: len(names)]
        values[text_at], values[label_at] = pick.text, pick.label
        rows.append([*values, pick.row, *more])

    def arrow_schema() -> Any:
        import pyarrow as pa

        return pa.schema(
            zip(header + ours, writers.arrow_types(rows, len(header + ours)), strict=True)
        )

    columns = writers.Columns(header + ours, header + ours, arrow_schema, None, {label_at: classes})
    writers.writer_for(path)(path, columns, rows)


def with_labels(
    examples: Examples, more_texts: Sequence[str], sheets: Sequence[Path]
) -> tuple[list[str | None], dict[str, str]]:
    """A label for each of the file's texts and of `more_texts`, and the classes' spellings.

    A sheet beats the file and the sheets before it, in every copy of a text.
    """
    texts = [*examples.texts, *more_texts]
    cells = [*examples.cells, *[""] * len(more_texts)]
    filled = [pair for path in sheets for pair in _filled_in(path, examples)]
    typed = {users_text_key(text): cell for text, cell in filled}
    keys = list(map(users_text_key, texts)) if typed else []
    if strays := typed.keys() - keys:
        text = next(text for text, _ in filled if users_text_key(text) in strays)
        raise ScrError(
            f"A sheet labels {text[:40]!r}, which has no '{ROW}' and is not in "
            f"{examples.source.path}. Add the text there, or name its file with --unlabeled."
        )
    for place, key in enumerate(keys):
        cells[place] = typed.get(key, cells[place])
    where = ", ".join(map(str, [examples.source.path, *sheets]))
    classes = examples.source.options.classes
    labels = interpret(cells, where, classes, known=classes or ())
    for what, found in labels.findings().items():
        progress.say(f"Labels {what}: {found}.")
    return labels.keys, labels.names


def _filled_in(path: Path, examples: Examples) -> Iterator[tuple[str, str]]:
    """Each text as the user's file has it, with the label that the sheet gives it."""
    source, original = Source(path, ReadOptions(usual_text_column=ROW)), examples.source.path
    table, wanted = open_table(source), [ROW, *_headings(examples)]
    names = [name.casefold() for name in table.names]
    if absent := [name for name in wanted if name.casefold() not in names]:
        raise source.error(
            f"there is no column '{absent[0]}'. Give a file that suggest or audit wrote for "
            f"{original}, with its header. Columns: {', '.join(table.names)}."
        )
    text_of, count = dict(zip(map(str, examples.rows), examples.texts, strict=True)), 0
    for row in table.rows:
        number, text, label = (row.cells[names.index(name.casefold())] for name in wanted)
        if not label:
            continue
        if number:
            found = text_of.get(spelling(number))
            if found is None or not _is_resaved(text, found):
                raise source.error(
                    f"its row {row.number} has {text[:40]!r}, and row {number} of {original} has "
                    f"{repr(found[:40]) if found else 'no text'}. Restore that file's order, or "
                    f"clear the sheet's column '{ROW}' to match the rows by their texts alone."
                )
            text = found
        count += 1
        yield text, label
    progress.say(f"Read {path}: {count:,} labels.")


def _is_resaved(cell: str, text: str) -> bool:
    """A spreadsheet writes "?" for what its encoding lacks, and may change quotes and dashes."""

    def letters(words: str) -> str:
        kept = filter(str.isalnum, users_text_key(words))
        return "".join(filter(str.isascii, kept) if "?" in cell else kept)

    return letters(cell) == letters(text)
