import json
import math
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryFile

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

import scr_usb
from scr_usb import config
from scr_usb.cli import main
from scr_usb.data import emoticons
from scr_usb.dialog.examples import OBJECTIVES, Example, Pair, read_pairs
from scr_usb.dialog.models import EncoderDecoder
from scr_usb.dialog.pretraining import pretrain
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.dialog.store import Store
from scr_usb.dialog.trainer import Trainer
from scr_usb.errors import ScrError
from scr_usb.inference.predictor import Predictor
from scr_usb.methods import registry
from scr_usb.nets import char_lstm
from scr_usb.nets.classifier import TextClassifier
from scr_usb.nets.tokens import Tokenizer
from tests.tiny import TEXTS, easy_table, save_easy_corpus

SIZES = {"vocabulary_size": 90, "embedding_size": 8, "hidden_size": 32}


@pytest.fixture
def settings(tmp_path):
    messages = [TEXTS[n // 3] for n in range(300)] + ["今日は良い天気ですね"] * 9
    replies = [f"{TEXTS[-n]} {':)' if n % 2 else '😭'}" for n in range(300)] + ["そうですね"] * 9
    pd.DataFrame({"Message": messages, "Reply": replies}).to_csv(
        tmp_path / "pairs.csv", index=False
    )
    schedule = {"epochs": 2, "batch_size": 16, "evaluations_an_epoch": 3, "max_length": 40}
    return SIZES | schedule | {"pairs": tmp_path / "pairs.csv", "save_dir": tmp_path}


def sized(*sizes, **rest):
    return config.CharLstmSettings(**dict(zip(SIZES, sizes, strict=True)), **rest)


def model(text="abc 日本語", sizes=(20, 4, 8)):
    torch.manual_seed(0)
    tokenize = Tokenizer(char_lstm.tokenizer_for(Counter(text), sized(*sizes), 9))
    return EncoderDecoder(char_lstm.CharLstmConfig(*sizes), tokenize)


def test_the_papers_sizes_give_the_documented_count():
    assert sum(w.numel() for w in model(sizes=(4000, 256, 1024)).parameters()) == 10_375_072


def test_one_pass_is_an_encoder_and_a_decoder_with_the_same_weights():
    net = model()
    embed, lstm = net.encoder.embeddings, net.encoder.lstm
    source, target = (torch.tensor(net.tokenize.encode(t)).long() for t in ("ab c", "日本"))
    wanted = torch.tensor([*target[1:], char_lstm.END])
    for given_source, state in (("ab c", lstm(embed(source))[1]), (None, None)):
        logits = net.output(lstm(embed(target), state)[0])
        loss, count = net([Example(given_source, "日本")])
        assert count == 3
        torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits, wanted) * 3)


def test_padding_changes_nothing_and_a_cut_text_has_no_end():
    net, examples = model(), [Example("a", "b"), Example("abc abc", "abc abc abc")]
    together, count = net(examples)
    torch.testing.assert_close(together, sum(net([example])[0] for example in examples))
    assert count == 2 + 8
    classifier = TextClassifier.from_scratch(sized(20, 4, 8), ["abc"], ["x", "y"], 30)
    texts = ["", "a", "abcabc"]
    alone = torch.cat([classifier(classifier.tokenize([text]))["logits"] for text in texts])
    torch.testing.assert_close(classifier(classifier.tokenize(texts))["logits"], alone)


def test_a_saved_tokenizer_reads_any_character_as_one_token(tmp_path):
    net = TextClassifier.from_scratch(sized(20, 4, 8), ["日本語 a\n"], ["x", "y"], 30)
    net.export(tmp_path, dict(net.named_parameters()))
    tokenize = TextClassifier.load(tmp_path).tokenize
    known = tokenize.encode("日本語 a\n")
    assert len(set(known)) == 7
    assert tokenize.pretrained.decode(known[1:]) == "日本語 a\n"
    assert list(tokenize.encode("ж😀</s>")) == [char_lstm.START] + [char_lstm.UNKNOWN] * 6


@given(
    st.lists(
        st.sampled_from([":)", ":(", ":", ")", "(", "😂", "❤️", "👍🏽", "ok", " ", "<3", "D"]),
        max_size=9,
    )
)
def test_the_emoticon_never_reaches_the_input(parts):
    for source, _ in OBJECTIVES["emoticon"](Pair("".join(parts), "".join(parts[::-1]), "😭")):
        assert not emoticons.find(source)
        assert not set(source) & set("😂❤👍😭\ufe0f\U0001f3fd")


@pytest.mark.parametrize(
    ("text", "mood"),
    [
        ("great:)", "positive"),
        ("oh no :-(", "negative"),
        ("a :) b :(", None),
        ("http://x.y (see this): 3:30", None),
    ],
)
def test_moods(text, mood):
    assert emoticons.mood(text) == mood


def test_validation_shares_no_message_and_each_epoch_covers_the_rest(settings):
    parsed = config.validate(PretrainSettings, settings | {"max_length": 160})
    with TemporaryFile() as file:
        store = Store(read_pairs(parsed), parsed, file)
        train, held = (
            {e.source for e in store.read(rows)} for rows in (store.train, store.validation)
        )
    assert held
    assert not train & held
    assert len(store.train) + len(store.validation) == 309
    assert sorted(row for batch in store.batches(store.train, 1) for row in batch) == sorted(
        store.train
    )


def test_only_the_emoticon_objective_pools(settings):
    with pytest.raises(ScrError, match="pooling would have no effect"):
        pretrain(settings | {"pooling": "mean"})


@pytest.mark.parametrize(
    ("objective", "pooling"), [*((name, "last") for name in OBJECTIVES), ("emoticon", "mean")]
)
def test_each_objective_learns_and_resumes_exactly(
    settings, objective, pooling, monkeypatch, tmp_path
):
    settings |= {"objective": objective, "pooling": pooling}
    if pooling == "mean":  # The fixture's moods are unrelated to its texts, so give some a cause.
        pairs = pd.read_csv(settings["pairs"])
        pairs["Reply"] = pairs.Reply.str.replace(":)", "so very happy :)")
        pairs.to_csv(settings["pairs"], index=False)
        settings["max_length"] = 160
    whole = pretrain(settings | {"save_name": "whole"})
    assert bool(whole["samples"]) == (objective != "emoticon")
    curve = pd.read_json(tmp_path / "whole" / "curve.jsonl", lines=True)
    assert whole["validation"]["loss"] == pytest.approx(curve["eval/loss"].min())
    assert curve["train/loss"].iloc[-1] < curve["train/loss"].iloc[0]
    steps, step = iter(range(99)), Trainer.step

    def stop_once(self, rows):
        if next(steps) == 21:
            raise KeyboardInterrupt
        return step(self, rows)

    monkeypatch.setattr(Trainer, "step", stop_once)
    with pytest.raises(KeyboardInterrupt):
        pretrain(settings)
    pretrain(settings)
    assert next(steps) < whole["steps"] + 7
    weights = [
        load_file(tmp_path / n / "model" / "model.safetensors") for n in ("whole", objective)
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_encoder_transfers_and_scr_trains_on_it(settings, quick, tmp_path, capsys):
    assert main(["pretrain", *(f"--{key}={value}" for key, value in settings.items())]) == 0
    assert "\n  > " in capsys.readouterr().out
    pretrained = load_file(tmp_path / "dialog" / "model" / "model.safetensors")
    tuning = quick | {"net": "char_lstm", "pretrain_path": tmp_path / "dialog", "optim": "Adadelta"}
    moved = []
    for rate in (1e-12, 1):
        scr_usb.train(**tuning | {"lr": rate, "p_cutoff": 0.4}, schedule="constant", overwrite=True)
        tuned = load_file(quick["save_dir"] / "run" / "model" / "model.safetensors")
        moved.append([(tuned[f"encoder.{name}"] - w).abs().max() for name, w in pretrained.items()])
    assert max(moved[0]) < 1e-9 < 1e-4 < min(moved[1])
    assert Predictor(quick["save_dir"] / "run").probabilities(["良い", ""]).shape == (2, 3)


@pytest.mark.parametrize("algorithm", ["logreg", "linsvm", "supervised"])
def test_the_comparators_without_pretraining_on_a_corpus_of_tables(quick, tmp_path, algorithm):
    corpus = save_easy_corpus(tmp_path) | {"num_labels": 500, "balanced": False}
    common = {key: quick[key] for key in ("num_validation", "save_dir", "save_name")}
    lstm = SIZES | {"net": "char_lstm", "num_train_iter": 12} if algorithm == "supervised" else {}
    result = scr_usb.train(**common | corpus | lstm, algorithm=algorithm)
    assert result["labels"] == {"train": 500, "validation": 30, "test": 120}
    assert result["unlabelled"] == 70
    assert result == json.loads((quick["save_dir"] / "run" / "result.json").read_text())
    if algorithm != "supervised":
        assert result["test"]["accuracy"] > 0.45
    tested = pd.read_csv(quick["save_dir"] / "run" / "test_predictions.csv")
    chances = Predictor(quick["save_dir"] / "run", exact=True).probabilities(list(tested.text))
    assert chances == pytest.approx(tested.filter(regex="^p_").to_numpy(), abs=1e-4)


def test_a_linear_model_of_two_classes_is_evaluated(cli):
    Path("two").mkdir()
    for part, rows in (("train", slice(0, 400)), ("test", slice(400, None))):
        easy_table().query("label != 'neutral'")[rows].to_csv(f"two/{part}.csv", index=False)
    result = scr_usb.train(
        algorithm="linsvm", dataset="two", data_dir=".", num_labels=200, num_validation=40
    )
    found = cli(f"evaluate {result['run_folder']} two/test.csv --json").splitlines()[0]
    assert json.loads(found)["accuracy"] == result["test"]["accuracy"] > 0.6


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,b\nhello there,fine\n", "--message_column"), ("message,reply\nhi,ho\n", "fewer than two")],
)
def test_bad_pairs_name_the_cause(settings, content, message):
    settings["pairs"].write_text(content)
    with pytest.raises(ScrError, match=message):
        pretrain(settings)


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parents[2] / "configs" / "dialog").iterdir()),
    ids=lambda path: path.stem,
)
def test_the_shipped_configs_load(path):
    given_settings = config.read_file(path)
    if path.name.startswith("pretrain"):
        loaded = config.validate(PretrainSettings, given_settings)
        assert loaded.pairs == ["dialog"]
    else:
        loaded = registry.resolve(given_settings).config
    assert loaded.optim == ("Adadelta" if "paper" in path.name else "AdamW")


@given(st.lists(st.integers(1, 70), min_size=1, max_size=5))
def test_skipping_padding_is_one_pass_of_the_lstm(lengths):
    torch.manual_seed(0)
    encoder = char_lstm.CharLstm(char_lstm.CharLstmConfig(20, 8, 16))
    ids, lengths = torch.randint(20, (len(lengths), 70)), torch.tensor(lengths)
    real = torch.arange(70) < lengths[:, None]
    ours = encoder.skipping_padding(ids, lengths)[real]
    plain = encoder.lstm(encoder.embeddings(ids))[0][real]
    torch.testing.assert_close(ours, plain)
    slopes = [torch.autograd.grad(s.mean(), [*encoder.parameters()]) for s in (ours, plain)]
    torch.testing.assert_close(*slopes)


@pytest.mark.parametrize("pooling", ["max", "mean"])
@pytest.mark.parametrize("extra", [{}, {"ema_m": 0.9}, {"batch_size": 1}, {"precision": "bf16"}])
def test_a_pooled_model_is_saved_as_it_was_validated(settings, quick, pooling, extra):
    start = pretrain(settings | {"max_steps": 1})["run_folder"]
    del quick["rewrites"]
    tuning = quick | {"net": "char_lstm", "pretrain_path": start, "pooling": pooling} | extra
    result = scr_usb.train(**tuning, algorithm="supervised")
    splits = registry.resolve(tuning | {"algorithm": "supervised"}).load_splits()
    saved = Predictor(Path(result["run_folder"]), exact=True)
    texts = [row.text for row in splits.validation]
    logits = saved.logits(texts)
    torch.testing.assert_close(logits, torch.cat([saved.logits([text]) for text in texts]))
    right = logits.argmax(dim=1) == torch.tensor(splits.targets(splits.validation))
    if "precision" not in extra:
        assert right.float().mean() == pytest.approx(result["validation"]["accuracy"])
    if pooling == "mean" and "batch_size" not in extra:
        weights = load_file(Path(result["run_folder"]) / "model" / "model.safetensors")
        assert weights["classifier.variance"].max() < 0.95


def test_a_standardised_mean_takes_no_probe(quick):
    with pytest.raises(ScrError, match="probe_head"):
        scr_usb.train(**quick | SIZES | {"net": "char_lstm"}, pooling="mean", probe_head=True)


def test_the_emoji_comes_first_and_a_message_keeps_its_first_replies(settings):
    pairs = [(f"message {n % 20}", f"reply {n}", "😭" * (n % 2)) for n in range(100)]
    table = pd.DataFrame(pairs, columns=["message", "reply", "reply_emoji"])
    table.to_csv(settings["pairs"], index=False)
    own = config.validate(PretrainSettings, settings | {"emoji_first": True, "max_replies": 2})
    with TemporaryFile() as file:
        store = Store(read_pairs(own), own, file)
        kept = store.read([*store.train, *store.validation])
    assert sorted(kept) == sorted((m, f"{emoji} {reply}".strip()) for m, reply, emoji in pairs[:40])


def test_reading_in_parts_is_one_pass_of_the_lstm():
    torch.manual_seed(0)
    encoder = char_lstm.CharLstm(char_lstm.CharLstmConfig(20, 8, 16))
    ids = torch.randint(20, (3, 75))
    ours, plain = encoder(ids), encoder.lstm(encoder.embeddings(ids))[0]
    torch.testing.assert_close(ours, plain)
    slopes = [torch.autograd.grad(s[:, -1].sum(), [*encoder.parameters()]) for s in (ours, plain)]
    torch.testing.assert_close(*slopes)


def test_dial_reads_the_message_where_the_reply_depends_on_it(tmp_path):
    rng = Random(0)
    messages = [f"{rng.choice('abcdefgh') * 3} {number}" for number in range(2000)]
    pairs = pd.DataFrame({"message": messages, "reply": [m[0].upper() for m in messages]})
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    given = SIZES | {"pairs": tmp_path / "pairs.csv", "save_dir": tmp_path, "epochs": 4}
    given |= {"optim": "AdamW", "lr": 0.01, "batch_size": 16, "evaluations_an_epoch": 1}
    given["clip_grad"] = 0.1  # Without it, most seeds stall with some letters confused.
    dial, lang = (pretrain(given | {"objective": o})["validation"] for o in ("dialog", "language"))
    # A reply is one letter of eight, and its end.
    assert lang["loss"] == pytest.approx(math.log(8) / 2, abs=0.03)
    assert dial["loss"] < 0.1
