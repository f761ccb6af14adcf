"""A user's rows as one row a text, and their parts for training and validation."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scr_usb.data.corpora import Row
from scr_usb.data.duplicates import count_votes, users_text_key
from scr_usb.data.splits import NO_LABEL, Splits, shuffled, sorted_classes
from scr_usb.errors import ScrError

VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class UserData:
    texts: Sequence[str]
    labels: Sequence[str | None]
    class_names: Mapping[str, str] = field(default_factory=dict)
    """How the model is to spell each label, where that is not as `labels` has it."""
    source: str = "the data"
    columns: tuple[str, str | None] | None = None
    """Of the texts and the labels, for the model to remember."""


@dataclass(frozen=True)
class Rows:
    labelled: list[Row]
    unlabelled: list[Row]
    disputed: frozenset[str]
    """Texts that were given several labels."""
    duplicates: int
    data: UserData

    def name_of(self, label: str) -> str:
        return self.data.class_names.get(label, label)

    def class_counts(self) -> dict[str, int]:
        counts = Counter(row.label for row in self.labelled)
        return {self.name_of(label): counts[label] for label in sorted_classes(counts)}


def merge(data: UserData) -> Rows:
    """A text with several labels gets its commonest, or none if that is a tie."""
    distinct = count_votes(zip(data.texts, data.labels, strict=True), key=users_text_key)
    decided = [(votes.text, votes.commonest()) for votes in distinct]
    rows = Rows(
        [Row(text, winners[0]) for text, winners in decided if len(winners) == 1],
        [Row(text, NO_LABEL) for text, winners in decided if len(winners) != 1],
        frozenset(votes.text for votes in distinct if votes.is_disputed),
        len(data.texts) - len(distinct),
        data,
    )
    _check_classes(rows)
    return rows


def _check_classes(rows: Rows) -> None:
    given = {rows.name_of(label) for label in rows.data.labels if label is not None}
    source, counts = rows.data.source, rows.class_counts()
    if len(given) < 2:
        found = f"only the label '{min(given)}'" if given else "no labels"
        raise ScrError(
            f"{source} has {found}, and a classifier needs two classes. "
            "Label some texts of each, or name their column with --label-column."
        )
    if rare := sorted(name for name in given if counts.get(name, 0) < 2):
        raise ScrError(
            f"{source}: fewer than two different texts have the label "
            f"{', '.join(map(repr, rare[:10]))}, so there is not one to learn from and one to "
            "check on. Correct it if it is a slip, label more such texts, or clear it."
        )


def split(rows: Rows, most_validation: int, seed: int) -> Splits:
    """A fifth of each class validates. Disputed texts do so only if the class has no others."""
    by_class = defaultdict(list)
    for row in shuffled(rows.labelled, f"seed {seed}"):
        by_class[row.label].append(row)
    share = min(VALIDATION_SHARE, most_validation / len(rows.labelled))
    labelled, validation = [], []
    for group in by_class.values():
        group.sort(key=lambda row: row.text in rows.disputed)
        sure = sum(row.text not in rows.disputed for row in group)
        count = max(1, min(sure, round(share * len(group))))
        validation += group[:count]
        labelled += group[count:]
    pool = shuffled(rows.unlabelled, f"seed {seed}")
    return Splits(sorted_classes(by_class), labelled, pool, validation, test=[])
