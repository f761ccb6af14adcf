import json

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from transformers import pipeline

from scr_usb import SCRClassifier, ScrError
from scr_usb.cli import main
from scr_usb.fit import plan, rows, verdict
from scr_usb.inference import calibration
from scr_usb.inference.predictor import Predictor
from scr_usb.training import experiment
from tests.mock_server import MockServer
from tests.tiny import easy_table

DATA = easy_table()
TEXTS, LABELS = list(DATA.text), [*DATA.label[:150], *[None] * (len(DATA) - 150)]


@pytest.fixture
def small(encoder):
    return {
        "net": encoder,
        "lr": 3e-3,
        "num_train_iter": 100,
        "num_warmup_iter": 0,
        "second_opinion": encoder,
    }


@pytest.fixture
def command(small, tmp_path):
    pd.DataFrame({"id": range(len(TEXTS)), "Review": TEXTS, "Sentiment": LABELS}).to_excel(
        tmp_path / "reviews.xlsx", index=False
    )
    options = [f"--{key}={value}" for key, value in small.items()]
    return ["fit", str(tmp_path / "reviews.xlsx"), "--out", str(tmp_path / "out"), *options]


def test_from_a_workbook_to_a_calibrated_model(command, tmp_path, capsys):
    with MockServer() as server:
        assert main([*command, "--llm_server", server.url, "--max_length=24"]) == 0
    out, said = tmp_path / "out", capsys.readouterr()
    summary = json.loads((out / "fit.json").read_text())
    assert "minutes" in said.err
    assert "The unlabelled texts" in said.out
    assert summary["kept"] == min(
        summary["validation"], key=lambda a: summary["validation"][a]["log_loss"]
    )
    assert summary["rewrites"] > 100

    parts = rows.split(rows.merge(rows.UserData(TEXTS, LABELS)), 300, 0)
    held = [row.text for row in parts.validation]
    assert not set(held) & {call.text for call in server.calls}
    predictor = Predictor(out, exact=True)
    targets = torch.tensor(parts.targets(parts.validation))
    assert summary["temperature"] != pytest.approx(1, abs=0.03)
    assert calibration.temperature(predictor.logits(held), targets) == pytest.approx(1, abs=0.01)
    classify = pipeline("text-classification", str(out / "model"), truncation=True)
    scores = [answer["score"] for answer in classify(held)]
    assert scores == pytest.approx(list(predictor.probabilities(held).max(axis=1)), abs=1e-4)
    too_long = sum(len(classify.tokenizer(text)["input_ids"]) > 24 for text in TEXTS)
    assert 0 < too_long == summary["rows"]["truncated"]

    assert summary["verdict"] in (out / "model" / "README.md").read_text()
    to_label = pd.read_csv(out / "label_next.csv")
    assert len(to_label) == 100
    assert set(to_label.text) <= set(TEXTS[150:])
    assert list(out.rglob("*.safetensors")) == [out / "model" / "model.safetensors"]
    assert main(command) == 1
    assert "already holds fit.json" in capsys.readouterr().err


def test_an_interrupted_fit_keeps_its_first_stage_and_the_earlier_model(
    command, tmp_path, monkeypatch
):
    alone = [part for part in command if "second_opinion" not in part]
    assert main([*alone, "--algorithm=supervised"]) == 0
    before = (tmp_path / "out" / "fit.json").read_text()
    assert "No unlabelled text was used" in before
    trained, run = [], experiment.run

    def interrupted_once(recipe, *others, **options):
        trained.append(recipe.config.algorithm)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return run(recipe, *others, **options)

    monkeypatch.setattr(experiment, "run", interrupted_once)
    assert main([*command, "--overwrite"]) == 130
    assert (tmp_path / "out" / "fit.json").read_text() == before
    assert main([*command, "--overwrite"]) == 0
    assert trained == ["supervised", "scr_plus", "scr_plus"]
    assert "rewrites" not in (tmp_path / "out" / "model" / "README.md").read_text()


def test_an_unwritable_output_and_a_strangers_model_are_refused(command, tmp_path, capsys):
    assert main([*command[:3], str(tmp_path / "reviews.xlsx" / "out"), *command[4:]]) == 1
    (tmp_path / "out" / "model").mkdir(parents=True)
    assert main(command) == 1
    assert "already holds model" in capsys.readouterr().err


def test_the_budget_bounds_the_work_whatever_the_file(encoder):
    def made(copies, budget=1):
        texts = [f"{n} {TEXTS[n % 720] * copies}" for n in range(20_000)]
        merged = rows.merge(rows.UserData(texts, LABELS[:150] + [None] * 19_850))
        return plan.make(merged, {"net": encoder, "strong_aug": "ce"}, budget)

    short, long, lifted = made(1), made(9), made(1, budget=2)
    assert [stage.config.num_train_iter for stage in short.stages] == [225, 450]
    assert [stage.config.num_train_iter for stage in lifted.stages] == [450, 900]
    assert long.stages[1].config.num_train_iter < 300
    assert 50_000 < sum(map(len, long.to_rewrite)) < 100_000
    assert {row.text for row in short.splits.labelled} < set(short.to_rewrite)


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("Sales of the unit rose 5 % to EUR 3 mn", True),
        ("Oil prices surge as supply fears grow", True),
        ("Nie polecam, to strata pieniędzy", False),
        ("Das Essen war kalt und der Kellner unfreundlich.", False),
        ("La comida estaba fría y el servicio fue lento.", False),
        ("売上高は前年を上回りました。", False),
    ],
)
def test_other_languages_get_no_english_model(encoder, text, english):
    merged = rows.merge(rows.UserData([f"{text} {n}" for n in range(9)], [*"aabb", *[None] * 5]))
    ours, fixmatch = (
        plan.make(merged, {"net": encoder, "algorithm": name}, 1)
        for name in ("scr_plus", "fixmatch")
    )
    assert (
        bool(fixmatch.to_rewrite)
        == (ours.stages[-1].config.method.second_opinion != "none")
        == english
    )
    assert not ours.to_rewrite
    assert plan.make(merged, {"net": encoder, "llm": "any"}, 1).to_rewrite


@pytest.mark.parametrize(
    ("shift", "words"),
    [
        (0.5, "texts helped (99%"),
        (0.02, "probably helped"),
        (-0.02, "probably did not"),
        (-0.5, "did harm"),
    ],
)
def test_the_verdict(shift, words):
    def candidate(losses):
        scores = {"accuracy": 0.8, "macro_f1": 0.7, "log_loss": losses.mean().item()}
        return verdict.Candidate(None, 1, scores, losses)

    pair = [candidate(torch.ones(60)), candidate(torch.linspace(0.5, 1.5, 60) - shift)]
    assert words in verdict.in_words(pair)
    assert verdict.best(pair) is pair[shift > 0]


def test_the_estimator_follows_scikit_learn(small, tmp_path):
    model = SCRClassifier(settings=small)
    with pytest.raises(NotFittedError):
        model.predict(["a"])
    numbers = DATA.label.map({"negative": -1, "neutral": 2, "positive": 10})
    without_pool = clone(model).set_params(settings=small | {"second_opinion": "none"})
    assert cross_val_score(without_pool, DATA.text, numbers, cv=2).mean() > 0.7

    partly = numbers.where(np.arange(len(DATA)) < 500)[:600]
    model.fit(DATA.text[:600], partly, unlabeled=TEXTS[600:])
    assert model.classes_.tolist() == [-1, 2, 10]
    assert model.summary_["rows"]["unlabelled"] == 220
    assert model.score(DATA.text[:500], numbers[:500]) > 0.6
    model.save(tmp_path / "saved")
    loaded = SCRClassifier.load(tmp_path / "saved")
    np.testing.assert_array_equal(loaded.predict(TEXTS), model.predict(TEXTS), strict=True)
    np.testing.assert_allclose(loaded.predict_proba(TEXTS).sum(axis=1), 1)
    assert loaded.predict([]).shape == (0,)
    with pytest.raises(ScrError, match="exists"):
        model.save(tmp_path / "saved")
    with pytest.raises(ScrError, match="Text 1 is nan"):
        model.predict(["a", float("nan")])
