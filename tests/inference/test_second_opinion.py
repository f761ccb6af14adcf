import pytest
import torch

from scr_usb.inference import second_opinion
from tests import tiny

TEXTS = [*tiny.TEXTS[:20], "Ends early </s> [SEP] or not", "Long. " * 400, ""]


@pytest.fixture(scope="module", params=["bert", "bart"])
def model(request, tmp_path_factory):
    sizes = {"decoder_layers": 2, "decoder_attention_heads": 4} if request.param == "bart" else {}
    return tiny.save_encoder(tmp_path_factory.mktemp("reader"), request.param, **sizes)


def reader(model, hypothesis="This is good.", in_int8=False):
    return second_opinion.Reader(model, hypothesis, torch.device("cpu"), in_int8)


def likeness(first, second):
    return torch.cosine_similarity(first - first.mean(dim=0), second - second.mean(dim=0))


def test_features_depend_on_the_text_and_the_hypothesis_but_not_on_the_batch(model, monkeypatch):
    monkeypatch.setattr(second_opinion.hardware, "fast_dtype", lambda _: torch.float32)
    plain = reader(model)
    together = plain.features(TEXTS)
    alone = torch.cat([plain.features([text]) for text in TEXTS])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    assert len(together.unique(dim=0)) == len(TEXTS)
    assert (reader(model, "Awful!").features(TEXTS) - together).abs().max() > 1e-3


def test_int8_stays_near_the_plain_model():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    plain, fast = (reader(name, in_int8=flag).features(TEXTS) for flag in (False, True))
    assert likeness(plain, fast).mean() > 0.9


def test_a_rare_class_survives_the_cap_on_labels(model, monkeypatch):
    monkeypatch.setattr(second_opinion, "MOST_LABELS", 6)
    targets = [0] * 10 + [1] * 9 + [2]
    found = second_opinion.of(reader(model), TEXTS[:20], targets, TEXTS).logits
    assert found.shape == (len(TEXTS), 3)
    assert found[19].argmax() == 2


def test_later_texts_get_their_hints_from_the_components_of_the_first(model, monkeypatch):
    monkeypatch.setattr(second_opinion.hardware, "fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(second_opinion, "_TEXTS_IN_MEMORY", 12)
    monkeypatch.setattr(second_opinion, "HINT_SIZE", 5)
    hints = second_opinion.of(reader(model), TEXTS[:4], [0, 1, 0, 1], TEXTS + TEXTS[:3]).hints
    assert hints.shape == (len(TEXTS) + 3, 5)
    assert hints.square().mean() == pytest.approx(1)
    torch.testing.assert_close(hints[-3:], hints[:3], atol=0.01, rtol=0)
