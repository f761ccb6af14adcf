"""A second teacher: a linear probe on what a frozen entailment model makes of each text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from scr_usb import hardware, hub, int8, progress
from scr_usb.inference.predict import predict_logits
from scr_usb.nets.tokens import Tokenizer, Tokens

MOST_LABELS = 2000
"""A probe gains little from more."""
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


def logits(
    reader: Reader, labelled: Sequence[str], targets: Sequence[int], texts: Sequence[str]
) -> Tensor:
    """For `texts`, as if the classes were equally common. Each class needs a labelled text."""
    rows = _some_of_each_class(targets)
    with progress.bar("Second opinion", len(rows) + len(texts)) as advance:
        known = reader.features([labelled[row] for row in rows])
        advance(len(rows))
        regression = LogisticRegression(
            C=_COST / known.shape[1], class_weight="balanced", max_iter=1000
        )
        probe = make_pipeline(StandardScaler(), regression)
        probe.fit(known.double().numpy(), [targets[row] for row in rows])
        found = []
        for start in range(0, len(texts), _TEXTS_IN_MEMORY):
            features = reader.features(texts[start : start + _TEXTS_IN_MEMORY])
            found.append(torch.tensor(probe.predict_log_proba(features.double().numpy())))
            advance(len(features))
    return torch.cat(found).float()


def _some_of_each_class(targets: Sequence[int]) -> list[int]:
    each = -(-MOST_LABELS // len(set(targets)))
    taken: Counter[int] = Counter()
    rows = []
    for row, target in enumerate(targets):
        taken[target] += 1
        if taken[target] <= each:
            rows.append(row)
    return rows
