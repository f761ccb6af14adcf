"""Packaged texts make up for a lack of unlabelled ones."""

import json
from pathlib import Path

import pandas as pd
import pytest

from scr_usb.data import corpora
from scr_usb.fit import packaged, plan, rows, training
from scr_usb.fit.folder import FitFolder

SAMPLE = corpora.load("sample", corpora.SAMPLE)
SENTIMENTS = ("positive", "negative")


def table(labels=20, unlabelled=0, classes=SENTIMENTS):
    given = [classes[n % len(classes)] for n in range(labels)] + [None] * unlabelled
    return pd.DataFrame({"text": [f"Order {n} came" for n in range(len(given))], "label": given})


def merged(frame, **more):
    labels = [label if isinstance(label, str) else None for label in frame.label]
    return rows.merge(rows.UserData(list(frame.text), labels, **more))


@pytest.mark.parametrize(
    ("data", "settings", "count"),
    [
        ({}, {}, 720),
        ({"unlabelled": 100}, {}, 620),
        ({"unlabelled": 300}, {}, 0),
        ({"labels": 2000}, {}, 0),
        ({"classes": "01"}, {}, 720),
        ({"classes": "abcd"}, {}, 0),
        ({}, {"sentiment_examples": False}, 0),
        ({"unlabelled": 9}, {"strong_aug": "ce"}, 0),
        ({"unlabelled": 9}, {"second_opinion": "llm"}, 0),
        ({"unlabelled": 9}, {"second_opinion": "none"}, 0),
    ],
)
def test_who_gets_them(encoder, data, settings, count, monkeypatch):
    monkeypatch.setattr(plan.teachers, "check", len)
    given = {"net": encoder} | settings
    made = plan.make(merged(table(**data)), given, 1, "base", FitFolder(Path("none"), False, []))
    assert len(made.candidates[-1].splits.unlabelled) == data.get("unlabelled", 0) + count


def test_none_is_a_text_that_will_score_the_model():
    frame = table()
    frame.loc[0, "text"] = SAMPLE[0].text.upper()
    found = packaged.texts(merged(frame, test=[SAMPLE[1]]))
    assert {row.text for row in found} == {row.text for row in SAMPLE[2:]}
    assert not packaged.texts(merged(pd.DataFrame(SAMPLE[:50])))


def test_they_are_declared_and_never_offered_for_labelling(cli, encoder):
    table(unlabelled=5).to_csv("in.csv", index=False)
    said = cli(f"fit in.csv --out M --net {encoder} --second_opinion {encoder} --num_train_iter 2")
    counts = json.loads(Path("M/fit.json").read_text())["rows"]
    assert (counts["unlabelled_used"], counts["packaged"]) == (5, 715)
    assert "715 were packaged, model-written" in said
    assert "715 were packaged, model-written" in Path("M/model/README.md").read_text()
    assert set(pd.read_csv("M/label_next.csv").row) == {21, 22, 23, 24, 25}


def test_a_fit_that_began_without_them_goes_on_so(cli, encoder, monkeypatch):
    table().to_csv("in.csv", index=False)
    command = f"fit in.csv --out M --net {encoder} --num_train_iter 4 --num_eval_iter 2"

    def stop(path):
        path.with_name("result.json").unlink()
        raise OSError("Stopped")

    monkeypatch.setattr(plan.models, "teachers", lambda *_: encoder)
    with monkeypatch.context() as earlier:
        earlier.setattr(packaged, "texts", lambda _: [])
        earlier.setattr(training, "files", type("files", (), {"remove": stop}))
        cli(command, fails=True)
    assert "No unlabelled text was used" in cli(command)
