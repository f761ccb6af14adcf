import json
from collections import Counter
from itertools import combinations

import pytest

from scr_usb.config import Config
from scr_usb.data import corpora, splits
from scr_usb.data.corpora import Row
from scr_usb.errors import ScrError
from scr_usb.methods import registry


def load(**settings):
    return splits.load(Config(**{"dataset": "sample", "num_labels": 30, **settings}))


def shared_texts(loaded):
    parts = [{splits.text_key(r.text) for r in getattr(loaded, part)} for part in splits.PARTS]
    return sum(len(one & other) for one, other in combinations(parts, 2))


def test_no_text_is_in_two_parts_under_clean(monkeypatch):
    rows = corpora.load("sample", corpora.SAMPLE)
    twins = [Row(f" {row.text.upper()}", "neutral") for row in rows[:300]]
    monkeypatch.setattr(corpora, "load", lambda *_: rows + twins)
    assert shared_texts(load()) == 0
    assert shared_texts(load(protocol="paper")) > 50


@pytest.mark.parametrize(("name", "paper_test_rows"), [("fsa", 1169), ("amazon", 817)])
def test_the_real_corpora(corpora_dir, name, paper_test_rows):
    clean, paper = (
        load(dataset=name, data_dir=corpora_dir, protocol=p) for p in ("clean", "paper")
    )
    assert shared_texts(clean) == 0
    assert (len(paper.test), len(paper.validation)) == (paper_test_rows, 300)
    if name == "fsa":
        labels = Counter(row.label for part in splits.PARTS for row in getattr(clean, part))
        assert labels == {"negative": 860, "neutral": 2610, "positive": 1852}


def test_the_seed_picks_only_the_labelled_rows():
    one, again, other = load(seed=1), load(seed=1, algorithm="supervised"), load(seed=2)
    assert one == again
    assert (one.test, one.validation) == (other.test, other.validation)
    assert set(one.labelled) != set(other.labelled)
    assert Counter(row.label for row in one.labelled) == dict.fromkeys(one.classes, 10)


def test_fullysupervised_has_every_label():
    loaded = registry.resolve({"algorithm": "fullysupervised", "dataset": "sample"}).load_splits()
    assert (len(loaded.labelled), loaded.unlabelled) == (720 - 144 - 300, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_labels": 600}, r"class '\w+' has \d+ training rows.*needs 200. Lower num_labels"),
        ({"num_labels": 200}, "write 600"),
        ({"num_classes": 5}, "3 classes, but num_classes is 5"),
        ({"dataset": "amazn"}, "Did you mean 'amazon'"),
    ],
)
def test_impossible_splits_name_the_fix(settings, message):
    with pytest.raises(ScrError, match=message):
        load(**settings)


def test_usbs_layout(tmp_path):
    (tmp_path / "news").mkdir()
    for part, numbers in {"train": range(40), "dev": range(38, 50), "test": range(48, 60)}.items():
        records = {n: {"ori": f"t{n}", "aug_0": f"a{n}", "label": str(n % 11)} for n in numbers}
        (tmp_path / "news" / f"{part}.json").write_text(json.dumps(records))
    loaded = load(dataset="news", data_dir=tmp_path, num_labels=11)
    assert loaded.classes == [str(n) for n in range(11)]
    assert (len(loaded.unlabelled), shared_texts(loaded)) == (38 - 11, 0)
    assert loaded.stored_rewrites["t3"] == ["a3"]
    (tmp_path / "news" / "dev.json").write_text('{"0": {"ori": "x"}}')
    with pytest.raises(ScrError, match=r"dev\.json: Field required at 0/label"):
        load(dataset="news", data_dir=tmp_path, num_labels=11)
