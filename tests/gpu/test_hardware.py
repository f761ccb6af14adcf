"""Cards, drivers and Macs of other kinds, all simulated."""

import pytest
import torch

import scr_usb
from scr_usb.augment.llm.backends import local
from scr_usb.compute import device
from scr_usb.compute.device import Device
from scr_usb.compute.weights import Weights
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError
from scr_usb.nets.batches import BatchSize
from scr_usb.nets.classifier import TextClassifier
from tests.augment.llm.backends.test_local import PROMPT, REQUESTS, answers
from tests.gpu.simulator import simulated
from tests.training.test_runtime import choosing

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the simulator replaces a GPU")


def test_a_t4_gets_fp16_and_a_v100_a_message():
    with simulated(capability=(7, 5)):
        assert str(Device.choose(1)) == "cuda:1 in fp16"
        with pytest.raises(ScrError, match="gpu cannot be 2"):
            Device.choose(2)
    with simulated(capability=(7, 0)):
        with pytest.raises(ScrError, match=r"sm_70.*no kernels below sm_75.*--gpu -1"):
            Device.choose()
        assert Device.choose(-1).is_cpu


def test_falling_back_to_the_cpu_is_said_once(monkeypatch, capsys):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(device.shutil, "which", lambda name: name)
    device._say_if_a_card_is_idle.cache_clear()
    assert Device.choose() == Device.choose()
    assert capsys.readouterr().err.count("Using the CPU. There is an NVIDIA driver") == 1


def test_running_out_of_memory_names_the_fix(labelled_only, monkeypatch):
    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(Weights, "update", run_out)
    with simulated(), pytest.raises(ScrError, match=r"cuda:0 ran out of memory.*batch_size"):
        scr_usb.train(**labelled_only)


def test_batches_grow_with_free_memory(chat_model):
    def sizes(free_bytes):
        with simulated(free_bytes=free_bytes):
            backend = local.LocalBackend(RewriteSettings(llm=chat_model), PROMPT)
            batches = list(backend.generate(REQUESTS))
            assert backend.decoder.memory.nbytes <= free_bytes / 2
            return len(batches), BatchSize.on(Device.choose(), 16).tokens

    (many, few_tokens), (one, more_tokens) = sizes(300_000), sizes(2**33)
    assert many > one == 1
    assert few_tokens < 4096 < more_tokens


def test_cuda_gets_no_kernels_from_the_hub_or_from_cudnn(encoder):
    with simulated(), Device.choose().in_use(""):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert not TextClassifier.for_training(encoder, "ab", 64, True).model.use_kernels


def test_a_trial_that_asked_for_no_gpu_takes_none(tmp_path, encoder):
    # Not at the top, so that `make gpu-check` needs no Ray.
    from tests.sweep.test_plan import SAMPLE, planned

    own = {"net": encoder, "algorithm": "supervised", "num_train_iter": "1"}
    [[trial]] = planned(tmp_path, settings=SAMPLE | own)
    with simulated() as simulator:
        trial.train(torch.get_num_threads(), False, lambda _: None, on_gpu=False)
    assert trial.is_over()
    assert not simulator.used


def test_a_mac_trains_teaches_and_rewrites(quick, chat_model):
    with simulated("mps") as simulator:
        result = scr_usb.train(**choosing("scr_plus", quick))
        assert answers(local.LocalBackend(RewriteSettings(llm=chat_model), PROMPT), REQUESTS[:2])
    assert result["hardware"]["device"] == "mps"
    assert simulator.used == {"mps:0"}
