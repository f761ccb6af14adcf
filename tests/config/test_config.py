from pathlib import Path

import pytest

from scr_usb import config
from scr_usb.errors import ScrError
from scr_usb.methods import registry

ROOT = Path(__file__).parents[2]
SHIPPED = sorted((ROOT / "configs/usb").glob("*.yaml"))


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.yaml").write_text(text, encoding=encoding)
    return registry.resolve(config.read_file(tmp_path / "c.yaml")).config


def test_every_shipped_config_loads_and_is_what_its_name_says():
    assert len(SHIPPED) >= 25
    for path in SHIPPED:
        loaded = registry.resolve(config.read_file(path)).config
        assert path.stem == f"{loaded.algorithm}_{loaded.dataset}_{loaded.num_labels // 3}"
        assert path.relative_to(ROOT).as_posix() in path.read_text().splitlines()[0]


def test_defaults_are_the_papers():
    loaded = registry.resolve({}).config
    assert (loaded.lr, loaded.batch_size, loaded.uratio, loaded.patience) == (1e-5, 8, 1, 10)
    assert (loaded.method.p_cutoff, loaded.method.reassemble, loaded.protocol) == (
        0.98,
        True,
        "clean",
    )


def test_usbs_spellings_are_read(tmp_path):
    text = "algorithm: fixmatch\nlr: 5e-05\ngpu: None\nclip: 1.5\noverwrite: True\nT: 0.4\n"
    loaded = load(tmp_path, text + "hard_label: False\nseed: 010\n")
    assert (loaded.lr, loaded.gpu, loaded.clip_grad, loaded.method.T) == (5e-5, None, 1.5, 0.4)
    assert (loaded.method.hard_label, loaded.seed) == (False, 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    assert load(tmp_path, "seed: 3\r\nlr: 2e-5\r\n", encoding).seed == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patiense: 3", "Unknown key 'patiense'. Did you mean 'patience'"),
        ("algorithm: fixmach", "Did you mean 'fixmatch'"),
        ("lr: fast\nbatch_size: 0", "(?s)batch_size cannot be '0'.*lr cannot be 'fast'"),
        ("lr: nan", "lr cannot be"),
        ("seed: 1\nseed: 2", "'seed' is set twice"),
        ("seed: [1", "line 1"),
        ("just words", "not a config"),
    ],
)
def test_bad_configs_name_the_cause(tmp_path, text, message):
    with pytest.raises(ScrError, match=message):
        load(tmp_path, text)


def test_a_key_in_the_address_is_refused_and_not_repeated():
    with pytest.raises(ScrError, match="SCR_USB_API_KEY") as caught:
        registry.resolve({"llm_server": "http://me:hunter2@127.0.0.1/v1"})
    assert "hunter2" not in str(caught.value)


def test_freematchs_memory_scales_with_the_run():
    def ema_p(**settings):
        return registry.resolve({"algorithm": "freematch", **settings}).config.method.ema_p

    assert ema_p(num_train_iter=102_400) == 0.999
    assert ema_p(num_train_iter=2000) == 0.95
    assert ema_p(num_train_iter=2000, ema_p=0.999) == 0.999
