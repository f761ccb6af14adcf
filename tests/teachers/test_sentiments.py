import numpy as np
import pandas as pd
import pytest
import torch

from scr_usb.data.corpora import SAMPLE
from scr_usb.data.duplicates import text_key
from scr_usb.teachers import probes, sentiments
from scr_usb.teachers.base import TeacherOptions

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DATA = pd.read_csv(SAMPLE / "data.csv").sample(150, random_state=0)


def votes(classes, meant, with_examples, labels_a_class=5):
    """`meant` is the sentiment that each class really has."""
    probe = probes.Probe(TeacherOptions(MINILM, classes, sentiment_examples=with_examples))
    known = DATA[DATA.label.isin(meant)].groupby("label").head(labels_a_class)
    probe.fit(list(known.text), list(known.label.map(meant.index)))
    return probe.label(list(DATA.text)).votes


@pytest.mark.parametrize(
    ("classes", "meant"),
    [
        (["POS", "Neg"], "positive negative"),
        (["neutre", "négatif", "positif"], "neutral negative positive"),
        (["negative", "neutral"], ""),
        (["negative", "positive", "mixed"], ""),
        (["negative", "positive", "possible"], ""),
        (["0", "1"], ""),
        ([], ""),
    ],
)
def test_which_classes_are_named_for_sentiments(classes, meant):
    assert sentiments.named(classes) == meant.split()


def test_the_examples_are_even_and_none_is_in_the_sample():
    texts, targets = sentiments.examples(sentiments.ALL)
    assert np.bincount(targets).tolist() == [30] * 3
    assert not {*map(text_key, texts)} & {*pd.read_csv(SAMPLE / "data.csv").text.map(text_key)}


@pytest.mark.parametrize("classes", [["pos", "neg", "neu"], ["0", "1", "2"]])
def test_they_help_a_probe_with_few_labels_in_any_order(classes):
    meant = ["positive", "negative", "neutral"]
    truth = DATA.label.map(meant.index).to_numpy()
    alone, helped = (votes(classes, meant, x).argmax(-1).numpy() == truth for x in (False, True))
    assert helped.mean() > alone.mean() + 0.05


def test_they_help_from_the_first_label_of_each_class():
    truth = DATA.label.map(sentiments.ALL.index).to_numpy()
    first = (votes(sentiments.ALL, sentiments.ALL, x, labels_a_class=1) for x in (False, True))
    alone, helped = (each.argmax(-1).numpy() == truth for each in first)
    assert helped.mean() > alone.mean() + 0.1


def test_they_have_no_say_where_the_labels_contradict_them():
    assert torch.equal(*(votes(["neg", "pos"], ["positive", "negative"], x) for x in (False, True)))


def test_they_are_left_out_once_labels_are_many(monkeypatch):
    monkeypatch.setattr(probes, "_MOST_LABELS_FOR_EXAMPLES", 14)
    assert torch.equal(*(votes(sentiments.ALL, sentiments.ALL, x) for x in (False, True)))
