import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from transformers import pipeline

from scr_usb import SCRClassifier, ScrError, suggest
from scr_usb.cli import main
from scr_usb.fit import estimate, plan, rows, verdict
from scr_usb.fit.folder import FitFolder
from scr_usb.inference import quality
from scr_usb.inference.predictor import Predictor
from scr_usb.training import experiment
from tests import tiny
from tests.mock_server import MockServer, completion
from tests.tiny import easy_table

DATA = easy_table()
TEXTS, LABELS = list(DATA.text), [*DATA.label[:150], *[None] * (len(DATA) - 150)]


@pytest.fixture
def small(encoder):
    return {
        "net": encoder,
        "lr": 3e-3,
        "num_train_iter": 60,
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
    assert summary["rows"]["train"] == 150
    assert (
        summary["baselines"]["majority"]["accuracy"]
        < 0.45
        < summary["baselines"]["tfidf"]["accuracy"]
    )
    assert summary["rewrites"] > 100

    parts = rows.split(rows.merge(rows.UserData(TEXTS, LABELS)), 300, 0)
    held = [row.text for row in parts.validation]
    assert not set(held) & {call.text for call in server.calls}
    predictor = Predictor(out, exact=True)
    targets = torch.tensor(parts.targets(parts.validation))
    loss = torch.nn.functional.cross_entropy(
        summary["temperature"] * predictor.logits(held), targets
    )
    assert summary["temperature"] != pytest.approx(1, abs=0.03)
    ending = json.loads((out / "training" / "all_labels" / "result.json").read_text())
    assert loss.item() == pytest.approx(ending["validation"]["loss"], abs=0.02)
    classify = pipeline("text-classification", str(out / "model"), truncation=True)
    scores = [answer["score"] for answer in classify(held)]
    assert scores == pytest.approx(list(predictor.probabilities(held).max(axis=1)), abs=1e-4)
    too_long = sum(len(classify.tokenizer(text)["input_ids"]) > 24 for text in TEXTS)
    assert 0 < too_long == summary["rows"]["truncated"]

    assert summary["verdict"] in (out / "model" / "README.md").read_text()
    to_label = pd.read_csv(out / "label_next.csv")
    assert len(to_label) == 100
    assert set(to_label.Review) <= set(TEXTS[150:])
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
    assert trained == ["supervised", "scr_plus", "scr_plus", trained[-1]]
    assert "rewrites" not in (tmp_path / "out" / "model" / "README.md").read_text()


def test_an_unwritable_output_and_a_strangers_model_are_refused(command, tmp_path, capsys):
    assert main([*command[:3], str(tmp_path / "reviews.xlsx" / "out"), *command[4:]]) == 1
    (tmp_path / "out" / "model").mkdir(parents=True)
    assert main(command) == 1
    assert "already holds model" in capsys.readouterr().err


def planned(texts, labels, settings, budget=1):
    merged = rows.merge(rows.UserData(texts, labels))
    return plan.make(merged, settings, budget, "base", FitFolder(Path("none"), False, []))


def steps(made):
    return [stage.recipe.config.num_train_iter for stage in (*made.candidates, made.endings[-1])]


def test_the_budget_bounds_the_work_whatever_the_file(encoder):
    def made(copies, budget=1):
        texts = [f"{n} {TEXTS[n % 720] * copies}" for n in range(20_000)]
        settings = {"net": encoder, "second_opinion": encoder, "strong_aug": "ce"}
        return planned(texts, LABELS[:150] + [None] * 19_850, settings, budget)

    short, long, lifted = made(1), made(15), made(1, budget=2)
    assert [2 * count for count in steps(short)] == steps(lifted)
    assert steps(long)[1] < steps(short)[1]
    assert len(short.candidates[1].splits.unlabelled) <= 2000
    assert 50_000 < sum(map(len, long.to_rewrite)) < 100_000
    assert {row.text for row in short.candidates[0].splits.labelled} < set(short.to_rewrite)


def test_the_estimate_leaves_out_what_suggest_has_had_read(encoder, monkeypatch):
    monkeypatch.setattr(estimate, "_operations_a_second", lambda gpu: 1e6)

    def seconds(teacher):
        made = planned(TEXTS, LABELS, {"net": encoder, "second_opinion": teacher})
        return sum(estimate.seconds(made).stages)

    cold = seconds(encoder)
    suggest(TEXTS, LABELS, second_opinion=encoder)
    assert cold > seconds(encoder) == seconds("none")


def test_every_label_is_drawn_however_many_and_long_they_are(encoder):
    texts = [f"{n} {TEXTS[n % 720] * 15}" for n in range(10_000)]
    made = planned(texts, [*DATA.label[:100]] * 100, {"net": encoder})
    for recipe, splits, _ in (*made.candidates, *made.endings):
        assert recipe.config.num_train_iter * recipe.config.batch_size >= len(splits.labelled)
    assert len({*made.candidates[0].splits.labelled, *made.endings[0].splits.labelled}) == 10_000


def test_held_back_labels_touch_nothing_that_they_judge(command, tmp_path, monkeypatch):
    def student_with(relabel):
        split, run, weights = rows.split, experiment.run, []

        def relabelled(*given):
            parts = split(*given)
            return replace(
                parts, validation=[r._replace(label=relabel(r)) for r in parts.validation]
            )

        def spy(*given, folder):
            run(*given, folder=folder)
            weights.append((folder.model / "model.safetensors").read_bytes())

        with monkeypatch.context() as patch:
            patch.setattr(rows, "split", relabelled)
            patch.setattr(experiment, "run", spy)
            short = [part for part in command if "num_train_iter" not in part]
            assert main([*short, "--num_train_iter=4", "--overwrite"]) == 0
        return weights

    true, false = student_with(lambda row: row.label), student_with(lambda row: "neutral")
    assert [a == b for a, b in zip(true, false, strict=True)] == [True, True, False]


def test_a_test_file_is_scored_and_never_trained_on(fit):
    table = tiny.reviews()
    table.loc[2, "label"] = "odd"
    table.to_csv("reviews.csv", index=False)
    table[3:9].rename(columns={"label": "LABEL"}).to_csv("test.csv", index=False)
    assert "Is that a class" in fit("reviews.csv --out out", fails=True)
    said = fit("reviews.csv --out out --test test.csv --classes pos,neg,odd")
    summary = json.loads(Path("out/fit.json").read_text())
    assert "On the 4 test texts" in said
    assert summary["classes"] == {"neg": 8, "odd": 1, "pos": 8}
    assert list(summary["test"]) == ["majority", "tfidf", "supervised", "scr_plus", "final"]


def test_a_chat_model_teaches_and_sees_only_the_budgets_texts(cli, encoder, monkeypatch):
    def answer(call):
        return completion("neg" if "waste" in call.text else "pos")

    monkeypatch.setattr(rows, "SAMPLE", 6)
    tiny.reviews().to_csv("in.csv", index=False)
    with MockServer(then=answer) as server:
        teachers = f"--second_opinion llm --llm_server {server.url}"
        assert "will be sent" in cli(
            f"fit in.csv --out out --net {encoder} {teachers} --num_train_iter 4"
        )
    summary = json.loads(Path("out/fit.json").read_text())
    assert summary["teachers"]["llm"] > 0.8
    assert summary["rewrites"] == 0
    assert len({call.text for call in server.calls}) == 20 + summary["rows"]["unlabelled_used"] < 30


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
def test_other_languages_get_no_english_model(encoder, text, english, monkeypatch):
    monkeypatch.setattr(plan.teachers, "check", len)
    data = [f"{text} {n}" for n in range(9)], [*"aabb", *[None] * 5]
    ours, fixmatch = (
        planned(*data, {"net": encoder, "algorithm": n}) for n in ("scr_plus", "fixmatch")
    )
    teachers = ours.candidates[-1].recipe.config.method.second_opinion
    assert bool(fixmatch.to_rewrite) == ("bart" in teachers) == ("multi" not in teachers) == english
    assert not ours.to_rewrite
    assert planned(*data, {"net": encoder, "llm": "any"}).to_rewrite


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
    losses = [torch.ones(60), torch.linspace(0.5, 1.5, 60) - shift]
    pair = [verdict.Candidate(1, None, {}, each) for each in losses]
    scores = {"accuracy": 0.5, "macro_f1": 0.3}
    summary = {"rows": {"validation": 60, "packaged": 0}, "kept": "b"}
    summary["baselines"] = {"majority": scores}
    summary["validation"] = {"a": scores, "b": scores}
    summary["quality"] = quality.assess(["x", "y"], np.array([[0.9, 0.1]] * 2), ["x", "y"])
    said = verdict.in_words(summary, pair, False, quality.never_predicted(summary["quality"]))
    assert words in said
    assert "never predicted 'y'" in said
    assert verdict.best(pair) == (words != "did harm")


def test_a_class_that_the_pool_gets_is_not_called_unpredicted(small, monkeypatch):
    monkeypatch.setattr(quality, "never_predicted", lambda found: [*found["classes"], "other"])
    said = SCRClassifier(settings=small).fit(TEXTS, LABELS).summary_["verdict"]
    assert "never predicted 'other'." in said


@pytest.mark.parametrize(("classes", "is_refitted"), [(3, False), (13, True)])
def test_with_many_classes_the_head_is_fitted_to_the_held_back_labels(
    encoder, classes, is_refitted
):
    labels = [str(n % classes) for n in range(2 * classes)]
    made = planned(
        TEXTS[: len(labels)],
        labels,
        {"net": encoder, "probe_head": True, "algorithm": "supervised"},
    )
    assert made.endings[0].recipe.config.probe_head == is_refitted
    assert len(made.endings[0].splits.labelled) == len(labels)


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
    assert loaded.summary_ == model.summary_
    chances = loaded.predict_proba(TEXTS).max(axis=1)
    unsure = pd.isna(loaded.predict(TEXTS, threshold=np.median(chances)))
    assert unsure.tolist() == (chances < np.median(chances)).tolist()
    assert loaded.evaluate(TEXTS, numbers)["accuracy"] == loaded.score(TEXTS, numbers)
    assert loaded.predict([]).shape == (0,)
    with pytest.raises(ScrError, match="exists"):
        model.save(tmp_path / "saved")
    with pytest.raises(ScrError, match="Text 1 is nan"):
        model.predict(["a", float("nan")])
