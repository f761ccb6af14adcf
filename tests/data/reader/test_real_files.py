"""Third-party files, which live beside the checkout because of their licences."""

from collections import Counter
from pathlib import Path

import pytest

from scr_usb.data.reader import read_examples

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
PHRASEBANK = {"negative": 604, "neutral": 2879, "positive": 1363}
CLASSES = {
    "messy/bom_numeric_labels.csv": {"-1": 699, "0": 801, "1": 154},
    "messy/tabs_no_header_stray_quotes.txt": {"0": 500, "1": 500},
    "messy/windows1252_cr_label_first.csv": PHRASEBANK,
    "messy/semicolons.csv": PHRASEBANK,
    "messy/japanese_trailing_tab.tsv": {"0": 801, "1": 1169},
    "fsa/data.csv": {"negative": 860, "neutral": 3130, "positive": 1852},
    "amazon/EcoPreprocessed.csv": {"negative": 482, "neutral": 536, "positive": 3066},
    "tweets/train.csv": {"negative": 7712, "neutral": 22155, "positive": 19609},
}


@pytest.mark.parametrize("name", CLASSES)
def test_reads_without_options(name):
    if not (DATA / name).exists():
        pytest.skip(f"../shared/data/{name} is not beside the checkout")
    assert Counter(read_examples(DATA / name).labels) == CLASSES[name]
