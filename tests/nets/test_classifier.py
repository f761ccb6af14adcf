import pytest
import torch
from transformers import AutoModelForSequenceClassification

from scr_usb.compute import dropout, packing, unpadded_linear
from scr_usb.nets.classifier import TextClassifier
from tests import tiny
from tests.gpu import simulator

TEXTS = [*tiny.TEXTS[:5], " ".join(tiny.TEXTS[:3]), " ".join(tiny.TEXTS[:9]), ""]
FAMILIES = {
    "bert": {},
    "roberta": {},
    "xlm-roberta": {},
    "modernbert": {"local_attention": 16, "classifier_pooling": "mean"},
}


def build(folder, fast_path=True, max_length=512):
    torch.manual_seed(0)
    return TextClassifier.for_training(folder, ["a", "b", "c"], max_length, fast_path).eval()


@pytest.mark.parametrize("family", [*FAMILIES, *sorted(unpadded_linear.FAMILIES)])
def test_the_fast_path_has_the_plain_paths_logits_and_gradients(tmp_path, family):
    folder = tiny.save_encoder(tmp_path, family, initializer_range=0.2, **FAMILIES.get(family, {}))
    found, rows = [], []
    for net in (build(folder), build(folder, fast_path=False)):
        first = next(m for m in net.model.base_model.modules() if isinstance(m, torch.nn.Linear))
        first.register_forward_hook(lambda _, inputs, __: rows.append(inputs[0][..., 0].numel()))
        output = net(net.tokenize(TEXTS))
        (output["logits"] * torch.arange(24).view(8, 3) / 24).sum().backward()
        found.append((output, {name: weight.grad for name, weight in net.named_parameters()}))
    assert rows[0] < rows[1] / 2
    torch.testing.assert_close(*found, atol=2e-4, rtol=1e-3)


def checked_flash_attention(*arguments, **options):
    """The simulator's stand-in, after torch's own checks of the signature and shapes."""
    q, _, _, bounds, _, longest, *_ = arguments
    meta = [each.to("meta") if torch.is_tensor(each) else each for each in arguments]
    assert torch.ops.aten._flash_attention_forward(*meta, **options)[0].shape == q.shape
    assert longest == bounds.diff().max()
    return simulator.flash_attention(*arguments, **options)


@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_the_call_of_variable_length_attention(tmp_path, family, monkeypatch):
    net = build(tiny.save_encoder(tmp_path, family, initializer_range=0.2, **FAMILIES[family]))
    grouped = net(net.tokenize(TEXTS))
    monkeypatch.setattr(packing, "_has_flash_attention", lambda query: True)
    monkeypatch.setattr(packing, "_flash_attention", checked_flash_attention)
    torch.testing.assert_close(net(net.tokenize(TEXTS)), grouped, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_a_prediction_does_not_depend_on_its_batch(tmp_path, family):
    net = build(tiny.save_encoder(tmp_path, family, initializer_range=0.2))
    together = net(net.tokenize(TEXTS))["logits"]
    alone = torch.cat([net(net.tokenize([text]))["logits"] for text in TEXTS])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    assert together.std(dim=0).min() > 0.01


@pytest.mark.parametrize("family", [*FAMILIES, "distilbert"])
def test_an_exported_model_is_the_same_model(tmp_path, family):
    net = build(tiny.save_encoder(tmp_path / "in", family, initializer_range=0.2))
    net.export(tmp_path / "out", dict(net.named_parameters()))
    plain = AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    tokens = net.tokenize(TEXTS)
    torch.testing.assert_close(plain(**tokens).logits, net(tokens)["logits"], atol=1e-4, rtol=0)
    assert net.last_layer.out_features == 3


def test_feat_is_the_input_of_the_last_layer(encoder):
    net = build(encoder)
    output = net(net.tokenize(TEXTS))
    assert torch.equal(net(output["feat"], only_fc=True), output["logits"])
    assert torch.equal(net(net.tokenize(TEXTS), only_feat=True), output["feat"])


@pytest.mark.parametrize(("family", "room"), [("bert", 40), ("roberta", 38)])
def test_long_texts_are_cut_to_what_the_net_can_read(tmp_path, family, room):
    net = build(tiny.save_encoder(tmp_path, family, max_position_embeddings=40))
    tokens = net.tokenize(TEXTS)
    assert tokens["input_ids"].shape[1] == room
    assert net(tokens)["logits"].isfinite().all()


def test_dropout_keeps_its_rate_mean_and_independence():
    torch.manual_seed(0)
    first, second = (dropout.dropout(torch.ones(1001, 999), 0.1) for _ in range(2))
    assert first.mean().item() == pytest.approx(1, abs=0.002)
    gone, gone_next = (first == 0).flatten(), (second == 0).flatten()
    assert gone.float().mean().item() == pytest.approx(0.1, abs=0.002)
    for both in (gone & gone_next, gone[1:] & gone[:-1], gone[4:] & gone[:-4]):
        assert both.float().mean().item() == pytest.approx(0.01, abs=0.0005)


def test_the_packed_path_is_as_noisy_in_training_as_the_plain_one(tmp_path):
    folder = tiny.save_encoder(
        tmp_path, initializer_range=0.2, hidden_dropout_prob=0.02, attention_probs_dropout_prob=0.3
    )
    nets = (build(folder, fast_path).train() for fast_path in (True, False))
    fast, plain = (net(net.tokenize(TEXTS[:1] * 600))["feat"].std(dim=0).mean() for net in nets)
    assert fast.item() == pytest.approx(plain.item(), rel=0.05)
