"""A linear probe as the start of fine-tuning (LP-FT, Kumar et al. 2022).

A random last layer sends random gradients through good features for the first steps, and with many
classes and few steps the net never recovers.
"""

from collections.abc import Sequence

import numpy as np
import torch

from scr_usb.compute.regression import FewShotRegression
from scr_usb.nets.batches import BatchSize, in_batches
from scr_usb.nets.classifier import TextClassifier
from scr_usb.teachers.base import some_of_each_class
from scr_usb.teachers.panel import MOST_LABELS
from scr_usb.training.method import Job

_PENALTY = 0.2
"""Logistic regression's alpha, for features of length 1."""


@torch.no_grad()
def fit_to_frozen_features(
    net: TextClassifier, job: Job, texts: Sequence[str], targets: Sequence[int]
) -> None:
    rows, layer = some_of_each_class(targets, MOST_LABELS), net.last_layer
    if len(set(targets)) < 2:
        return
    size = BatchSize.on(job.device, job.config.eval_batch_size)
    features = in_batches(net.eval().extract, net.tokenize, [texts[row] for row in rows], size)
    net.train()
    centre, length = features.mean(dim=0), features.var(dim=0).sum().sqrt().clamp(min=1e-6)
    probe = FewShotRegression(alpha=_PENALTY, max_iter=1000)
    probe.fit((features - centre) / length, [targets[row] for row in rows])
    found = np.column_stack([probe.coef_, probe.intercept_])
    found = np.vstack([-found, found]) / 2 if len(found) == 1 else found
    weight, bias = torch.tensor(found[:, :-1]).float() / length, torch.tensor(found[:, -1]).float()
    layer.weight[probe.classes_] = weight.to(layer.weight)
    layer.bias[probe.classes_] = (bias - weight @ centre).to(layer.bias)
