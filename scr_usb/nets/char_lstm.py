"""The character-level LSTM of Shimizu, Kobayashi and Shimizu, as a transformers model."""

from collections import Counter
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn
from torch.nn.functional import batch_norm, pad
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
    initialization,
)
from transformers.modeling_outputs import SequenceClassifierOutput

from scr_usb.config import CharLstmSettings

NAME = "char_lstm"
ADADELTA: dict[str, Any] = {"rho": 0.95, "eps": 1e-6}
_SPECIAL = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
PADDING, UNKNOWN, START, END = range(4)
_CHARACTERS_AT_ONCE = 32


def tokenizer_for(counts: Counter[str], settings: CharLstmSettings, max_length: int) -> Any:
    """The commonest characters. A text is its start token and then its characters."""
    seen: Counter[str] = Counter()
    for character, count in counts.items():
        seen.update(dict.fromkeys(character.lower() if settings.lowercase else character, count))
    commonest = sorted(seen, key=lambda character: (-seen[character], character))
    tokens = [*_SPECIAL.values(), *commonest][: settings.vocabulary_size]
    backend = Tokenizer(models.WordLevel({t: n for n, t in enumerate(tokens)}, tokens[UNKNOWN]))
    if settings.lowercase:
        backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    backend.post_processor = processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", START)]
    )
    backend.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=max_length, split_special_tokens=True, **_SPECIAL
    )


class CharLstmConfig(PreTrainedConfig):
    model_type = NAME

    def __init__(
        self,
        vocab_size: int = 4000,
        embedding_size: int = 256,
        hidden_size: int = 1024,
        pooling: str = "last",
        **rest: Any,
    ) -> None:
        super().__init__(**rest)
        self.vocab_size, self.embedding_size = vocab_size, embedding_size
        self.hidden_size, self.pooling = hidden_size, pooling

    @classmethod
    def of(cls, settings: CharLstmSettings, **rest: Any) -> CharLstmConfig:
        return cls(settings.vocabulary_size, settings.embedding_size, settings.hidden_size, **rest)


class _Base(PreTrainedModel):
    config_class = CharLstmConfig
    base_model_prefix = "encoder"


class CharLstm(_Base):
    """Padding follows the text, so it changes no state that is read, and needs no slow packing."""

    def __init__(self, config: CharLstmConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.lstm = nn.LSTM(config.embedding_size, config.hidden_size, batch_first=True)
        # Forget gates start open, or nothing of a tweet's start reaches its end.
        nn.init.ones_(self.lstm.get_parameter("bias_hh_l0").chunk(4)[1])
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """torch's own initialisation stays: transformers' is too small for an LSTM's inputs."""

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(self, input_ids: Tensor) -> Tensor:
        # oneDNN's workspace for whole texts is too large for the allocator to reuse.
        span = _CHARACTERS_AT_ONCE if input_ids.is_cpu else input_ids.shape[1]
        parts, state = [], None
        for embedded in self.embeddings(input_ids).split(span, dim=1):
            states, state = self.lstm(embedded, state)
            parts.append(states)
        return torch.cat(parts, dim=1)

    def skipping_padding(self, input_ids: Tensor, lengths: Tensor) -> Tensor:
        """As `forward`, but a row leaves the batch soon after its text ends."""
        lengths, order = lengths.sort(descending=True, stable=True)
        parts, state, span = [], None, _CHARACTERS_AT_ONCE // 2
        for number, ids in enumerate(input_ids[order].split(span, dim=1)):
            rows = max(1, int((lengths > number * span).sum()))
            state = state and tuple(part[:, :rows] for part in state)
            states, state = self.lstm(self.embeddings(ids[:rows]), state)
            parts.append(pad(states, (0, 0, 0, 0, 0, len(ids) - rows)))
        return torch.cat(parts, dim=1).index_select(0, order.argsort())


class _StandardisingLinear(nn.Linear):
    """Batch normalisation first: a unit's mean over a text varies little beside its offset."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        # Parameters that get no gradient, so that they are averaged and kept with the best weights.
        self.centre = nn.Parameter(torch.zeros(inputs))
        self.variance = nn.Parameter(torch.ones(inputs))

    def forward(self, features: Tensor) -> Tensor:
        by_batch = self.training and len(features) > 1
        running = (self.centre.detach(), self.variance.detach())
        return super().forward(batch_norm(features, *running, training=by_batch))


class CharLstmForSequenceClassification(_Base):
    def __init__(self, config: CharLstmConfig) -> None:
        super().__init__(config)
        self.encoder = CharLstm(config)
        last_layer = _StandardisingLinear if config.pooling == "mean" else nn.Linear
        self.classifier = last_layer(config.hidden_size, config.num_labels)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, _StandardisingLinear):
            initialization.zeros_(module.centre)
            initialization.ones_(module.variance)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, **_: Any) -> Any:
        lengths, is_padding = attention_mask.sum(dim=1), attention_mask[..., None] == 0
        if self.training and input_ids.is_cpu:  # Other batches are of like length.
            states = self.encoder.skipping_padding(input_ids, lengths)
        else:
            states = self.encoder(input_ids)
        if self.config.pooling == "max":
            pooled = states.masked_fill(is_padding, -torch.inf).amax(dim=1)
        elif self.config.pooling == "mean":
            pooled = states.masked_fill(is_padding, 0).float().sum(dim=1) / lengths[:, None]
        else:
            pooled = states[torch.arange(len(input_ids), device=input_ids.device), lengths - 1]
        return SequenceClassifierOutput(logits=self.classifier(pooled))


AutoConfig.register(NAME, CharLstmConfig)
AutoModelForSequenceClassification.register(CharLstmConfig, CharLstmForSequenceClassification)
