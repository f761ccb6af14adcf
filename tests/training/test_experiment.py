import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import scr_usb
from scr_usb.errors import ScrError
from scr_usb.methods import registry
from scr_usb.storage import checkpoint
from scr_usb.storage.run_folder import RunFolder
from scr_usb.training import experiment
from tests.mock_server import MockServer

TRAIN_PY = Path(__file__).parents[2] / "train.py"


@pytest.fixture
def folder(quick):
    return RunFolder(quick["save_dir"] / "run")


@pytest.fixture
def unfinished(quick, folder):
    scr_usb.train(**quick)
    folder.result.unlink()
    return folder


def model_of(quick, name):
    return load_file(quick["save_dir"] / name / "model" / "model.safetensors")


def splits_of(settings):
    return registry.resolve(settings).load_splits()


def scrambled(rows):
    labels = Random(0).sample([row.label for row in rows], len(rows))
    return [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]


def test_scrambled_test_and_pool_labels_change_no_weight(quick):
    settings = quick | {"num_train_iter": 60, "num_eval_iter": 10, "p_cutoff": 0.5}
    true = splits_of(settings)
    false = replace(true, test=scrambled(true.test), unlabelled=scrambled(true.unlabelled))
    first = experiment.run(registry.resolve(settings).for_data(true), true)
    second = experiment.run(
        registry.resolve(settings | {"save_name": "scrambled"}).for_data(false), false
    )
    assert first["best_step"] == second["best_step"]
    assert first["test"] != second["test"]
    torch.testing.assert_close(model_of(quick, "run"), model_of(quick, "scrambled"), rtol=0, atol=0)


@pytest.mark.parametrize("ema_m", [0, 0.5])
def test_the_model_is_the_best_checkpoint_and_not_the_last(quick, folder, ema_m):
    from transformers import pipeline

    settings = quick | {"num_train_iter": 80, "patience": 0, "precision": "fp32", "ema_m": ema_m}
    result = scr_usb.train(**settings)
    points = [json.loads(line) for line in folder.curve.read_text().splitlines()]
    scored = [point for point in points if "eval/loss" in point]
    best = max(scored, key=lambda point: point["eval/accuracy"])
    assert result["best_step"] == best["step"] < 80

    validation = splits_of(settings).validation
    classify = pipeline("text-classification", str(folder.model), top_k=None)
    chances = [{a["label"]: a["score"] for a in classify([text])[0]}[y] for text, y in validation]
    loss = -torch.tensor(chances).log().mean().item()
    assert loss == pytest.approx(best["eval/loss"], abs=1e-4)
    assert loss != pytest.approx(scored[-1]["eval/loss"], abs=1e-3)


def test_a_plain_pipeline_gives_the_test_predictions(quick, folder):
    result = scr_usb.train(**quick | {"num_train_iter": 60, "num_eval_iter": 30})
    script = (
        "import json, sys; sys.modules['scr_usb'] = None; from transformers import pipeline; "
        "print(json.dumps(pipeline('text-classification', sys.argv[1])(json.load(sys.stdin))))"
    )
    table = pd.read_csv(folder.predictions)
    output = subprocess.check_output(
        [sys.executable, "-c", script, folder.model],
        input=table.text.to_json(orient="values"),
        text=True,
    )
    answers = pd.DataFrame(json.loads(output))
    assert answers.label.nunique() > 1
    assert list(answers.label) == list(table.predicted_label)
    assert list(answers.score) == pytest.approx(list(table.filter(like="p_").max(axis=1)), abs=1e-4)
    assert (answers.label == table.label).mean() == result["test"]["accuracy"]
    assert result == json.loads(folder.result.read_text())
    assert (folder.model / "model.safetensors").stat().st_mode == folder.result.stat().st_mode


def test_a_run_killed_with_sigkill_resumes_to_the_same_weights(quick, folder):
    settings = quick | {"num_train_iter": 120, "patience": 0, "p_cutoff": 0.5}
    scr_usb.train(**settings | {"save_name": "whole"})
    arguments = [f"--{key}={value}" for key, value in settings.items()]
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen(
        [sys.executable, TRAIN_PY, *arguments], env=os.environ | threads
    ) as child:
        while not folder.curve.exists() or folder.curve.read_text().count("\n") < 5:
            assert child.poll() is None
            time.sleep(0.01)
        with pytest.raises(ScrError, match="another run is using it"):
            scr_usb.train(**settings)
        child.kill()
    assert 0 < checkpoint.load(folder.checkpoint)["algorithm"]["it"] < 120
    scr_usb.train(**settings)
    whole = RunFolder(quick["save_dir"] / "whole")
    last = [checkpoint.load(run.checkpoint)["weights"] for run in (folder, whole)]
    torch.testing.assert_close(*last, rtol=0, atol=0)
    torch.testing.assert_close(model_of(quick, "run"), model_of(quick, "whole"), rtol=0, atol=0)


def test_a_finished_run_is_overwritten_only_on_request(quick, folder, tmp_path):
    scr_usb.train(**quick)
    before = folder.result.read_bytes()
    (tmp_path / "usb.yaml").write_text("overwrite: True\n")
    (folder.path / "notes.txt").write_text("mine")
    with pytest.raises(ScrError, match=r"finished run.*--overwrite"):
        scr_usb.train(tmp_path / "usb.yaml", **quick)
    for mistake in ({"rewrites": "missing.jsonl"}, {"consistency_loss": "focul"}):
        with pytest.raises(ScrError, match=r"missing\.jsonl|should be 'ce'"):
            scr_usb.train(**quick | mistake, overwrite=True)
    assert folder.result.read_bytes() == before
    assert scr_usb.train(**quick, seed=1, overwrite=True)["seed"] == 1
    assert (folder.path / "notes.txt").read_text() == "mine"


def test_a_strangers_folder_is_left_alone(quick, folder):
    folder.model.mkdir(parents=True)
    for overwrite in (False, True):
        with pytest.raises(ScrError, match="already holds model"):
            scr_usb.train(**quick, overwrite=overwrite)


def test_a_changed_resume_is_refused_with_the_difference(quick, unfinished, tmp_path):
    with pytest.raises(ScrError, match=r"lr: was 0.003, is now 0.01"):
        scr_usb.train(**quick | {"lr": 0.01})
    fewer = tmp_path / "fewer.jsonl"
    fewer.write_text("".join(quick["rewrites"].read_text().splitlines(keepends=True)[:500]))
    with pytest.raises(ScrError, match="rewrites: was"):
        scr_usb.train(**quick | {"rewrites": fewer})
    data = splits_of(quick)
    recipe = registry.resolve(quick).for_data(data)
    with pytest.raises(ScrError, match=r"unlabelled_rows: was 516 .* is now 515"):
        experiment.run(recipe, replace(data, unlabelled=data.unlabelled[1:]))


def test_a_damaged_checkpoint_is_reported_and_kept(quick, unfinished):
    unfinished.checkpoint.write_bytes(b"half")
    with pytest.raises(ScrError, match="checkpoint is damaged"):
        scr_usb.train(**quick)
    assert unfinished.checkpoint.read_bytes() == b"half"


def test_the_saved_config_repeats_the_run(quick, folder):
    scr_usb.train(**quick)
    scr_usb.train(folder.config, save_name="again")
    torch.testing.assert_close(model_of(quick, "run"), model_of(quick, "again"), rtol=0, atol=0)


def test_texts_without_a_rewrite_are_counted(quick, tmp_path):
    text = splits_of(quick).unlabelled[0].text
    (tmp_path / "one.jsonl").write_text(json.dumps({"text": text, "rewrites": ["x"]}))
    result = scr_usb.train(**quick | {"rewrites": tmp_path / "one.jsonl"})
    assert result["rewrites"] == {"texts": 516, "kept": 1, "texts_without": 515}


@pytest.mark.parametrize(("name", "asks"), [("scr_ce", "Paraphrase"), ("scr_ee", "keeping names")])
def test_training_generates_what_the_cache_lacks(quick, folder, monkeypatch, name, asks):
    monkeypatch.setenv("SCR_USB_API_KEY", "sk-secret")
    with MockServer() as server:
        settings = quick | {"rewrites": None, "llm_server": server.url, "num_validation": 500}
        result = scr_usb.train(**settings, algorithm=name)
    assert result["rewrites"]["kept"] > 80
    assert asks in server.calls[0].body["messages"][-1]["content"]
    pool = splits_of(settings).unlabelled
    assert {call.text for call in server.calls} == {row.text for row in pool}
    assert not any(
        b"sk-secret" in path.read_bytes() for path in folder.path.glob("*.*") if path.is_file()
    )
    again = scr_usb.train(**settings, algorithm=name, overwrite=True)  # The server is gone.
    assert again["test"] == result["test"]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"algorithm": "fixmatch", "prompt": "p.txt", "rewrites": None}, "prompt"),
        ({"algorithm": "supervised"}, "rewrites"),
        ({"algorithm": "logreg", "rewrites": None}, "lr"),
        ({"llm": "mine"}, "llm"),
        ({"hidden_size": 8}, "hidden_size"),
        ({"momentum": 0.5}, "momentum"),
    ],
)
def test_a_key_without_effect_is_refused(quick, folder, settings, key):
    with pytest.raises(ScrError, match=f"{key} would have no effect"):
        scr_usb.train(**quick | settings)
    assert not folder.path.exists()


def test_another_algorithm_on_the_command_line_sets_a_files_keys_aside(labelled_only, tmp_path):
    (tmp_path / "c.yaml").write_text("algorithm: scr_ce\nllm: mine\nuratio: 3\n")
    assert scr_usb.train(tmp_path / "c.yaml", **labelled_only)["strong_aug"] == "none"


@pytest.mark.parametrize("name", ["config.yaml", "model/notes.txt", "test_predictions.csv"])
def test_overwrite_spares_what_was_edited(quick, folder, name):
    scr_usb.train(**quick)
    (folder.path / name).write_text("mine")
    with pytest.raises(ScrError, match=f"{name}: .*edited"):
        scr_usb.train(**quick, overwrite=True)
    assert folder.result.exists()


def test_a_runs_own_config_is_never_replaced_while_it_is_the_input(quick, folder):
    scr_usb.train(**quick)
    scr_usb.train(folder.config, overwrite=True)
    with pytest.raises(ScrError, match="input"):
        scr_usb.train(folder.config, overwrite=True, seed=5)
