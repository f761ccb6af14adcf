import pytest
import torch

from scr_usb.compute.device import Device
from scr_usb.teachers import consulting, entailment
from scr_usb.teachers.base import TeacherOptions
from tests import tiny

TEXTS = [*tiny.TEXTS[:20], "Ends early </s> [SEP] or not", "Long. " * 400, ""]


@pytest.fixture(scope="module", params=["bert", "bart"])
def model(request, tmp_path_factory):
    sizes = {"decoder_layers": 2, "decoder_attention_heads": 4} if request.param == "bart" else {}
    return tiny.save_encoder(tmp_path_factory.mktemp("reader"), request.param, **sizes)


def reader(model, hypothesis="This is good.", in_int8=False, classes="abc"):
    cpu = Device(torch.device("cpu"), "fp32")
    return entailment.EntailmentProbe(TeacherOptions(model, classes, hypothesis, cpu, in_int8))


def likeness(first, second):
    return torch.cosine_similarity(first - first.mean(dim=0), second - second.mean(dim=0))


def test_features_depend_on_the_text_and_the_hypothesis_but_not_on_the_batch(model):
    plain = reader(model)
    together = plain.features(TEXTS)
    alone = torch.cat([plain.features([text]) for text in TEXTS])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    assert len(together.unique(dim=0)) == len(TEXTS)
    assert (reader(model, "Awful!").features(TEXTS) - together).abs().max() > 1e-3


@pytest.mark.skipif(not Device(torch.device("cpu"), "fp32").has_int8, reason="this CPU lacks VNNI")
def test_int8_stays_near_the_plain_model():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    plain, fast = (reader(name, in_int8=flag).features(TEXTS) for flag in (False, True))
    assert not torch.equal(plain, fast)
    assert likeness(plain, fast).mean() > 0.9


def test_a_rare_class_survives_the_cap_on_labels(model, monkeypatch):
    monkeypatch.setattr(consulting, "MOST_LABELS", 6)
    targets = [0] * 10 + [1] * 9 + [2]
    found = consulting.consult(reader(model), TEXTS[:20], targets, TEXTS).votes
    assert found.shape == (len(TEXTS), 3)
    assert found[19].argmax() == 2


def test_later_texts_get_their_hints_from_the_components_of_the_first(model, monkeypatch):
    monkeypatch.setattr(consulting, "_TEXTS_IN_MEMORY", 12)
    monkeypatch.setattr(consulting, "MOST_COMPONENTS", 5)
    hints = consulting.consult(
        reader(model, classes="ab"), TEXTS[:4], [0, 1, 0, 1], TEXTS + TEXTS[:3]
    ).features
    assert hints.shape == (len(TEXTS) + 3, 5)
    assert hints.square().mean() == pytest.approx(1)
    torch.testing.assert_close(hints[-3:], hints[:3], atol=0.01, rtol=0)
