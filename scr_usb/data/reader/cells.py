"""What a cell means, and what a run of cells or a column's name says about the column."""

import json
import re
from collections.abc import Sequence

MAX_CELL = 100_000

TEXT_WORDS = {
    *("text", "sentence", "review", "tweet", "comment", "message", "reply", "content", "body"),
    *("feedback", "document", "utterance", "phrase", "post", "response", "ori"),
    *("description", "verbatim"),
}
LABEL_WORDS = {"label", "sentiment", "class", "target"}
_OTHER_WORDS = {
    "id",
    "index",
    "date",
    "timestamp",
    "rating",
    "star",
    "score",
    "category",
    "polarity",
}

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?")
# Letters between spaces, or two characters of a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d_][^\s\u0e00-\u0eff\u3040-\u9fff]*")


def to_text(value: object) -> str:
    """A cell of any format as a string without outer spaces, for judging it or training on it."""
    if isinstance(value, str):
        return whole_characters(value).replace("\r\n", "\n").replace("\r", "\n").strip()
    if isinstance(value, list):  # How annotation tools keep a label.
        return to_text(value[0]) if len(value) == 1 else as_written(value or None)
    return as_written(value).strip()


def as_written(value: object) -> str:
    """A cell of any format as a file without types holds it."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):  # Some programs write Parquet's strings as binary.
        return value.decode(errors="backslashreplace")
    if value is None or value != value:  # NaN
        return ""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
    return f"{value:.0f}" if is_whole else str(value)


def whole_characters(text: str) -> str:
    """A cut-off tweet can end in half an emoji, which no tokenizer accepts."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER.fullmatch(cell))


def count_words(cell: str) -> int:
    return len(_WORD.findall(cell[:200]))


def is_short(cell: str) -> bool:
    """Short enough for a class or a column's name, and not ended like a sentence."""
    return len(cell) <= 40 and len(cell.split()) <= 4 and not cell.endswith((*".!?。",))


def are_classes(labels: Sequence[str]) -> bool:
    """Short values that repeat, as opposed to texts, identifiers and measurements."""
    distinct = set(labels)
    if len(distinct) > 20 and any("." in label and is_number(label) for label in distinct):
        return False
    most = len(labels) - 1 if len(distinct) <= 5 else min(len(labels) / 2, 1000)
    return len(distinct) <= most and 2 * sum(map(is_short, distinct)) > len(distinct)


def keyword(name: str) -> str:
    """The word that says what a column holds: "text" in "reviewText", "id" in "Review ID"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) if is_short(name) else []
    word = words[-1].lower() if words else ""
    return word if word == "class" else word.removesuffix("s")


def is_column_name(cell: str) -> bool:
    return len(cell.split()) <= 2 and keyword(cell) in TEXT_WORDS | LABEL_WORDS | _OTHER_WORDS
