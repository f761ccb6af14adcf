"""Which texts are one text, and which labels each was given."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from scr_usb.output.spreadsheet import without_guard


def text_key(text: str) -> str:
    """Texts that differ only in case or spacing are one text."""
    return "".join(text.casefold().split())


def users_text_key(text: str) -> str:
    """A user's text may also have been through one of our CSV files, or a Mac's clipboard."""
    return text_key(unicodedata.normalize("NFC", without_guard(text)))


@dataclass(slots=True)
class Votes:
    text: str
    """As it was first written."""
    labels: dict[str, int] = field(default_factory=dict)
    """How often it was given each. A Counter is too slow to make for every text."""

    @property
    def is_disputed(self) -> bool:
        return len(self.labels) > 1

    def commonest(self) -> list[str]:
        """Several on a tie, and none for an unlabelled text."""
        return [label for label, n in self.labels.items() if n == max(self.labels.values())]


def count_votes(
    rows: Iterable[tuple[str, str | None]], key: Callable[[str], str] = text_key
) -> list[Votes]:
    """For each distinct text, in the order in which they first occur."""
    found: dict[str, Votes] = {}
    for text, label in rows:
        votes = found.get(name := key(text)) or found.setdefault(name, Votes(text))
        if label is not None:
            votes.labels[label] = votes.labels.get(label, 0) + 1
    return list(found.values())
