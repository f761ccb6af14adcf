"""The named corpora: found in `data_dir`, else downloaded, and always checksummed."""

import csv
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scr_usb.config.registry import Registry
from scr_usb.errors import ScrError

SAMPLE = Path(__file__).with_name("sample")
_GITHUB = "https://raw.githubusercontent.com"


class Row(NamedTuple):
    text: str
    label: str


@dataclass(frozen=True)
class Corpus:
    read: Callable[[Path], Iterable[tuple[str, object]]]
    """From `data_dir` to (text, label) pairs."""
    disputed_label: str | None = None
    """The true label of a text that the corpus lists under two, where that is known."""
    rewrites: Path | None = None


@dataclass(frozen=True)
class CsvFile:
    file: str | Path
    """Under `data_dir`, unless it is absolute."""
    text_column: str
    label_column: str
    sha256: str = ""
    urls: tuple[str, ...] = ()
    """Empty for the corpus that ships in the package."""

    def __call__(self, data_dir: Path) -> list[tuple[str, str]]:
        path = _checked(self, data_dir / self.file) if self.urls else data_dir / self.file
        with path.open(encoding="utf-8", newline="") as file:
            return [(row[self.text_column], row[self.label_column]) for row in csv.DictReader(file)]


_FSA = CsvFile(
    "fsa/data.csv",
    "Sentence",
    "Sentiment",
    "3d86ea04e694471479b7473a84c005a5456491ddfdc43ce5340cb2ae1b6c6b05",
    (
        f"{_GITHUB}/hinokii/Financial-Sentiment-Analysis"
        "/ea20bfe58174c3c54539ef31a59dd3be1984ec4d/data.csv",
        f"{_GITHUB}/erickmaiaa/ml-financial-sentiment-analysis"
        "/161910890afc4f7263f8e7babc76ce03cdd3675e/notebooks/data.csv",
    ),
)
_AMAZON = CsvFile(
    "amazon/EcoPreprocessed.csv",
    "review",
    "division",
    "f38ad1677e795c29563405a5d9f27b61f697693b016e4daf9f4414c131ebb4f1",
    (
        f"{_GITHUB}/manaswinigatika/sentimentanalysis"
        "/9bc8dec65c2409c7695298ff0464f67e6747df94/EcoPreprocessed.csv",
    ),
)
CORPORA = Registry(
    "dataset",
    {
        "fsa": Corpus(_FSA, disputed_label="negative"),
        "amazon": Corpus(_AMAZON),
        "sample": Corpus(
            CsvFile(SAMPLE / "data.csv", "text", "label"), rewrites=SAMPLE / "rewrites.jsonl"
        ),
    },
)


def load(name: str, data_dir: Path) -> list[Row]:
    """The raw rows, in their order."""
    rows = list(CORPORA[name].read(data_dir))
    for number, (text, label) in enumerate(rows, 1):
        if not isinstance(text, str) or label is None or label != label:
            raise ScrError(f"{name}: row {number} lacks a text or a label. Leave such rows out.")
    return [Row(text, str(label)) for text, label in rows]


def _checked(corpus: CsvFile, path: Path) -> Path:
    if not path.exists():
        _download(corpus, path)
    elif hashlib.sha256(path.read_bytes()).hexdigest() != corpus.sha256:
        raise ScrError(
            f"{path}: the file is damaged or edited (its SHA-256 is not {corpus.sha256}). "
            f"Move it away to have it downloaded again, or fetch {corpus.urls[0]}"
        )
    return path


def _download(corpus: CsvFile, path: Path) -> None:
    import pooch

    for url in corpus.urls:
        try:
            pooch.retrieve(url, corpus.sha256, path.name, path.parent)
            return
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
    raise ScrError(
        f"{path} is missing and could not be downloaded ({cause}). Fetch {corpus.urls[0]} "
        "and save it at that path, or point --data_dir at a folder that has it."
    )
