"""A user's rows as one row a text, and their parts for training and validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from scr_usb.data.corpora import Row
from scr_usb.data.splits import NO_LABEL, Splits, shuffled, sorted_classes, text_key
from scr_usb.errors import ScrError

VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Rows:
    labelled: list[Row]
    unlabelled: list[Row]
    disputed: frozenset[str]
    """Texts that were given several labels."""
    duplicates: int
    source: str


def merge(texts: Sequence[str], labels: Sequence[str | None], source: str) -> Rows:
    """A text with several labels gets its commonest, or none if that is a tie."""
    first: dict[str, str] = {}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for text, label in zip(texts, labels, strict=True):
        first.setdefault(key := text_key(text), text)
        if label is not None:
            votes[key][label] += 1
    winners = {}
    for key, counts in votes.items():
        (label, most), *others = counts.most_common(2)
        if not others or most > others[0][1]:
            winners[key] = label
    _check_classes(Counter(winners.values()), set(labels) - {None}, source)
    return Rows(
        [Row(first[key], label) for key, label in winners.items()],
        [Row(text, NO_LABEL) for key, text in first.items() if key not in winners],
        frozenset(first[key] for key, counts in votes.items() if len(counts) > 1),
        len(texts) - len(first),
        source,
    )


def _check_classes(counts: Counter[str], given: set, source: str) -> None:
    if len(given) < 2:
        found = f"only the label '{min(given)}'" if given else "no labels"
        raise ScrError(
            f"{source} has {found}, and a classifier needs two classes. "
            "Label some texts of each, or name their column with --label-column."
        )
    if rare := sorted(label for label in given if counts[label] < 2):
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
