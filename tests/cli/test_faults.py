"""Each long command is stopped in mid-run, and then run again. Sweeps have their own test."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from scr_usb.cli import dispatch, main
from tests import tiny

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "scr_usb.fit.training",
        "scr_usb.methods.scr_plus",
        "scr_usb.augment.llm.backends.local",
        "transformers.models.llama.modeling_llama",
        "tests.tiny",
    ]
)


def command_line(folder, argv, largest_file):
    os.chdir(folder)
    os.environ["SCR_USB_CACHE"] = "cache"
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A write past this limit fails as one to a full disk does.
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with Path("log").open("w", buffering=1) as sys.stderr:
        sys.exit(main(argv))


def start(folder, argv, largest_file=resource.RLIM_INFINITY):
    process = PROCESSES.Process(target=command_line, args=(folder, argv, largest_file))
    process.start()
    return process


@pytest.fixture(scope="module")
def commands(tmp_path_factory, encoder, chat_model):
    """For each: its arguments, a file that shows it at work, and the file that marks its end."""
    data, table = tmp_path_factory.mktemp("data"), tiny.easy_table()
    table.assign(label=table.label[:90]).to_csv(data / "few.csv", index=False)
    table[:300].to_csv(data / "some.csv", index=False)
    pd.concat(table.text + f" {n}" for n in range(15)).to_csv(data / "many.csv", index=False)
    pd.DataFrame({"message": table.text, "reply": table.label}).to_csv(data / "pairs.csv")
    short = f"--net {encoder} --strong_aug noise --num_train_iter 40 --num_eval_iter 10"
    train = f"train {short} --dataset sample --num_labels 30 --num_validation 30 --save_name out"
    assert main([*train.split(), "--save_dir", str(data)]) == 0
    run = ("saved_models/out/checkpoint.*", "saved_models/out/result.json")
    return {
        "train": (train, *run),
        "pretrain": (
            f"pretrain --pairs {data}/pairs.csv --hidden_size 32 --vocabulary_size 99 --epochs 3 "
            "--save_name out",
            *run,
        ),
        "fit": (
            f"fit {data}/few.csv --out out {short} --second_opinion {encoder}",
            "out/training/labels_and_pool/checkpoint.*",
            "out/fit.json",
        ),
        "predict": (f"predict {data}/out {data}/many.csv --out out.csv", ".*/*/out.csv", "out.csv"),
        "augment": (
            f"augment {data}/some.csv --strategy ce --llm {chat_model} --out out.jsonl",
            "cache/*.sqlite",
            "out.jsonl",
        ),
    }


@pytest.mark.parametrize("fault", ["Ctrl-C", "SIGKILL", "full disk"])
@pytest.mark.parametrize("name", ["train", "pretrain", "fit", "predict", "augment"])
def test_a_stopped_command_leaves_no_result_and_goes_on(commands, name, fault, tmp_path):
    line, at_work, finished = commands[name]
    if fault == "full disk":
        process = start(tmp_path, line.split(), largest_file=40_000 + 60_000 * (name == "pretrain"))
    else:
        process = start(tmp_path, line.split())
        while not any(tmp_path.glob(at_work)):
            assert process.is_alive(), (tmp_path / "log").read_text()
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGINT if fault == "Ctrl-C" else signal.SIGKILL)
    process.join()
    said = (tmp_path / "log").read_text()
    assert process.exitcode == {"Ctrl-C": 130, "SIGKILL": -9, "full disk": 1}[fault], said
    assert ("error: " in said) == (fault == "full disk")
    assert not (tmp_path / finished).exists()

    process = start(tmp_path, line.split())
    process.join()
    said = (tmp_path / "log").read_text()
    assert process.exitcode == 0, said
    assert (tmp_path / finished).exists()
    assert ("Resuming after step" in said) == ("checkpoint" in at_work and fault != "full disk")
    assert not any(tmp_path.rglob("*.partial"))


def test_a_ctrl_c_during_a_finaliser_still_stops_the_command(monkeypatch, request):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def run(*_):
        Interrupted()
        for _ in range(500):
            time.sleep(0.01)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr(dispatch, "_run", run)
    assert main(["fit"]) == 130
