"""The dialog paper's linear baselines, on LIBLINEAR."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from scr_usb.config import Config
from scr_usb.dialog import emoticons
from scr_usb.inference import metrics
from scr_usb.training import results
from scr_usb.training.method import Job, Measured, Method

COSTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)
_USED_KEYS = {
    *("imports", "algorithm", "preset", "seed", "select_by", "save_dir", "save_name"),
    *("dataset", "data_dir", "protocol", "num_labels", "balanced", "num_validation", "num_classes"),
}
_FEATURES_A_KIND = 50_000
# A word, or one character of a script that is written without spaces.
_TOKEN = r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+"


def _emoticons(text: str) -> list[str]:
    # With one that all texts share, because a vectoriser refuses an empty vocabulary.
    return ["", *emoticons.find(text)]


class _BagOfWords(Method):
    saves_a_model = False
    classifier: ClassVar[Callable[..., Any]]

    @classmethod
    def unused_keys(cls, config: Config) -> dict[str, str]:
        return dict.fromkeys(config.flat().keys() - _USED_KEYS, f"{config.algorithm} trains no net")

    @classmethod
    def prepare(cls, job: Job) -> Callable[[], Measured]:
        return partial(_train, cls.classifier, job)


class LogReg(_BagOfWords):
    classifier = staticmethod(partial(LogisticRegression, solver="liblinear"))


class LinSVM(_BagOfWords):
    classifier = LinearSVC


def _train(classifier: Callable[..., Any], job: Job) -> Measured:
    """Keeps the cost that is best on validation. A step is one fit, for one cost."""
    config, splits, started = job.config, job.splits, time.perf_counter()
    words = partial(
        CountVectorizer, binary=True, max_features=_FEATURES_A_KIND, token_pattern=_TOKEN
    )
    features = make_union(
        words(stop_words=sorted(ENGLISH_STOP_WORDS)),
        words(ngram_range=(2, 2)),
        CountVectorizer(binary=True, analyzer=_emoticons),
    )
    (texts, labels), (held_texts, held_labels) = (
        zip(*r, strict=True) for r in (splits.labelled, splits.validation)
    )
    x, held = features.fit_transform(texts), features.transform(held_texts)
    tried = []
    for cost in COSTS:
        model = OneVsRestClassifier(classifier(C=cost, random_state=config.seed, max_iter=5000))
        tried.append((model.fit(x, labels), cost, metrics.scores(held_labels, model.predict(held))))
    model, cost, scores = max(tried, key=lambda found: found[2][config.select_by])
    measured = {
        "validation": scores,
        "cost": cost,
        "best_step": COSTS.index(cost) + 1,
        "steps": len(COSTS),
        "seconds_per_step": (time.perf_counter() - started) / len(COSTS),
    }
    if not splits.test:
        return measured
    predicted = model.predict(features.transform([row.text for row in splits.test]))
    return results.score_test(job.folder, splits, predicted) | measured
