"""The seven corpora of the few-label benchmarks, each as fixed training and test rows."""

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from scr_usb.data.duplicates import users_text_key
from scr_usb.data.reader import ReadOptions, read_examples
from scr_usb.storage.files import cache_dir, default_data_dir

TRAINING_ROWS, TEST_ROWS = 2000, 1500


class Corpus(NamedTuple):
    path: str
    """In the data folder: one file, or a folder of train.csv and test.csv."""
    english: bool = True
    labels: tuple[int, int] = (300, 30)
    """The usual number of labels, and the small one."""
    options: ReadOptions = ReadOptions()
    teachers: str = "auto"

    @property
    def embeddings(self) -> str:
        """The model that the other tools get."""
        body = "all-mpnet-base-v2" if self.english else "paraphrase-multilingual-mpnet-base-v2"
        return f"sentence-transformers/{body}"


_WITHOUT_FLAN = "facebook/bart-large-mnli,intfloat/multilingual-e5-large-instruct"
"""Flan-T5 was trained on the Financial PhraseBank."""
CORPORA = {
    "tweets": Corpus("tweets"),
    "fsa": Corpus("fsa/data.csv", teachers=_WITHOUT_FLAN),
    "amazon": Corpus(
        "amazon/EcoPreprocessed.csv",
        options=ReadOptions(text_column="review", label_column="division"),
    ),
    "german": Corpus("german", english=False),
    "russian": Corpus("russian", english=False),
    "japanese": Corpus("messy/japanese_trailing_tab.tsv", english=False),
    "banking": Corpus("banking", labels=(770, 154)),
}


def _shuffled(path: Path, options: ReadOptions) -> pd.DataFrame:
    """One row a text, without the texts whose copies disagree."""
    examples = read_examples(path, options)
    rows = pd.DataFrame({"text": examples.texts, "label": examples.labels}).dropna()
    rows.index = rows.text.map(users_text_key).rename(None)
    agreed = rows.groupby(level=0).label.transform("nunique") == 1
    return rows[agreed & ~rows.index.duplicated()].sample(frac=1, random_state=0)


def load(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    corpus = CORPORA[name]
    path = default_data_dir() / corpus.path
    if path.is_dir():
        train, test = (_shuffled(path / f"{p}.csv", corpus.options) for p in ("train", "test"))
    else:
        train = _shuffled(path, corpus.options)
        test = train[: len(train) // 3]
    train = train[~train.index.isin(test.index)]
    return train[:TRAINING_ROWS].reset_index(drop=True), test[:TEST_ROWS].reset_index(drop=True)


def with_few_labels(train: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Two labels of each class, and the rest at random. The other rows have none."""
    drawn = train.sample(frac=1, random_state=seed)
    is_extra = drawn.groupby("label").cumcount() >= 2
    return train.assign(label=drawn.label[is_extra.sort_values(kind="stable").index[:count]])


def use_own_cache(name: str) -> bool:
    """For the rest of this process. Return whether no teacher has read the corpus yet."""
    own = cache_dir() / "benchmarks" / name
    os.environ |= {"SCR_USB_DATA": str(default_data_dir()), "SCR_USB_CACHE": str(own)}
    return not any(own.glob("features*"))
