"""`fit` and the commands around it replace only what they wrote, and nobody has edited since."""

import json
from pathlib import Path

import pandas as pd
import pytest

from scr_usb.training.hooks.reporting import ReportingHook
from tests import tiny


def snapshot(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stop(self, algorithm):
    if algorithm.it == 3 and algorithm.job.config.algorithm == "scr_plus":
        raise InterruptedError


@pytest.fixture
def stopped(fit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ReportingHook, "before_train_step", stop)
        fit("reviews.csv --out out", fails=True)
    return Path("out/training/labels_and_pool")


@pytest.mark.parametrize("option", ["", "--overwrite"])
@pytest.mark.parametrize("names", [["training/log.txt", "model/mine.bin"], ["fit.json"]])
def test_a_users_own_folder_is_refused_untouched(fit, names, option):
    for name in names:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("{}")
    before = snapshot()
    assert "no fit wrote" in fit(f"reviews.csv --out out {option}", fails=True)
    assert snapshot() == before


@pytest.mark.parametrize("name", ["model/README.md", "model/notes.txt", "onnx/mine.onnx"])
def test_an_edited_fit_is_refused_untouched(fit, name):
    fit("reviews.csv --out out")
    Path("out", name).parent.mkdir(exist_ok=True)
    Path("out", name).write_text("mine")
    before = snapshot()
    assert name in fit("reviews.csv --out out --overwrite", fails=True)
    assert snapshot() == before


def test_a_fit_does_not_replace_the_model_that_it_starts_from(fit, cli):
    fit("reviews.csv --out out")
    again = "fit reviews.csv --out out --overwrite --net out/model --second_opinion none"
    assert "input" in cli(again, fails=True)


@pytest.mark.parametrize("source", ["reviews.csv", "out/label_next.csv"])
def test_typed_labels_survive(fit, source):
    fit("reviews.csv --out out")
    typed = pd.read_csv("out/label_next.csv")
    typed.assign(label=["pos", "neg"] * 4 + [None] * 2).to_csv("out/label_next.csv", index=False)
    before = Path("out/label_next.csv").read_bytes()
    assert "label_next_2.csv" in fit(f"{source} --out out --overwrite")
    assert Path("out/label_next.csv").read_bytes() == before


def test_filled_in_rows_rejoin_their_originals(fit):
    table = tiny.reviews()
    table.text = [f"{'@=-'[row % 9 // 3]}shop {text}" for row, text in enumerate(table.text)]
    table.to_csv("tweets.csv", index=False)
    fit("tweets.csv --out out")
    filled = pd.read_csv("out/label_next.csv").assign(label="pos")[["text", "label"]]
    assert {text[0] for text in filled.text} == {"@", "'"}
    pd.concat([table, filled]).to_csv("tweets.csv", index=False)
    fit("tweets.csv --out out --overwrite")
    rows = json.loads(Path("out/fit.json").read_text())["rows"]
    assert (rows["unlabelled"], rows["duplicates"]) == (0, 10)
    assert not Path("out/label_next.csv").exists()


def test_an_export_goes_with_its_model(fit, cli):
    fit("reviews.csv --out out")
    cli("export out")
    fit("reviews.csv --out out --overwrite --seed 1")
    assert not Path("out/onnx").exists()


@pytest.mark.parametrize("name", ["checkpoint.safetensors", "best-2.safetensors"])
def test_the_advice_for_a_damaged_checkpoint_works(fit, stopped, name):
    (stopped / name).write_bytes(b"half")
    if name.startswith("checkpoint"):
        assert "--overwrite" in fit("reviews.csv --out out", fails=True)
    assert "Resuming" not in fit("reviews.csv --out out --overwrite")


@pytest.mark.parametrize("key", ["sentiment_examples", "name_examples"])
def test_a_fit_from_before_a_key_resumes_without_it(cli, encoder, monkeypatch, key):
    tiny.reviews("praise", "blame").to_csv("reviews.csv", index=False)
    command = f"fit reviews.csv --out out --net {encoder} --second_opinion {encoder}"
    command += " --num_train_iter 6 --num_eval_iter 2"
    with monkeypatch.context() as patch:
        patch.setattr(ReportingHook, "before_train_step", stop)
        cli(f"{command} --{key} false", fails=True)
    assert f"{key}: was False" in cli(command, fails=True)
    identity = Path("out/training/labels_and_pool/run.json")
    recorded = json.loads(identity.read_text())
    del recorded[key]
    identity.write_text(json.dumps(recorded))
    assert "Resuming" in cli(command)
    assert json.loads(identity.read_text())[key] is False


def test_the_advice_for_an_edited_input_works(fit, stopped):
    tiny.reviews()[3:].to_csv("reviews.csv", index=False)
    before = snapshot()
    said = fit("reviews.csv --out out", fails=True)
    assert "--overwrite" in said
    assert "save_name" not in said
    assert snapshot() == before
    fit("reviews.csv --out out --overwrite")


def test_overwrite_replaces_only_untouched_predictions(fit, cli):
    fit("reviews.csv --out out")
    for option in ("", "--overwrite"):
        cli(f"predict out reviews.csv --out p.csv {option}")
    for name in ("p.csv", "mine.csv"):
        with Path(name).open("a") as file:
            file.write("my note\n")
        assert "edited" in cli(f"predict out reviews.csv --out {name} --overwrite", fails=True)
        assert Path(name).read_text().endswith("my note\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--text-column text --text-column label", "given twice"),
        ("--teacher_share 0.5 --teacher_share 0.6", "given twice"),
        ("--llm_temperature 0.2", "llm_temperature would have no effect"),
        ("--hypothesis Hello", "second_opinion is none"),
        ("--balanced false", "Drop balanced"),
        ("--unlabeled-sheet 2", "second file"),
    ],
)
def test_a_setting_is_honoured_or_refused(fit, options, message):
    assert message in fit(f"reviews.csv --out out {options}", fails=True)
    assert not Path("out").exists()


def test_methods_that_fit_cannot_use_are_refused(fit, cli, encoder):
    assert "trains no net" in cli("fit reviews.csv --out out --algorithm logreg", fails=True)
    tiny.reviews().dropna().to_csv("all.csv", index=False)
    said = cli(f"fit all.csv --out out --algorithm fixmatch --net {encoder}", fails=True)
    assert "no unlabelled texts" in said
