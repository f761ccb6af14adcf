"""Teachers that are a logistic regression on fixed features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from scr_usb.compute.regression import FewShotRegression
from scr_usb.teachers import sentiments
from scr_usb.teachers.base import Opinion, Teacher, TeacherOptions, topics
from scr_usb.teachers.readers import reader_for

_PENALTY = 0.2
"""Logistic regression's alpha, for features of length 1."""
_MOST_LABELS_FOR_EXAMPLES = 150
_WORTH_OF_THE_EXAMPLES = 60
"""In labels, if the examples alone give every labelled text its class."""
_WORTH_OF_A_NAME = 3
"""Likewise, of each class's name."""
_USUAL_KAPPA, _WORTH_OF_THE_USUAL = 0.5, 3
"""Examples that go by the classes' names start with so much agreement, from so many labels."""


class _Rows(NamedTuple):
    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def _fitted(rows: _Rows) -> Pipeline:
    """Examples help to scale the features too: two or three labels cannot show their spread."""
    scaler = StandardScaler().fit(rows.features)
    regression = FewShotRegression(alpha=_PENALTY * rows.features.shape[1], max_iter=1000)
    regression.fit(scaler.transform(rows.features), rows.targets, rows.weights)
    return make_pipeline(scaler, regression)


def _examples(
    own: _Rows, features: np.ndarray, targets: np.ndarray, worth: float, by_name: bool = True
) -> list[_Rows]:
    """They count as far as they agree with the labels beyond chance: "positive" can mean "ill".

    Unless the classes' names do so, the labels say which sentiment is which class.
    """
    # They are of other topics and styles, so only their differences from each other carry over.
    features = features - features.mean(axis=0)
    features += np.average(own.features, 0, own.weights)
    probe = _fitted(_Rows(features, targets, np.ones(len(targets))))
    votes, classes = probe.predict_log_proba(own.features), probe.classes_
    if not by_name:
        in_class = (own.targets == classes[:, None]) * own.weights
        classes = linear_sum_assignment((in_class @ votes).T, maximize=True)[1]
    agreement = np.average(classes[votes.argmax(axis=1)] == own.targets, weights=own.weights)
    kappa = (agreement * len(classes) - 1) / (len(classes) - 1)
    if by_name:  # Two or three labels often disagree by chance.
        kappa = np.average([kappa, _USUAL_KAPPA], weights=[len(own.targets), _WORTH_OF_THE_USUAL])
    weights = np.full(len(targets), kappa * worth / len(targets))
    return [_Rows(features, classes[targets], weights)] if kappa > 0 else []


class Probe(Teacher):
    """On what a frozen model makes of each text."""

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        self.reader = reader_for(options)

    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        known, classes = self.reader.features(texts).numpy(), np.array(targets)
        own = _Rows(known, classes, compute_sample_weight("balanced", classes))
        parts = [own]
        possible = sentiments.BY_COUNT.get(len(self.options.classes))
        if possible and self.options.sentiment_examples and len(texts) <= _MOST_LABELS_FOR_EXAMPLES:
            named = sentiments.named(self.options.classes)
            written, meant = sentiments.examples(named or possible)
            features = self.reader.features(written).numpy()
            parts += _examples(own, features, np.array(meant), _WORTH_OF_THE_EXAMPLES, bool(named))
        if self.options.name_examples and (names := topics(self.options.classes)):
            features = self.reader.features(names).numpy()
            parts += _examples(own, features, np.arange(len(names)), _WORTH_OF_A_NAME * len(names))
        self._probe = _fitted(_Rows(*map(np.concatenate, zip(*parts, strict=True))))

    def label(self, texts: Sequence[str]) -> Opinion:
        features = self.reader.features(texts)
        return Opinion(torch.tensor(self._probe.predict_log_proba(features.numpy())), features)


class Tfidf(Teacher):
    """On runs of characters, which need no word breaks and so serve any script."""

    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        runs = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True, max_features=20_000
        )
        regression = FewShotRegression(alpha=_PENALTY, class_weight="balanced", max_iter=1000)
        self._probe = make_pipeline(runs, regression).fit(texts, targets)

    def label(self, texts: Sequence[str]) -> Opinion:
        return Opinion(torch.tensor(self._probe.predict_log_proba(texts)))
