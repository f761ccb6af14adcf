"""A linear probe on what a frozen entailment model makes of each text."""

from collections.abc import Sequence
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from scr_usb.compute import int8
from scr_usb.inference.predict import BatchSize, in_batches
from scr_usb.nets import hub
from scr_usb.nets.tokens import Tokenizer, Tokens
from scr_usb.teachers.base import Opinion, Teacher, TeacherOptions

_LONGEST = 256
_COST = 5
"""Logistic regression's C, for features of length 1."""
_TEXTS_A_BATCH = 16


class EntailmentProbe(Teacher):
    """Reads each text as the premise of one hypothesis. Class names play no part."""

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        tokenizer = hub.load(AutoTokenizer, options.name, model_max_length=_LONGEST)
        self.tokenize = Tokenizer(tokenizer, second_text=options.hypothesis)
        model = hub.load_weights(AutoModel, options.name, dtype=options.device.dtype)
        self.model: Any = model.to(options.device.place)
        if options.int8:
            int8.quantise_if_faster(self.model, options.device)

    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        known = self.features(texts).double().numpy()
        cost = _COST / known.shape[1]
        regression = LogisticRegression(C=cost, class_weight="balanced", max_iter=1000)
        self._probe = make_pipeline(StandardScaler(), regression).fit(known, targets)

    def label(self, texts: Sequence[str]) -> Opinion:
        features = self.features(texts)
        votes = self._probe.predict_log_proba(features.double().numpy())
        return Opinion(torch.tensor(votes), features)

    def features(self, texts: Sequence[str]) -> Tensor:
        size = BatchSize.on(self.options.device, _TEXTS_A_BATCH)
        return in_batches(self._hidden_states, self.tokenize, texts, size)

    def _hidden_states(self, batch: Tokens) -> Tensor:
        batch = {key: value.to(self.model.device) for key, value in batch.items()}
        output = self.model(**batch, output_hidden_states=True, use_cache=False)
        lengths = batch["attention_mask"].sum(dim=1)
        # The token that the model's own head reads.
        if self.model.config.is_encoder_decoder:
            layers, places = output.decoder_hidden_states, lengths - 1
        else:
            layers, places = output.hidden_states, torch.zeros_like(lengths)
        # The last layer alone has forgotten all but the model's own verdict.
        upper = [states[range(len(places)), places] for states in layers[len(layers) // 2 :: 2]]
        return torch.cat(upper, dim=1).float()
