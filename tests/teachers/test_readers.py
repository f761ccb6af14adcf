import sqlite3
import weakref

import numpy as np
import pytest
import torch

from scr_usb.compute import int8
from scr_usb.compute.device import CPU, Device
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError
from scr_usb.storage import files
from scr_usb.teachers import cache, readers
from scr_usb.teachers.base import TeacherOptions
from tests import tiny

TEXTS = [*tiny.TEXTS[:20], "Ends early </s> [SEP] or not", "Long. " * 400, ""]
KINDS = {
    "embedding": ("bert", {}),
    "e5-instruct": ("bert", {}),
    "entailment": ("bert", {"id2label": {0: "entailment", 1: "other"}}),
    "bart": ("bart", {"decoder_layers": 2, "decoder_attention_heads": 4}),
    "t5": ("t5", {"d_ff": 32, "d_kv": 8, "num_decoder_layers": 2}),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        kind: tiny.save_encoder(tmp_path_factory.mktemp(kind), family, **shape)
        for kind, (family, shape) in KINDS.items()
    }


def reader(model, hypothesis="This is good.", in_int8=False, classes=("a", "b")):
    llm = RewriteSettings(llm_int8=in_int8)
    return readers.reader_for(TeacherOptions(model, classes, hypothesis, CPU, llm))


@pytest.mark.usefixtures("exact_cpu")
@pytest.mark.parametrize("kind", KINDS)
def test_features_depend_on_the_text_and_the_prompt_but_not_on_the_batch(models, kind):
    plain = reader(models[kind])
    together = plain.features(TEXTS)
    alone = torch.cat([plain._read([text]) for text in TEXTS])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-3)  # The cache holds fp16.
    assert len(together.unique(dim=0)) == len(TEXTS)
    asked_otherwise = reader(models[kind], "Awful!", classes=("x", "y")).features(TEXTS)
    assert torch.equal(asked_otherwise, together) == (kind == "embedding")


@pytest.mark.skipif(not Device.choose(CPU).has_int8, reason="this CPU has no int8 instructions")
def test_int8_stays_near_the_plain_model():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    plain, fast = (reader(name, in_int8=flag).features(TEXTS) for flag in (False, True))
    assert not torch.equal(plain, fast)
    assert torch.cosine_similarity(plain - plain.mean(dim=0), fast - fast.mean(dim=0)).mean() > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_a_vocabulary_left_in_bf16_changes_no_feature(models, kind, exact_cpu):
    plain = reader(models[kind])
    model = plain.model.bfloat16().float()
    expected = plain._read(TEXTS)
    int8.cast_all_but_the_vocabulary(model.bfloat16(), torch.float32)
    assert model.get_input_embeddings().weight.dtype == torch.bfloat16
    assert torch.equal(plain._read(TEXTS), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_one_model_is_in_memory_at_a_time_and_comes_back_the_same(models, kind):
    first, second = (reader(models[kind], in_int8=True) for _ in range(2))
    expected, loaded = first._read(TEXTS), weakref.ref(first.model)
    second._read(TEXTS)
    assert loaded() is None
    assert torch.equal(first._read(TEXTS), expected)


def test_a_text_is_read_once_and_is_not_stored(models):
    first, again = reader(models["t5"]), reader(models["t5"])
    expected = first.features(TEXTS)
    assert torch.equal(again.features(TEXTS[::-1]), expected.flip(0))
    assert "model" not in vars(again)
    assert TEXTS[0].encode() not in (files.cache_dir() / "features.sqlite").read_bytes()


def test_the_cache_drops_its_oldest_and_refuses_a_newer_format(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 200_000)
    stored = cache.FeatureCache({})
    for part in np.arange(300).astype(str).reshape(30, 10):
        stored.add(dict.fromkeys(part, np.ones(1000, cache.DTYPE)))
    assert list(stored.read(["0", "299"])) == ["299"]
    assert (files.cache_dir() / "features.sqlite").stat().st_size < 250_000
    sqlite3.connect(files.cache_dir() / "features.sqlite").execute("PRAGMA user_version = 2")
    with pytest.raises(ScrError, match="newer"):
        cache.FeatureCache({})


@pytest.mark.parametrize(
    ("classes", "words"),
    [
        (["late_parcel", "Billing", "other"], "billing, late parcel or other?"),
        (["0", "1"], "sentiment"),
        (["neg", "pos"], "sentiment"),
        (["postage", "negotiation"], "negotiation or postage?"),
    ],
)
def test_the_question_names_the_users_classes(classes, words):
    assert words in readers.question(classes)
    assert words.rstrip("?") in readers.task(classes)


def test_e5_is_not_given_a_long_list_of_classes(models):
    asked = reader(models["e5-instruct"], classes=[f"topic {n}" for n in range(13)]).prompt
    assert asked == "Instruct: Identify the topic or intent of the text\nQuery: "
