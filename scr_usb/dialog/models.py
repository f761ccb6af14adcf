"""The encoder with a head for its objective. Each gives a batch's summed loss and its size."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from scr_usb.dialog.examples import Example
from scr_usb.nets import char_lstm
from scr_usb.nets.char_lstm import END, CharLstm, CharLstmConfig
from scr_usb.nets.tokens import Tokenizer

_IGNORED = -100
_WIDTH_GRAIN = 8


class EncoderDecoder(nn.Module):
    """The two share their weights, so they are one LSTM that reads the source, then the target."""

    def __init__(self, config: CharLstmConfig, tokenize: Tokenizer) -> None:
        super().__init__()
        self.encoder, self.tokenize = CharLstm(config), tokenize
        self.output = nn.Linear(config.hidden_size, config.vocab_size)

    def forward(self, examples: Sequence[Example]) -> tuple[Tensor, int]:
        ids, wanted = self._tensors(examples)
        places = (wanted != _IGNORED).flatten().nonzero().flatten()
        device = self.encoder.device
        states = self.encoder(ids.to(device)).flatten(0, 1).index_select(0, places.to(device))
        truth = wanted.flatten()[places].to(device)
        return cross_entropy(self.output(states).float(), truth, reduction="sum"), len(places)

    def _tensors(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        sources = self.tokenize.encode_all([example.source or "" for example in examples])
        targets = self.tokenize.encode_all([example.target for example in examples])
        longest = max(len(s) + len(t) for s, t in zip(sources, targets, strict=True))
        # Few distinct widths, because oneDNN builds a kernel for each.
        ids = np.zeros((len(examples), longest + -longest % _WIDTH_GRAIN), dtype=np.int64)
        wanted = np.full_like(ids, _IGNORED)
        for row, (example, source, target) in enumerate(
            zip(examples, sources, targets, strict=True)
        ):
            start = 0 if example.source is None else len(source)
            end = start + len(target)
            ids[row, :start], ids[row, start:end] = source[:start], target
            is_whole = len(example.target) < len(target)
            wanted[row, start:end] = [*target[1:], END if is_whole else _IGNORED]
        return torch.from_numpy(ids), torch.from_numpy(wanted)

    @torch.no_grad()
    def reply(self, source: str | None, temperature: float = 0.6) -> str:
        shown = [] if source is None else self.tokenize.encode(source).tolist()
        ids, state, written = torch.tensor([*shown, char_lstm.START]), None, []
        for _ in range(self.tokenize.longest):
            embedded = self.encoder.embeddings(ids.to(self.encoder.device))
            states, state = self.encoder.lstm(embedded, state)
            logits = self.output(states[-1])[END : len(self.tokenize.pretrained)]
            ids = END + torch.multinomial((logits / temperature).softmax(dim=-1), 1)
            if ids.item() == END:
                break
            written.append(int(ids))
        return self.tokenize.pretrained.decode(written)


class MoodClassifier(nn.Module):
    def __init__(self, config: CharLstmConfig, tokenize: Tokenizer) -> None:
        super().__init__()
        self.model, self.tokenize = char_lstm.CharLstmForSequenceClassification(config), tokenize

    @property
    def encoder(self) -> CharLstm:
        return self.model.encoder

    def forward(self, examples: Sequence[Example]) -> tuple[Tensor, int]:
        tokens = self.tokenize.pad(self.tokenize.encode_all([e.source or "" for e in examples]))
        truth = torch.tensor([int(example.target == "positive") for example in examples])
        logits = self.model(**{k: v.to(self.encoder.device) for k, v in tokens.items()}).logits
        return cross_entropy(logits.float(), truth.to(logits.device), reduction="sum"), len(truth)
