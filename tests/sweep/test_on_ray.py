import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
import yaml

from scr_usb.errors import ScrError
from scr_usb.sweep import cluster
from tests.tiny import save_easy_corpus


@pytest.fixture
def sweep(quick, tmp_path):
    """Starts the command in processes that cannot reach another host, and checks for tries.

    Each start costs half a minute of imports, so a test asks much of each.
    """
    refused = tmp_path / "refused"
    guard = {"PYTHONPATH": str(Path(__file__).with_name("offline")), "REFUSED_HOSTS": str(refused)}
    shared = {key: str(value) for key, value in quick.items() if not key.startswith("save_")}

    def start(without=None, **parts):
        path = tmp_path / "sweep.yaml"
        settings = {key: value for key, value in shared.items() if key != without}
        path.write_text(yaml.safe_dump({"settings": settings} | parts))
        command = [sys.executable, "-m", "scr_usb", "sweep", path, "--out", "runs", "--cpus", "1"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        # A background job inherits an ignored SIGINT, and a terminal's job does not.
        as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(
            command,
            cwd=tmp_path,
            env=os.environ | guard,
            process_group=0,
            preexec_fn=as_in_a_terminal,
            **pipes,
        )

    yield start
    assert not refused.exists(), refused.read_text()


def test_a_killed_sweep_resumes_with_a_users_method_and_a_failure_stops_no_other(
    sweep, cli, tmp_path
):
    (tmp_path / "empty").mkdir()
    long = {"num_train_iter": 200, "num_eval_iter": 40, "patience": 0}
    cells = [{"algorithm": "supervised"}, long, {"net": "empty"}]
    runs = tmp_path / "runs"
    with sweep(grid={"cell": cells}) as first:
        while not (any(runs.glob("sup*/result.json")) and any(runs.glob("scr*/checkpoint.*"))):
            assert first.poll() is None, first.stdout.read()
            time.sleep(0.1)
        listening, trials, priorities = [], [], set()
        for process in psutil.Process(first.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # The finished trial's worker is leaving.
                listening += [c for c in process.net_connections() if c.status == "LISTEN"]
                if process.name().startswith("ray::Implicit"):
                    priorities.add(process.nice())
                    trials.append(process)
        first.kill()
    assert listening
    assert priorities == {psutil.Process().nice()}
    assert {c.laddr.ip.removeprefix("::ffff:") for c in listening} <= {"127.0.0.1", "::1"}
    # Ray's helpers take up to a minute to notice, but only trials hold a run folder.
    _, alive = psutil.wait_procs(trials, timeout=30)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    [done] = runs.glob("*/result.json")
    written = done.stat().st_mtime_ns

    shutil.copy(Path(__file__).parents[2] / "examples" / "my_method.py", tmp_path)
    mine = {"imports": ["my_method.py"], "algorithm": "margin_match", "strong_aug": "drop_words"}
    with sweep(grid={"cell": [*cells, {"algorithm": "fixmatch"}, mine]}) as second:
        output = second.communicate()[0]
    assert second.returncode == 1
    assert "1 of 5 trials failed" in output
    assert "Cannot load the model" in output
    assert done.stat().st_mtime_ns == written
    [resumed] = runs.glob("scr*/result.json")
    assert json.loads(resumed.read_text())["steps"] == 200
    assert "Resuming after step" in resumed.with_name("train.log").read_text()
    assert not any(runs.glob("*/*.safetensors"))
    [result] = runs.glob("margin*/result.json")
    assert json.loads(result.read_text())["strong_aug"] == "drop_words"
    table = cli("report runs --out report")
    assert "| FixMatch | 1 |" in table
    assert "| margin_match | 1 |" in table


def test_a_sweep_outlives_ctrl_c_and_a_second_sweep(sweep, tmp_path):
    grid = {"cell": [{"num_train_iter": 200, "num_eval_iter": 20, "patience": 0}]}
    runs = tmp_path / "runs"
    with sweep(grid=grid) as process:
        while not any(runs.glob("*/checkpoint.*")):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[0]
    assert process.returncode == 130, output
    assert "Traceback" not in output
    [folder] = runs.iterdir()

    with sweep(grid=grid) as one, sweep(grid=grid) as other:
        outputs = {process.communicate()[0]: process.returncode for process in (one, other)}
    assert 0 in outputs.values()
    for output, code in outputs.items():
        assert ("another run is using it" if code else "| SCR-CE | 1 |") in output
    assert json.loads((folder / "result.json").read_text())["steps"] == 200
    assert (folder / "train.log").read_text().count("Resuming after step") == 1


def test_asha_stops_a_poor_trial_even_after_a_resume(sweep, tmp_path):
    schedule = {"num_train_iter": 120, "num_eval_iter": 30, "num_labels": 300}
    grid = {"cell": [{"algorithm": "supervised", **schedule, **save_easy_corpus(tmp_path)}]}
    # The first draw is the good rate, and the second the one that learns nothing.
    search = {"space": {"lr": ["1e-12", "3e-3"]}, "grace_evaluations": 3, "reduction_factor": 2}
    grid["cell"][0]["name"] = "Mine"
    for samples, more in ((1, {}), (2, {"seeds": [0]})):
        drawn = search | {"samples": samples}
        with sweep(without="rewrites", grid=grid, search=drawn, **more) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, output
    runs = tmp_path / "runs"
    [stopped], [row] = runs.glob("*/stopped.json"), runs.glob("*/row.json")
    [finished] = set(runs.glob("*/result.json")) - {row.with_name("result.json")}
    assert "| Mine | 1 |" in output
    assert "| Mine | lr 1e-12 | 1 | 1 |" in output
    assert yaml.safe_load(row.with_name("config.yaml").read_text())["lr"] == 3e-3
    assert json.loads(stopped.read_text())[-1]["step"] == 90
    assert "test" not in json.loads(finished.read_text())
    assert yaml.safe_load(next(runs.glob("best_*.yaml")).read_text())["lr"] == 3e-3


@pytest.mark.parametrize("form", ["127.0.0.1:{}", "ray://127.0.0.1:{}", "127.0.0.1:port"])
def test_a_dead_address_is_refused_at_once(form):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ScrError, match="Cannot join Ray"):
            cluster.check_address(form.format(unused.getsockname()[1]))
