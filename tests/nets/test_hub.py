import os
import shutil
import subprocess
import sys
from pathlib import Path
from socketserver import TCPServer
from threading import Thread

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

import scr_usb
from scr_usb.cli import main
from scr_usb.errors import ScrError
from scr_usb.nets import hub


def test_a_model_without_a_trained_head_predicts_nothing(encoder, tmp_path, capsys):
    (tmp_path / "in.txt").write_text("It works well.\n")
    out = tmp_path / "out.csv"
    assert main(["predict", encoder, str(tmp_path / "in.txt"), "--out", str(out)]) == 1
    assert "lacks weights" in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize(("dropped", "trains"), [("pooler", True), ("layer.1.", False)])
def test_training_starts_from_no_random_layer(quick, tmp_path, dropped, trains):
    net = Path(shutil.copytree(quick["net"], tmp_path / "net"))
    weights = load_file(Path(quick["net"]) / "model.safetensors")
    save_file({k: v for k, v in weights.items() if dropped not in k}, net / "model.safetensors")
    if trains:
        assert scr_usb.train(**quick | {"net": str(net)})["steps"] == 12
    else:
        with pytest.raises(ScrError, match=r"lacks weights .* bert\.encoder\.layer\.1"):
            scr_usb.train(**quick | {"net": str(net)})


def test_only_a_trained_head_needs_the_pooler(quick):
    model = Path(scr_usb.train(**quick)["run_folder"]) / "model"
    weights = {k: v.clone() for k, v in load_file(model / "model.safetensors").items()}
    save_file({k: v for k, v in weights.items() if "pooler" not in k}, model / "model.safetensors")
    assert hub.load_weights(AutoModel, str(model)).config.model_type == "bert"
    with pytest.raises(ScrError, match="pooler"):
        scr_usb.SCRClassifier.load(model)


def test_python_callers_see_no_bars_and_keep_their_verbosity(quick, capsys):
    before = logging.get_verbosity()
    scr_usb.train(**quick)
    assert "it/s" not in capsys.readouterr().err
    assert logging.get_verbosity() == before


def test_a_downloaded_model_asks_a_dead_hub_only_once():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    hub.load_weights(AutoModel, name)
    asked = []
    code = f"import scr_usb.nets.hub as h, transformers as t; h.load_weights(t.AutoModel, {name!r})"
    with TCPServer(("127.0.0.1", 0), lambda *request: asked.append(request)) as hangs_up:
        Thread(target=hangs_up.serve_forever, daemon=True).start()
        dead = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hangs_up.server_address[1]}",
            "HF_HUB_OFFLINE": "0",
        }
        subprocess.run([sys.executable, "-c", code], env=os.environ | dead, check=True)
        hangs_up.shutdown()
    assert len(asked) == 1


def test_a_timeout_of_decades_still_downloads(tmp_path):
    code = (
        "import scr_usb, huggingface_hub as hub; "
        "hub.hf_hub_download('sentence-transformers/all-MiniLM-L6-v2', 'config.json')"
    )
    own = {"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | own, check=True)
    assert list(tmp_path.rglob("config.json"))


def test_a_tokenizer_that_cannot_be_written_is_an_os_error(encoder, tmp_path):
    (tmp_path / "tokenizer.json").mkdir()
    with pytest.raises(OSError, match="directory"):
        hub.save(hub.load(AutoTokenizer, encoder), tmp_path)


def test_no_service_is_asked_to_convert_a_pickle(encoder, monkeypatch):
    def only_the_config(name, file, **_):
        return f"{encoder}/{file}" if file == "config.json" else None

    monkeypatch.setattr("transformers.modeling_utils.cached_file", only_the_config)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", pytest.fail)
    with pytest.raises(ScrError, match="is a pickle"):
        hub.load_weights(AutoModel, "sentence-transformers/all-MiniLM-L6-v2")
