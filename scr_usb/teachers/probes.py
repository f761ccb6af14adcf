"""Teachers that are a logistic regression on fixed features."""

from collections.abc import Sequence

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scr_usb.compute.regression import FewShotRegression
from scr_usb.teachers.base import Opinion, Teacher, TeacherOptions
from scr_usb.teachers.readers import reader_for

_PENALTY = 0.2
"""Logistic regression's alpha, for features of length 1."""


class Probe(Teacher):
    """On what a frozen model makes of each text."""

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        self.reader = reader_for(options)

    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        known = self.reader.features(texts).numpy()
        penalty = _PENALTY * known.shape[1]
        regression = FewShotRegression(alpha=penalty, class_weight="balanced", max_iter=1000)
        self._probe = make_pipeline(StandardScaler(), regression).fit(known, targets)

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
