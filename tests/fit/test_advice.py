"""`suggest`, `audit`, and the sheets that bring their labels back."""

import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import torch

import scr_usb
from scr_usb.fit import choosing, rows
from scr_usb.teachers.readers import Reader
from tests import tiny

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DATA = tiny.easy_table()[:150]
TRUTH = dict(zip(DATA.text, DATA.label, strict=True))


@pytest.fixture
def advise(cli, encoder):
    pd.DataFrame({"id": DATA.index * 7, "row": DATA.index + 500, "Review": DATA.text}).to_csv(
        "in.csv", index=False
    )
    return lambda words, fails=False: cli(f"{words} --second_opinion {encoder}", fails)


def fill_in(path):
    sheet = pd.read_csv(path)
    sheet.assign(label=sheet.Review.map(TRUTH)).to_csv(path, index=False)
    return sheet


def test_rounds_lead_from_no_labels_to_a_model(advise, fit, monkeypatch):
    before = Path("in.csv").read_bytes()
    advise("suggest in.csv --out 1.csv")
    first = fill_in("1.csv")
    assert list(first) == ["id", "input_row", "Review", "label", "row"]
    assert first.label.isna().all()
    assert first.Review.tolist() == DATA.text[first.row - 1].tolist()
    assert (first.id == 7 * (first.row - 1)).all()

    monkeypatch.setattr(Reader, "_read", None)  # Later rounds need the cache alone.
    assert "too few" in advise("suggest in.csv --out 2.csv --labels 1.csv")
    second = fill_in("2.csv")
    assert len({*first.row, *second.row}) == 60
    assert set(second.suggested_label) <= set(TRUTH.values())
    assert "Half of them" in advise("suggest in.csv --out 3.xlsx --labels 1.csv 2.csv --count 5")
    book = openpyxl.load_workbook("3.xlsx")
    [rule] = book.active.data_validations.dataValidation
    assert str(rule.sqref) == "D2:D6"
    assert [cell.value for cell in book.worksheets[1]["A"]] == ["negative", "neutral", "positive"]
    book.active["D2"] = "Neutral"
    book.save("3.xlsx")

    fit("in.csv --out out --labels 1.csv 2.csv --labels 3.xlsx")
    assert sum(json.loads(Path("out/fit.json").read_text())["classes"].values()) == 61
    assert not set(pd.read_csv("out/label_next.csv").row) & set(second.row)
    assert Path("in.csv").read_bytes() == before
    assert "edited" in advise("suggest in.csv --out 1.csv --overwrite", fails=True)


def test_a_later_sheet_wins_in_every_copy_of_a_text(fit):
    table = pd.concat([tiny.reviews(), tiny.reviews()[:1], tiny.reviews()[:1]])
    table.to_csv("in.csv", index=False)
    for name, label in (("a.csv", "pos"), ("b.csv", "neg")):
        table[:1].assign(row=1, label=label).to_csv(name, index=False)
    fit("in.csv --out out --labels a.csv b.csv")
    assert json.loads(Path("out/fit.json").read_text())["classes"] == {"neg": 11, "pos": 9}


def test_a_sheet_may_be_resaved_in_a_poorer_encoding(advise):
    Path("in.txt").write_text("".join(f"Café “{t}” 😀\n" for t in DATA.text), encoding="utf-8")
    advise("suggest in.txt --out 1.csv --count 6")
    sheet = pd.read_csv("1.csv").assign(label=["a", "b"] * 3)
    Path("1.csv").write_bytes(sheet.to_csv(sep=";", index=False).encode("cp1252", "replace"))
    assert "With 6 labels" in advise("suggest in.txt --out 2.csv --labels 1.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.assign(row=sheet.row % 150 + 1), "Restore that file's order"),
        (lambda sheet: sheet.assign(row=999), "has no text"),
        (lambda sheet: sheet.drop(columns="row"), "no column 'row'"),
        (lambda sheet: sheet.assign(row=None, Review="New"), "is not in"),
        (lambda sheet: sheet.assign(label=["positive"] * 29 + ["postive"]), "a slip for"),
    ],
)
def test_a_sheet_that_does_not_fit_its_file_is_refused(advise, change, message):
    sheet = pd.DataFrame({"Review": DATA.text, "label": DATA.label, "row": DATA.index + 1})[:30]
    change(sheet).to_csv("1.csv", index=False)
    assert message in advise("suggest in.csv --out 2.csv --labels 1.csv", fails=True)


def test_a_large_file_is_sampled_and_labels_do_not_move_the_sample(advise, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE", 80)
    assert "a sample of 80 of 150" in advise("suggest in.csv --out 1.csv")
    fill_in("1.csv")
    monkeypatch.setattr(Reader, "_read", None)
    assert "a sample of 50 of 120" in advise("suggest in.csv --out 2.csv --labels 1.csv --count 9")


def test_choices_are_doubtful_and_no_two_are_twins():
    features = torch.eye(10).repeat_interleave(4, dim=0)
    chances = torch.tensor([[0.5, 0.5]] * 20 + [[0.9, 0.1]] * 20)
    chosen = choosing.uncertain_and_diverse(features, chances, 5)
    assert [row // 4 for row in chosen] == [0, 1, 2, 3, 4]
    assert len(set(choosing.representative(torch.ones(6, 2), 9))) == 6


def test_classes_are_suggested_from_their_descriptions():
    texts = ["My parcel is lost.", "The courier came late.", "I was charged twice.", "Refund me."]
    described = {1: "about delivery and shipping", 2: "about money and payments"}
    table = pd.DataFrame({"text": texts}, index=list("abcd"))
    found = scr_usb.suggest(table, classes=described, second_opinion=MINILM).sort_index()
    assert found.text.tolist() == texts
    assert found.suggested_label.to_dict() == {"a": 1, "b": 1, "c": 2, "d": 2}


def test_sentiments_are_suggested_before_any_label():
    table = tiny.reviews().dropna()
    found = scr_usb.suggest(table.text, classes=["pos", "neg"], second_opinion=MINILM)
    assert (found.suggested_label == table.label[found.index]).mean() >= 0.9


def test_advice_imports_no_model_code_until_it_has_a_text_to_read():
    script = "import sys, scr_usb.fit.advice; assert 'torch._dynamo' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_audit_finds_wrong_labels_and_its_corrections_count(cli, fit):
    table = tiny.reviews()
    table.loc[[3, 10], "label"] = ["neg", "pos"]
    table.to_csv("in.csv", index=False)
    assert "2 of 20" in cli(f"audit in.csv --out doubts.csv --second_opinion {MINILM}")
    doubts = pd.read_csv("doubts.csv")
    worst = doubts[:2].sort_values("row")
    assert worst[["row", "label", "suggested_label"]].to_numpy().tolist() == [
        [4, "neg", "pos"],
        [11, "pos", "neg"],
    ]
    assert doubts.label_probability.is_monotonic_increasing
    assert not any(text in near for text, near in zip(doubts.text, doubts.nearest_1, strict=True))
    in_python = scr_usb.audit(table.text, table.label, second_opinion=MINILM)
    assert in_python.index.tolist() == (doubts.row - 1).tolist()

    doubts.assign(label="pos")[doubts.row == 4].to_csv("doubts.csv", index=False)
    fit("in.csv --out out --labels doubts.csv")
    assert json.loads(Path("out/fit.json").read_text())["classes"] == {"neg": 9, "pos": 11}


def test_a_sheet_has_the_rows_as_they_were_read_if_the_file_is_edited_meanwhile(
    advise, monkeypatch
):
    def sort_the_file_and_choose(features, count):
        pd.read_csv("in.csv").sort_values("Review").to_csv("in.csv", index=False)
        return list(range(count))

    monkeypatch.setattr(choosing, "representative", sort_the_file_and_choose)
    advise("suggest in.csv --out 1.csv")
    sheet = pd.read_csv("1.csv")
    assert sheet.Review.tolist() == DATA.text[sheet.id // 7].tolist()
