"""A second teacher: a linear probe on what a frozen entailment model makes of each text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from scr_usb.compute import hardware, int8
from scr_usb.inference.predict import predict_logits
from scr_usb.nets import hub
from scr_usb.nets.tokens import Tokenizer, Tokens
from scr_usb.output import progress

MOST_LABELS = 2000
"""A probe gains little from more."""
HINT_SIZE = 64
_LONGEST = 256
_COST = 5
"""Logistic regression's C, for features of length 1."""
_TEXTS_A_BATCH, _TEXTS_IN_MEMORY = 16, 1024


class Reader:
    """Reads each text as the premise of one hypothesis. Its "logits" are hidden states."""

    def __init__(self, name: str, hypothesis: str, device: torch.device, in_int8: bool) -> None:
        tokenizer = hub.load(AutoTokenizer, name, model_max_length=_LONGEST)
        self.tokenize = Tokenizer(tokenizer, second_text=hypothesis)
        model = hub.load_weights(AutoModel, name, dtype=hardware.fast_dtype(device))
        self.model: Any = model.to(device)
        if in_int8:
            int8.quantise_if_faster(self.model)

    def __call__(self, batch: Tokens) -> dict[str, Tensor]:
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
        return {"logits": torch.cat(upper, dim=1).float()}

    def features(self, texts: Sequence[str]) -> Tensor:
        return predict_logits(self, texts, _TEXTS_A_BATCH)


class Opinion(NamedTuple):
    logits: Tensor
    """As if the classes were equally common."""
    hints: Tensor
    """The main components of the reader's states, with a mean square of 1."""


def of(
    reader: Reader, labelled: Sequence[str], targets: Sequence[int], texts: Sequence[str]
) -> Opinion:
    """Of `texts`. Each class needs a labelled text."""
    rows = _some_of_each_class(targets)
    with progress.bar("Second opinion", len(rows) + len(texts)) as advance:
        known = reader.features([labelled[row] for row in rows])
        advance(len(rows))
        regression = LogisticRegression(
            C=_COST / known.shape[1], class_weight="balanced", max_iter=1000
        )
        probe = make_pipeline(StandardScaler(), regression)
        probe.fit(known.double().numpy(), [targets[row] for row in rows])
        main = PCA(min(HINT_SIZE, known.shape[1], len(texts)), random_state=0)
        summary = make_pipeline(StandardScaler(), main)
        logits, components = [], []
        for start in range(0, len(texts), _TEXTS_IN_MEMORY):
            features = reader.features(texts[start : start + _TEXTS_IN_MEMORY]).double().numpy()
            if not start:
                summary.fit(features)
            logits.append(torch.tensor(probe.predict_log_proba(features)))
            components.append(torch.tensor(summary.transform(features)))
            advance(len(features))
    return Opinion(torch.cat(logits).float(), _evened_out(torch.cat(components).float()))


def _evened_out(components: Tensor) -> Tensor:
    """Halfway to equal variances: the first few would hide the rest, and the last are noise."""
    evened = components / components.std(dim=0).sqrt().clamp(min=1e-3)
    return evened / evened.square().mean().sqrt().clamp(min=1e-3)


def _some_of_each_class(targets: Sequence[int]) -> list[int]:
    each = -(-MOST_LABELS // len(set(targets)))
    taken: Counter[int] = Counter()
    rows = []
    for row, target in enumerate(targets):
        taken[target] += 1
        if taken[target] <= each:
            rows.append(row)
    return rows
