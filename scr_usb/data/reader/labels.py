"""From the cells of a label column to classes: one key for each, and the user's spelling of it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from scr_usb.data.reader.cells import is_number
from scr_usb.errors import ScrError
from scr_usb.output.spreadsheet import without_guard

# How R, pandas, databases, spreadsheets and people write that there is no label.
_NO_LABEL = re.compile(
    r"|na|#?n/a|<na>|nan|null|\\n|#value!|#ref!|#div/0!|\[\]|[?_.–—-]+|tbd"
    r"|(un|not.?)(labell?ed|annotated|tagged|rated|assigned)|unsup(ervised)?|no.?label"
)
_PERHAPS_NO_LABEL = re.compile(
    r"unk(nown)?|unsure|skip(ped)?|to.?do|pending|missing|-100|-?999|-99"
)
# Each is a class in some files, and marks the unlabelled majority in others.
_NO_LABEL_IF_MOST = {"-1", "none"}
_OVERWHELMING_SHARE = 0.85
_ONE_IN_A_LIST = re.compile(r"""\[(['"])([^'"]*)\1\]""")
_SEVERAL_IN_A_LIST = re.compile(r"""\[['"].*['"], ?['"].*['"]\]""")


@lru_cache(maxsize=1024)
def spelling(cell: str) -> str:
    """Without what a program added: "['Good']" is "Good", and pandas' "1.0" is "1"."""
    name = " ".join(without_guard(cell).split())
    name = listed[2] if (listed := _ONE_IN_A_LIST.fullmatch(name)) else name
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", name)


@lru_cache(maxsize=1024)
def label_key(cell: str) -> str:
    """Equal for two spellings of one class. "1.1" and "1.10" are two, as in a numbered list."""
    key = unicodedata.normalize("NFKC", spelling(cell)).lower().replace("−", "-")
    if not is_number(key) or key.isdigit():
        return str(int(key)) if is_number(key) else key
    number = float(key := key.replace(",", "."))
    return str(int(number)) if number.is_integer() else key


def label_keys(cells: Iterable[str]) -> list[str]:
    """Of the cells that hold a label."""
    return [key for key in map(label_key, cells) if not _NO_LABEL.fullmatch(key)]


@dataclass(frozen=True)
class Labels:
    keys: list[str | None]
    """For each row. None is unlabelled."""
    names: dict[str, str]
    """The commonest spelling of each class, by its key."""
    markers: dict[str, int]
    """What was written in place of a label, and in how many rows."""

    def findings(self) -> dict[str, str]:
        listed = ", ".join(f"'{name}' in {rows:,} rows" for name, rows in self.markers.items())
        return {"taken for no label": listed} if listed else {}


def interpret(
    cells: Sequence[str],
    place: object,
    classes: Collection[str] | None = None,
    option: str | None = "--classes",
    known: Collection[str] = (),
) -> Labels:
    """`classes` are the only ones, if given. Else a doubt is a question, unless `option` is None.

    `known` are classes even if they look like a blank.
    """
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, count in Counter(cells).items():
        spellings[label_key(cell)][spelling(cell)] += count
    counts = Counter({key: found.total() for key, found in spellings.items()})
    names = {key: found.most_common(1)[0][0] for key, found in spellings.items()}
    if classes is None:
        if several := next(filter(_SEVERAL_IN_A_LIST.fullmatch, names.values()), None):
            raise ScrError(f"{place}: {several} is several labels. Keep one for each text.")
        signs = [key.replace("+", "-") for key in counts if set(key) == {"+"}]
        kept = {*label_keys(counts), *map(label_key, [*known, *signs])} & counts.keys()
        if option and (doubt := next(_doubts(counts, kept, names), None)):
            raise ScrError(
                f"{place}: {doubt} Correct those rows, or list the real classes with {option}, "
                f"which leaves any other unlabelled. Labels: {_listed(kept, counts, names)}."
            )
    else:
        kept = set(map(label_key, classes))
        possible = {*counts, *map(label_key, known)}
        if absent := [name for name in classes if label_key(name) not in possible]:
            raise ScrError(
                f"{place}: no row has the label '{absent[0]}'. Correct {option or '--classes'}. "
                f"Labels: {_listed(counts.keys() - {''}, counts, names)}."
            )
    return Labels(
        [key if key in kept else None for key in map(label_key, cells)],
        {key: name for key, name in names.items() if key in kept},
        {names[key]: count for key, count in counts.items() if key and key not in kept},
    )


def _doubts(counts: Counter[str], classes: set[str], names: dict[str, str]) -> Iterator[str]:
    all_labelled = len(classes) == len(counts)
    if names.get("na") == "NA" and any(re.fullmatch("[A-Z]{2}", names[key]) for key in classes):
        yield "is 'NA' a class, or does it mark rows without a label?"
    for key in sorted(classes):
        usual_share = 0.5 if key in _NO_LABEL_IF_MOST else _OVERWHELMING_SHARE
        dominates = all_labelled and counts[key] > usual_share * counts.total()
        if len(classes) > 2 and (dominates or _PERHAPS_NO_LABEL.fullmatch(key)):
            yield f"is '{names[key]}' a class, or does it mark rows without a label?"
        commoner = [c for c in classes if counts[c] >= counts[key] * (5 if counts[key] > 3 else 2)]
        if meant := _slip_for(key, commoner):
            yield f"is '{names[key]}' a class, or a slip for '{names[meant]}'?"


def _slip_for(key: str, others: list[str]) -> str | None:
    """The label that `key` misspells or cuts short. "unsatisfied" is no slip for "satisfied"."""
    if len(key) < 3 or not re.fullmatch(r"\D+", key):
        return None
    alike = [other for other in others if abs(len(other) - len(key)) <= 1]
    matches = get_close_matches(key, alike, n=1, cutoff=0.84)
    matches += [other for other in alike if sorted(other) == sorted(key)]
    matches += [other for other in others if other.isalpha() and other.startswith(key)]
    return matches[0] if matches else None


def _listed(keys: Collection[str], counts: Counter[str], names: dict[str, str]) -> str:
    shown = [f"{names[key]} ({rows:,})" for key, rows in counts.most_common() if key in keys]
    return ", ".join(shown[:30]) + ", ..." * (len(shown) > 30)


def model_classes(
    cells: Sequence[str], classes: Sequence[str], place: object, advice: str = "check the column"
) -> list[str | None]:
    """Each cell's class as a model spells it, or None if it has no label."""
    named = {label_key(name): name for name in classes}
    found = interpret(cells, place, option=None, known=classes)
    if strays := sorted(name for key, name in found.names.items() if key not in named):
        raise ScrError(
            f"{place} has labels that the model lacks: {', '.join(strays[:10])}. "
            f"Its classes are {', '.join(classes)}. Correct the labels, or {advice}."
        )
    if not found.names:
        raise ScrError(f"{place} has no labels. Add some, or {advice}.")
    # Two of a model's classes may differ only in case.
    return [
        cell if key and cell in classes else key and named[key]
        for cell, key in zip(cells, found.keys, strict=True)
    ]
