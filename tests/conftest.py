from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCR_USB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SCR_USB_DATA", raising=False)


@pytest.fixture(scope="session")
def corpora_dir():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from tests import tiny

    return tiny.save_encoder(tmp_path_factory.mktemp("bert"), initializer_range=0.1)


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    from tests import tiny

    return tiny.save_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture
def quick(encoder, tmp_path):
    """Settings for a whole run that takes about a second."""
    from scr_usb.data.corpora import SAMPLE

    return {
        "dataset": "sample",
        "rewrites": SAMPLE / "rewrites.jsonl",
        "net": encoder,
        "num_labels": 30,
        "num_validation": 30,
        "lr": 3e-3,
        "num_train_iter": 12,
        "num_eval_iter": 4,
        "save_dir": tmp_path / "runs",
        "save_name": "run",
    }
