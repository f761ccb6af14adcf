"""Separated values and plain lines.

A dialect sniffer splits prose at its commas, so a separator counts here only if it makes a table
of texts: a header, a column of classes or rows of one width.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from scr_usb.data.reader import quoting
from scr_usb.data.reader.cells import MAX_CELL, are_classes, is_column_name, is_number
from scr_usb.data.reader.header import MAX_TITLE_ROWS
from scr_usb.data.reader.labels import label_keys
from scr_usb.data.reader.lines import Lines
from scr_usb.data.reader.source import Source
from scr_usb.data.reader.table import SAMPLE_ROWS, Table, find_table, too_long

SEPARATORS = "\t;|,"  # the rarest in prose first, which wins a tie
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}
_ONE_COLUMN = "\x1f"
# "A text.@neutral", "neutral:A text" and fastText's "__label__neutral A text".
_MARK = r"(?P<mark> ?[@#:=~^*|>/]{1,3} ?| -{1,3} )"
_MARK_THEN_LABEL = re.compile(rf"{_MARK}(?P<label>[-+]?\w[\w -]{{0,30}})$")
_LABEL_THEN_MARK = re.compile(rf"^(?P<label>[-+]?\w[\w-]{{0,30}}){_MARK}(?!/)")
_FASTTEXT = re.compile(r"((?:__label__\S+\s+)+)(.*)", re.DOTALL)
_FEWEST_MARKED_LINES = 6


def delimited_table(source: Source, lines: Lines, tabular: bool) -> Table:
    """`tabular` is for a file whose name says that it is a table."""
    for number, line in enumerate(lines.pieces(10 * MAX_CELL + 1), 1):
        if len(line) > 10 * MAX_CELL:
            raise too_long(source, number)
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROWS))
    given = source.options.separator
    if given is None and any(map(_FASTTEXT.match, sample)):
        return find_table(source, (_fasttext_cells(line) for line in lines))
    if given is None:
        separator = _separator(source, lines, sample, tabular)
    else:
        separator = _NAMED_SEPARATORS.get(given, given)
    if not separator:
        rows = quoting.split_rows(source, lines, _ONE_COLUMN) if tabular else _plain(lines)
        return find_table(source, rows, may_have_header=tabular)
    if len(separator) == 1 and separator in SEPARATORS:
        return find_table(source, quoting.split_rows(source, lines, separator))
    source.findings["separator"] = repr(separator)
    return find_table(source, _split_once(lines, sample, separator))


def _plain(lines: Lines) -> Iterator[list[str]]:
    return ([line.rstrip("\r\n")] for line in lines)


def _fasttext_cells(line: str) -> list[object]:
    if not (found := _FASTTEXT.match(line := line.rstrip("\r\n"))):
        return ["", line]
    labels = [label.removeprefix("__label__") for label in found[1].split()]
    return [labels if len(labels) > 1 else labels[0], found[2]]


def _split_once(lines: Lines, sample: list[str], separator: str) -> Iterator[list[str]]:
    """Texts may hold such a separator themselves, so it counts only beside the label."""
    heads = label_keys(line.partition(separator)[0] for line in sample)
    tails = label_keys(line.rpartition(separator)[2] for line in sample)
    label_first = len(set(heads)) < len(set(tails))
    cuts = max(1, min((line.count(separator) for line in sample), default=1))
    for [line] in _plain(lines):
        cells = (str.split if label_first else str.rsplit)(line, separator, cuts)
        yield ["", line] if label_first and len(cells) == 1 else cells


def _separator(source: Source, lines: Lines, sample: list[str], tabular: bool) -> str:
    """Empty for one text a line."""
    evidence = {each: _evidence(source, lines, sample, each, tabular) for each in SEPARATORS}
    if any(evidence.values()):
        return max(evidence, key=evidence.__getitem__)
    for pattern in (_MARK_THEN_LABEL, _LABEL_THEN_MARK):
        found = [match for line in sample if (match := pattern.search(line.strip()))]
        marks = Counter(match["mark"] for match in found)
        mark = max(marks, key=marks.__getitem__, default="")
        labels = label_keys(match["label"] for match in found if match["mark"] == mark)
        is_usual = 2 * len(found) > len(sample) and len(marks) == 1
        # In a partly labelled file, a few lines have words behind a mark without spaces.
        in_part = len(labels) >= max(_FEWEST_MARKED_LINES, 3 * len(set(labels)))
        in_part = in_part and mark == mark.strip() and "".join(labels).isalpha()
        if (is_usual or in_part) and len(set(labels)) > 1 and are_classes(labels):
            flag = source.options.flag("separator")
            # Prose would have a space beside the mark, as tweets have before "@shop" or "#sad".
            if marks[mark] == len(sample) and mark == mark.strip():
                return mark
            raise source.error(
                f"does {mark!r} part each text from a label, such as '{labels[0]}'? "
                f"Pass {flag}={mark!r} if so, and {flag} none if each line is one text."
            )
    return ""


def _evidence(
    source: Source, lines: Lines, sample: list[str], separator: str, tabular: bool
) -> float:
    """How strongly the file looks like a table with this separator; 0 if it does not."""
    rows = quoting.sample_rows(lines, separator)
    split = [row for row in rows if len(row) > 1]
    if not split:
        # Labels that only start far down must not pass for the ends of plain lines.
        tails = (line.rpartition("\t")[2] for line in lines if "\t" in line.strip())
        return separator == "\t" and are_classes(label_keys(islice(tails, SAMPLE_ROWS)))
    even = Counter(map(len, split)).most_common(1)[0][1] / len(rows)
    most = len(split) > len(rows) / 2
    # Prose puts a space after its commas; programs do not.
    tight = sum(line.count(separator) > line.count(f"{separator} ") for line in sample)
    by_program = separator == "\t" or tight > len(split) / 2

    first, given = [cell.strip() for cell in split[0]], source.options.column_names
    near_top = rows.index(split[0]) < MAX_TITLE_ROWS
    names = near_top * sum(is_column_name(cell) or cell.casefold() in given for cell in first)
    if (names and by_program) or (names > 1 and most):
        return 2 + even
    if most or (by_program and (tabular or separator == "\t")):
        for edge in (0, -1) if by_program else (-1,):
            labels = label_keys(row[edge] for row in split)
            # A few lines of prose may all end in ", thanks".
            convincing = by_program or tabular or 1 < len(set(labels)) <= len(labels) / 3
            if convincing and are_classes(labels):
                return 1 + even
    numbered = all(is_number(row[0].strip()) for row in split[1:] or split)
    regular = numbered or (by_program and (tabular or separator != ","))
    # A tab is rare in prose, so rows that all have one are a table however ragged they are.
    return even if regular and (even > 0.6 or (separator == "\t" and most)) else 0
