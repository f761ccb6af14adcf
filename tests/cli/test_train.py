import json
import os
import shutil
import subprocess
import sys

import pytest

from scr_usb.cli import demo, main


def arguments(settings):
    return [
        "train",
        *(word for key, value in settings.items() for word in (f"--{key}", str(value))),
    ]


def test_the_command_line_beats_the_file(labelled_only, tmp_path, capsys):
    quick = labelled_only
    (tmp_path / "c.yaml").write_text("seed: 4\nalgorithm: supervised\nnum_train_iter: 900\n")
    command = [*arguments(quick), "--c", str(tmp_path / "c.yaml")]
    assert main(command) == 0
    result = json.loads((quick["save_dir"] / "run" / "result.json").read_text())
    assert (result["seed"], result["steps"]) == (4, 12)
    assert f"{result['test']['accuracy']:.2%}" in capsys.readouterr().out
    assert main([*command, "--overwrite", "False"]) == 1
    assert main([*command, "--overwrite"]) == 0


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"lerning_rate": 1}, "Unknown key 'lerning_rate'"),
        ({"algorithm": "scr"}, "Did you mean 'scr_"),
        ({"num_labels": 900}, "Lower num_labels"),
        ({"lr": 1e30}, "diverged"),
        ({"net": "/no/such/model"}, "Cannot load the model '/no/such/model'"),
        ({"rewrites": None, "llm": "/no/such/llm"}, "Cannot load the model '/no/such/llm'"),
        ({"strong_aug": "noise"}, "rewrites would have no effect"),
        ({"weak_aug": "synonyms"}, "Did you mean 'synonym'"),
        ({"load_path": "old.pth"}, "has no effect here"),
        ({"c": "absent.yaml"}, "absent.yaml: no such file"),
        ({"save_dir": __file__}, "Check the path"),
    ],
)
def test_bad_input_gets_a_short_error(quick, capsys, mistake, message):
    assert main(arguments(quick | mistake)) == 1
    error = capsys.readouterr().err.partition("error: ")[2]
    assert message in error
    assert len(error) < 400


def test_a_pickled_model_is_not_opened(quick, tmp_path, capsys):
    net = shutil.copytree(quick["net"], tmp_path / "net")
    (net / "model.safetensors").rename(net / "pytorch_model.bin")
    assert main(arguments(quick | {"net": net})) == 1
    assert "model.safetensors" in capsys.readouterr().err


def test_a_model_without_its_tokenizer_is_refused(quick, tmp_path, capsys):
    net = shutil.copytree(quick["net"], tmp_path / "net", ignore=shutil.ignore_patterns("token*"))
    assert main(arguments(quick | {"net": net})) == 1
    assert "tokenizer" in capsys.readouterr().err


@pytest.mark.parametrize("command", [[], ["train"], ["augment"], ["demo"]])
def test_help_loads_no_heavy_library(command):
    python = [sys.executable, "-X", "importtime", "-m", "scr_usb"]
    done = subprocess.run([*python, *command, "--help"], capture_output=True, text=True, check=True)
    assert "usage: scr-usb" in done.stdout
    assert not {"torch", "semilearn", "transformers"} & set(done.stderr.split())


def test_semilearn_needs_no_aim_and_leaves_nothing_in_the_home_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    (tmp_path / "aim.py").write_text("raise TypeError('as aim 2.4.0 does')")
    # semilearn imports this too, which here asks after aim as accelerate does.
    (tmp_path / "wandb.py").write_text("import importlib.util; importlib.util.find_spec('aim')")
    python = [sys.executable, "-c", "import scr_usb; scr_usb.register()"]
    subprocess.run(python, env=os.environ | {"HOME": str(home)}, cwd=tmp_path, check=True)
    assert {path.name for path in home.iterdir()} <= {".cache"}


def test_the_demo_learns_with_its_real_encoder(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(demo.SETTINGS, "num_train_iter", 90)
    monkeypatch.setitem(demo.METHODS[2], "num_train_iter", 45)
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 0
    scores = [json.loads(p.read_text())["test"] for p in tmp_path.glob("demo/*/result.json")]
    assert len(scores) == 3
    assert all(score["accuracy"] > 0.6 for score in scores)
    assert demo.NEW_TEXTS[0] in capsys.readouterr().out
