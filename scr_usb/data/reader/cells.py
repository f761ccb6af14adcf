"""What a cell means, and what a run of cells or a column's name says about the column."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

MAX_CELL = 100_000

TEXT_WORDS = {
    *("text", "sentence", "review", "tweet", "comment", "message", "reply", "content", "body"),
    *("feedback", "document", "utterance", "phrase", "post", "response", "ori"),
}
LABEL_WORDS = {"label", "sentiment", "class", "target"}
_OTHER_WORDS = {"id", "index", "date", "rating", "star", "score", "category", "polarity"}

# How R, pandas, databases and spreadsheets write a blank. "none" is too often a real class.
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "#value!", "#ref!", "#div/0!"}
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?")


def to_text(value: object) -> str:
    """A cell of any format as a string without outer spaces."""
    if value is None or value != value:  # NaN
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


@lru_cache(maxsize=1024)
def to_label(cell: str) -> str | None:
    """One spelling for each class: "Positive " is "positive", and "1.0" is "1"."""
    label = " ".join(unicodedata.normalize("NFKC", cell).lower().replace("−", "-").split())
    if is_number(label):
        return str(int(label)) if label.isdigit() else to_text(float(label.replace(",", ".")))
    return None if label in _MISSING else label


def to_labels(cells: Iterable[str]) -> list[str]:
    return [label for label in map(to_label, cells) if label]


def is_number(label: str) -> bool:
    return len(label) < 40 and bool(_NUMBER.fullmatch(label))


def is_short(cell: str) -> bool:
    """Short enough for a class or a column's name, and not ended like a sentence."""
    return len(cell) <= 40 and len(cell.split()) <= 4 and not cell.endswith((*".!?。",))


def are_classes(labels: list[str]) -> bool:
    """Short values that repeat, as opposed to texts, identifiers and measurements."""
    distinct = set(labels)
    if len(distinct) > 20 and any("." in label and is_number(label) for label in distinct):
        return False
    most = len(labels) - 1 if len(distinct) <= 5 else len(labels) / 2
    return len(distinct) <= most and 2 * sum(map(is_short, distinct)) > len(distinct)


def keyword(name: str) -> str:
    """The word that says what a column holds: "text" in "reviewText", "id" in "Review ID"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) if is_short(name) else []
    word = words[-1].lower() if words else ""
    return word if word == "class" else word.removesuffix("s")


def is_column_name(cell: str) -> bool:
    return len(cell.split()) <= 2 and keyword(cell) in TEXT_WORDS | LABEL_WORDS | _OTHER_WORDS
