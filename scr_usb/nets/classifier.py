"""Hugging Face's sequence classifier behind the interface of USB's nets."""

import copy
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from scr_usb.compute import packing, unpadded_linear
from scr_usb.compute.device import sent
from scr_usb.config import CharLstmSettings
from scr_usb.errors import ScrError
from scr_usb.nets import char_lstm, hub, mean_bert
from scr_usb.nets.tokens import Tokenizer, Tokens

_FULL_ENOUGH = 0.85


def _head(classes: Sequence[str]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(classes)),
        "label2id": {label: number for number, label in enumerate(classes)},
        "problem_type": "single_label_classification",
    }


class TextClassifier(nn.Module):
    """`feat` is the input of the last linear layer, and `only_fc` applies that layer.

    Token batches stay on the CPU until they are here, so packing them never waits for a GPU.
    """

    def __init__(self, model: Any, tokenizer: Any, fast_path: bool = True) -> None:
        super().__init__()
        self.model, self.tokenize = model, Tokenizer(tokenizer)
        self._features = torch.empty(0)
        self.computed_ahead: dict[int, dict[str, Tensor]] = {}
        """Outputs by the `id` of their batch. Each answers one call."""
        self.num_features = self.last_layer.in_features
        self.last_layer.register_forward_pre_hook(self._keep_features)
        packed = fast_path and packing.supports(model.config)
        self._packed = packing.PackedForward(model) if packed else None
        self._skips_padding = fast_path and model.config.model_type in unpadded_linear.FAMILIES

    @classmethod
    def for_training(
        cls,
        net: str,
        classes: Sequence[str],
        max_length: int,
        fast_path: bool,
        head: str = "cls",
        pooling: str = "last",
    ) -> TextClassifier:
        source = hub.load(AutoConfig, net)
        with_mean = mean_bert.MeanBertForSequenceClassification
        model = hub.load_weights(
            with_mean if head == "mean" else AutoModelForSequenceClassification,
            net,
            new_head=True,
            dtype=torch.float32,
            **_head(classes),
            **({"pooling": pooling} if source.model_type == char_lstm.NAME else {}),
        )
        model.config.model_type = type(model.config).model_type  # Not that of the checkpoint.
        tokenizer = hub.load(AutoTokenizer, net, padding_side="right")
        # Without tokenizer files, transformers makes one that reads every word as unknown.
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise ScrError(f"'{net}' has no tokenizer files. Save the tokenizer beside the model.")
        if tokenizer.pad_token_id is None:
            raise ScrError(f"'{net}' has no padding token. Name an encoder, such as BERT.")
        positions = getattr(model.config, "max_position_embeddings", max_length)
        positions -= packing.first_position(model)
        tokenizer.model_max_length = min(max_length, tokenizer.model_max_length, positions)
        classifier = cls(model, tokenizer, fast_path).train()
        classifier._match_head(source)
        return classifier

    @torch.no_grad()
    def _match_head(self, source: Any) -> None:
        """transformers keeps a trained head of the right size, whatever its rows stand for."""
        theirs = [str(label).casefold() for _, label in sorted(source.id2label.items())]
        ours = [label.casefold() for label in self.classes]
        if len(theirs) != len(ours) or "Classification" not in "".join(source.architectures or ()):
            return
        for weight in self._class_weights():
            if sorted(theirs) == sorted(ours):
                weight.copy_(weight[[theirs.index(label) for label in ours]])
            else:
                weight.normal_(std=0.02 * (weight.ndim > 1))

    def rename_classes(self, names: Sequence[str]) -> None:
        self.model.config.update(_head(names))

    @classmethod
    def from_scratch(
        cls,
        settings: CharLstmSettings,
        texts: Sequence[str],
        classes: Sequence[str],
        max_length: int,
        pooling: str = "last",
    ) -> TextClassifier:
        """A character-level LSTM with random weights, and the vocabulary of `texts`."""
        config = char_lstm.CharLstmConfig.of(settings, pooling=pooling, **_head(classes))
        counts = Counter(chain.from_iterable(texts))
        tokenizer = char_lstm.tokenizer_for(counts, settings, max_length)
        return cls(char_lstm.CharLstmForSequenceClassification(config), tokenizer).train()

    @classmethod
    def load(cls, folder: Path) -> TextClassifier:
        model = hub.load_weights(AutoModelForSequenceClassification, str(folder))
        return cls(model, hub.load(AutoTokenizer, str(folder))).eval()

    @property
    def last_layer(self) -> nn.Linear:
        head = [part for part in self.model.children() if part is not self.model.base_model]
        return [m for part in head for m in part.modules() if isinstance(m, nn.Linear)][-1]

    def _class_weights(self) -> list[Tensor]:
        return [w for w in (self.last_layer.weight, self.last_layer.bias) if w is not None]

    @property
    def classes(self) -> list[str]:
        return [label for _, label in sorted(self.model.config.id2label.items())]

    @torch.no_grad()
    def divide_logits(self, temperature: float) -> None:
        for weight in self._class_weights():
            weight.div_(temperature)

    def forward(
        self, x: Any, only_fc: bool = False, only_feat: bool = False, return_embed: bool = False
    ) -> Tensor | dict[str, Tensor]:
        if only_fc:
            return self.last_layer(x)
        output = self.computed_ahead.pop(id(x), None) or self._compute(x, return_embed)
        return output["feat"] if only_feat else output

    def _compute(self, x: Tokens, return_embed: bool) -> dict[str, Tensor]:
        if self._packed:
            # USB's Dash moves its tokens to the GPU itself.
            output = self._packed(x["input_ids"].cpu(), x["attention_mask"].cpu())
        else:
            on_device = {key: sent(value, self.model.device) for key, value in x.items()}
            mask = on_device["attention_mask"]
            # A GPU would have to stop to count the tokens, and sorted batches have little to skip.
            pays = self._skips_padding and mask.is_cpu and mask.float().mean() < _FULL_ENOUGH
            skipping = unpadded_linear.skipping_padding(self.model.base_model, mask)
            with skipping if pays else nullcontext():
                output = self.model(**on_device, output_hidden_states=return_embed)
        features, self._features = self._features, torch.empty(0)
        embedded = {"embed": output.hidden_states[0]} if return_embed else {}
        return {"logits": output.logits, "feat": features, **embedded}

    def extract(self, x: Tokens) -> Tensor:
        return self(x, only_feat=True)

    def _keep_features(self, layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        # The last layer stays in fp32: near a threshold of 0.98, bf16's steps are 0.004 wide.
        self._features = inputs[0].float()
        return self._features

    def body_parameters(self) -> list[nn.Parameter]:
        """The weights that may be held in bf16."""
        head = set(self.last_layer.parameters())
        return [weight for weight in self.model.parameters() if weight not in head]

    def group_matcher(self, coarse: bool = False, prefix: str = "") -> dict[str, str]:
        """The layers, for USB's `layer_decay`."""
        return {"stem": r".*\.embeddings\.", "blocks": r".*\.layers?\.(\d+)\."}

    def freeze(self, share: float) -> None:
        """The embeddings and the lowest `share` of the layers, which no gradient then reaches."""
        stem, block = self.group_matcher().values()
        frozen = int(share * getattr(self.model.config, "num_hidden_layers", 0))
        for name, weight in self.named_parameters():
            layer = re.match(block, name)
            if re.match(stem, name) or (layer and int(layer[1]) < frozen):
                weight.requires_grad_(False)

    def export(self, folder: Path, weights: Mapping[str, Tensor]) -> None:
        """Write a plain transformers model with `weights`, named as in `named_parameters`."""
        config = copy.deepcopy(self.model.config)
        with torch.device("meta"):
            plain = AutoModelForSequenceClassification.from_config(
                config, attn_implementation="eager", dtype=torch.float32
            )
        # Without any head that an algorithm has added for training.
        own = {name: weights[f"model.{name}"] for name, _ in self.model.named_parameters()}
        plain.load_state_dict(self.model.state_dict() | own, assign=True)
        hub.save(plain, folder)
        self.tokenize.save(folder)
