"""Fitting, predicting and rewriting on a GPU, beside the CPU's answers."""

import pandas as pd
import pytest
import torch
import transformers

from scr_usb import SCRClassifier
from scr_usb.augment.llm.backends import local, translator
from scr_usb.compute import decoder
from scr_usb.compute.device import CPU, Device
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.nets.classifier import TextClassifier
from tests import tiny
from tests.augment.llm.backends.test_local import PROMPT, REQUESTS, answers


@pytest.fixture
def in_fp32(monkeypatch):
    choose = Device.choose
    monkeypatch.setattr(Device, "choose", lambda gpu=None: choose(gpu, "fp32"))


def test_fit_with_its_teacher_then_predict_and_evaluate(gpu, cli, encoder):
    tiny.reviews().to_csv("reviews.csv", index=False)
    card = f"--gpu {gpu.number}"
    cli(f"fit reviews.csv --out M --net {encoder} --second_opinion {encoder} --budget 0.02 {card}")
    cli(f"evaluate M reviews.csv {card}")
    cli(f"predict M reviews.csv --out gpu.csv {card}")
    in_python = SCRClassifier.load("M", gpu=gpu.number).predict_proba(tiny.reviews().text)[:, 1]
    cli("predict M reviews.csv --out cpu.csv --gpu -1 --exact")
    expected = pd.read_csv("cpu.csv").p_pos.tolist()
    assert pd.read_csv("gpu.csv").p_pos.tolist() == pytest.approx(expected, abs=0.05)
    assert in_python.tolist() == pytest.approx(expected, abs=0.05)
    assert gpu.was_the_only_one_used()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["bert", "modernbert", "distilbert"])
def test_a_short_float_agrees_with_the_cpu(gpu, tmp_path, family, dtype):
    folder = tiny.save_encoder(tmp_path, family, initializer_range=0.1)
    net = TextClassifier.for_training(folder, ["a", "b"], 512, fast_path=True).eval()
    batch = net.tokenize([*tiny.TEXTS[:5], " ".join(tiny.TEXTS[:12])])
    expected = net(batch)["feat"]
    for weight in net.to(Device.choose().place).body_parameters():
        weight.data = weight.data.to(dtype)
    torch.testing.assert_close(net(batch)["feat"].cpu(), expected, atol=0.1, rtol=0)


@pytest.mark.usefixtures("in_fp32")
@pytest.mark.parametrize("with_our_decoder", [True, False])
def test_the_local_llm_samples_what_it_does_on_a_cpu(
    gpu, chat_model, with_our_decoder, monkeypatch
):
    monkeypatch.setattr(decoder, "supports", lambda config: with_our_decoder)
    settings = RewriteSettings(llm=chat_model, llm_int8=False)
    there, here = (local.LocalBackend(settings, PROMPT, number) for number in (gpu.number, CPU))
    assert bool(there.decoder) == with_our_decoder
    assert answers(there) == answers(here)
    assert gpu.was_the_only_one_used()


@pytest.mark.usefixtures("in_fp32")
def test_back_translation_gives_what_it_does_on_a_cpu(gpu, tmp_path, chat_model):
    ids = {"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1}
    config = transformers.T5Config(vocab_size=1500, d_model=32, d_ff=32, num_layers=1, **ids)
    torch.manual_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path)
    words = transformers.AutoTokenizer.from_pretrained(chat_model, pad_token="<|im_start|>")
    words.save_pretrained(tmp_path)
    settings = RewriteSettings(translator=str(tmp_path), llm_int8=False)
    there, here = (translator.TranslatorBackend(settings, None, n) for n in (gpu.number, CPU))
    assert answers(there, REQUESTS[:3]) == answers(here, REQUESTS[:3])
    assert gpu.was_the_only_one_used()
