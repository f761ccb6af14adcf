"""`SCRClassifier` and `train` as parts of someone else's program."""

import gc
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

import scr_usb
from scr_usb import SCRClassifier, ScrError
from scr_usb.nets.classifier import TextClassifier
from scr_usb.training import experiment
from tests import tiny

TEXTS, LABELS = tiny.TEXTS[:24], [0, 1, 2] * 8


@pytest.fixture
def model(encoder):
    return SCRClassifier("supervised", encoder, settings={"num_train_iter": 2})


def test_threads_get_the_serial_answers(model):
    model.fit(TEXTS, LABELS)
    parts = [tiny.TEXTS[start : start + 5 + start % 40] for start in range(0, 600, 15)]
    serial = list(map(model.predict_proba, parts))
    with ThreadPoolExecutor(8) as pool:
        for found, expected in zip(pool.map(model.predict_proba, parts), serial, strict=True):
            np.testing.assert_array_equal(found, expected)


def test_the_callers_generators_go_on_as_they_would_have(model, quick):
    def draws(work):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(123)
        work()
        return random.random(), np.random.rand(), torch.rand(1).item()

    undisturbed = draws(lambda: None)
    assert draws(lambda: model.fit(TEXTS, LABELS).predict(TEXTS)) == undisturbed
    assert draws(lambda: scr_usb.train(**quick)) == undisturbed


@pytest.mark.parametrize("algorithm", ["scr_ce", "fixmatch"])
def test_no_net_outlives_its_run(quick, monkeypatch, algorithm):
    weights, build = [], TextClassifier.__init__

    def remembered(net, *arguments):
        build(net, *arguments)
        weights.extend(map(weakref.ref, net.parameters()))

    monkeypatch.setattr(TextClassifier, "__init__", remembered)
    gc.disable()
    try:
        scr_usb.train(**quick, algorithm=algorithm)
    finally:
        gc.enable()
    assert weights
    assert not [weight for weight in weights if weight() is not None]


@pytest.mark.parametrize(
    "labels",
    [
        torch.tensor(LABELS),
        list(torch.tensor(LABELS)),
        np.array(LABELS)[:, None],
        pd.DataFrame({"y": LABELS}),
        pd.Series(LABELS, dtype="category", index=range(100, 124)),
        pd.array([*LABELS[:-1], None], "Int64"),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels_in_any_single_column(model, labels):
    model.fit(pd.DataFrame({"text": TEXTS}), labels)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict(np.array(TEXTS)[:, None]).shape == (24,)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (TEXTS, np.eye(3)[LABELS], "one-hot"),
        (TEXTS, [["a", "b"]] * 24, "one column"),
        (TEXTS, [{"a"}, {"b"}] * 12, "one class"),
        (TEXTS, ["a", 1] * 12, "mix strings and numbers"),
        ({"text": TEXTS}, [0], "one column"),
        (TEXTS, [0, 1, 2] * 2 + [-1] * 18, r"is '-1' a class.*classes="),
    ],
)
def test_bad_input_is_refused_before_any_training(model, monkeypatch, texts, labels, message):
    monkeypatch.delattr(experiment, "run")
    with pytest.raises(ScrError, match=message):
        model.fit(texts, labels)


def test_odd_input_to_a_fitted_model(model):
    texts, labels = [*TEXTS[:-1], "Half an emoji \ud83d"], [0, 1, 2] * 2 + [-1] * 18
    model.set_params(classes=[0, 1, 2]).fit(texts, labels)
    assert model.summary_["rows"]["unlabelled"] == 18
    answers = model.predict(texts).tolist()
    assert model.score(texts, [*answers[:5], *[None] * 19]) == 1
    assert model.score(texts, labels) == np.mean(np.equal(answers[:6], labels[:6]))
    with pytest.raises(ScrError, match="one column"):
        model.predict({"text": texts})
