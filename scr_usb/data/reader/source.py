"""A file that is being read: what the user said about it, and what the reader has to tell back."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from scr_usb.errors import ScrError


@dataclass(frozen=True)
class ReadOptions:
    """The answers to the reader's questions. None leaves a choice to it."""

    text_column: str | None = None
    label_column: str | None = None
    classes: tuple[str, ...] | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    quotes: str | None = None
    usual_text_column: str | None = None
    """The column that a model was fitted on, which is taken if the file has it."""
    usual_label_column: str | None = None
    prefix: str = "--"
    """What the options of this file start with, for a command that reads two."""

    def flag(self, name: str) -> str:
        is_second_file = self.prefix != "--"
        return self.prefix + (name.removeprefix("text-") if is_second_file else name)

    @property
    def column_names(self) -> set[str]:
        """In lower case. A row that holds one is likely to be the header."""
        given = (self.text_column, self.label_column)
        usual = (self.usual_text_column, self.usual_label_column)
        return {name.casefold() for name in given + usual if name and not name.isdigit()}


@dataclass
class Source:
    path: Path
    options: ReadOptions
    findings: dict[str, str] = field(default_factory=dict)
    """Each choice that was made, such as {"sheet": "2024"}."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows by the reason for leaving them out. It is complete once all rows have been read."""

    def error(self, message: str) -> ScrError:
        return ScrError(f"{self.path}: {message}")

    def refuse_options(self, form: str, *names: str) -> None:
        for name in names:
            if getattr(self.options, name) is not None:
                raise self.error(f"{self.options.flag(name)} does not apply to {form}. Drop it.")

    def account(self, rows: int) -> str:
        found = "".join(f"; {what}: {value}" for what, value in self.findings.items())
        skipped = ", ".join(f"{count:,} {why}" for why, count in self.skipped.items() if count)
        return f"Read {self.path}: {rows:,} rows{found}; rows skipped: {skipped or 'none'}."
