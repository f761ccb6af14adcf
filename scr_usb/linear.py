"""The dialog paper's linear baselines, on LIBLINEAR."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from scr_usb.data.corpora import Row
from scr_usb.dialog import emoticons
from scr_usb.inference import metrics

NET = "bag_of_words"
MODELS = {"logreg": partial(LogisticRegression, solver="liblinear"), "linsvm": LinearSVC}
COSTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)
_FEATURES_A_KIND = 50_000
# A word, or one character of a script that is written without spaces.
_TOKEN = r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+"


def _emoticons(text: str) -> list[str]:
    # With one that all texts share, because a vectoriser refuses an empty vocabulary.
    return ["", *emoticons.find(text)]


def train(
    name: str, labelled: Sequence[Row], validation: Sequence[Row], select_by: str, seed: int
) -> tuple[Any, float, dict[str, float]]:
    """The pipeline with the best cost on validation, that cost, and its scores."""
    words = partial(
        CountVectorizer, binary=True, max_features=_FEATURES_A_KIND, token_pattern=_TOKEN
    )
    features = make_union(
        words(stop_words=sorted(ENGLISH_STOP_WORDS)),
        words(ngram_range=(2, 2)),
        CountVectorizer(binary=True, analyzer=_emoticons),
    )
    (texts, labels), (held_texts, held_labels) = (
        zip(*r, strict=True) for r in (labelled, validation)
    )
    x, held = features.fit_transform(texts), features.transform(held_texts)
    tried = []
    for cost in COSTS:
        model = OneVsRestClassifier(MODELS[name](C=cost, random_state=seed, max_iter=5000))
        tried.append((model.fit(x, labels), cost, metrics.scores(held_labels, model.predict(held))))
    model, cost, scores = max(tried, key=lambda found: found[2][select_by])
    return make_pipeline(features, model), cost, scores
