"""Frozen models that turn a text into features. Each text is read once, and then cached."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

import numpy as np
import torch
import transformers  # It loads each name on first use, and a full cache needs no model.
from torch import Tensor
from torch.nn.functional import normalize

from scr_usb.compute import int8, memory
from scr_usb.nets import hub
from scr_usb.nets.batches import BatchSize, in_batches
from scr_usb.nets.tokens import Tokenizer, Tokens
from scr_usb.output import progress
from scr_usb.storage.database import model_identity
from scr_usb.teachers import cache
from scr_usb.teachers.base import MOST_CLASSES_OF_A_QUESTION, TeacherOptions, topics

_LONGEST = 256
_TEXTS_A_BATCH = 16
_TEXTS_A_WRITE = 128
_LOADED: WeakSet[Reader] = WeakSet()


class Reader:
    tokenizer_options: ClassVar[dict[str, str]] = {}
    prompt = ""

    def __init__(self, options: TeacherOptions) -> None:
        self.options = options
        self.in_int8 = options.int8 and options.device.has_int8

    def features(self, texts: Sequence[str]) -> Tensor:
        """[texts, width], rounded as the cache holds them, so that a second run agrees."""
        found = self._cache.read(texts)
        missing = sorted(dict.fromkeys(text for text in texts if text not in found), key=len)
        with progress.bar(f"Reading with {self.options.name}", sum(map(len, missing))) as advance:
            for start in range(0, len(missing), _TEXTS_A_WRITE):
                part = missing[start : start + _TEXTS_A_WRITE]
                new = dict(zip(part, self._read(part).numpy().astype(cache.DTYPE), strict=True))
                self._cache.add(new)
                found |= new
                advance(sum(map(len, part)))
        return torch.from_numpy(np.stack([found[text] for text in texts])).float()

    def count_cached(self, texts: Sequence[str]) -> int:
        return len(self._cache.read(texts))

    def states(self, batch: Tokens) -> Tensor:
        raise NotImplementedError

    def _read(self, texts: Sequence[str]) -> Tensor:
        def compute(batch: Tokens) -> Tensor:
            return self.states({k: v.to(self.model.device) for k, v in batch.items()}).float()

        size = BatchSize.on(self.options.device, _TEXTS_A_BATCH)
        return in_batches(compute, self.tokenize, texts, size)

    @cached_property
    def _cache(self) -> cache.FeatureCache:
        precision = "int8" if self.in_int8 else self.options.device.precision
        model = model_identity(self.options.name)
        return cache.FeatureCache({"model": model, "prompt": self.prompt, "precision": precision})

    @cached_property
    def model(self) -> Any:
        # Teachers read in turn, and loading one again takes seconds, where keeping it takes GB.
        while _LOADED:
            del _LOADED.pop().model
        memory.return_freed_memory()
        device = self.options.device
        # Weights that are about to become int8 need not pass through fp32.
        stored = torch.bfloat16 if self.in_int8 else device.dtype
        model = hub.load_weights(transformers.AutoModel, self.options.name, dtype=stored)
        model.to(device.place)
        if self.in_int8:
            int8.quantise_if_faster(model, device)
            memory.return_freed_memory()
            int8.cast_all_but_the_vocabulary(model, device.dtype)
        _LOADED.add(self)
        return model

    @cached_property
    def tokenize(self) -> Tokenizer:
        options = {"model_max_length": _LONGEST, **self.tokenizer_options}
        return Tokenizer(hub.load(transformers.AutoTokenizer, self.options.name, **options))


class EmbeddingReader(Reader):
    """The mean of the last layer, as sentence-transformers takes it."""

    def states(self, batch: Tokens) -> Tensor:
        return _mean_direction(self.model(**batch).last_hidden_state, batch)


class InstructedEmbeddingReader(Reader):
    """An E5 model that is told the task before each text, in the form that it was trained on."""

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        self.prompt = f"Instruct: {task(options.classes)}\nQuery: "

    def _read(self, texts: Sequence[str]) -> Tensor:
        return super()._read([self.prompt + text for text in texts])

    def states(self, batch: Tokens) -> Tensor:
        layers = self.model(**batch, output_hidden_states=True).hidden_states
        top_quarter = layers[len(layers) * 3 // 4 :: 2]
        return torch.cat([_mean_direction(states, batch) for states in top_quarter], dim=1)


class EntailmentReader(Reader):
    """Reads each text as the premise of one hypothesis. Class names play no part."""

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        self.prompt = options.hypothesis

    def _read(self, texts: Sequence[str]) -> Tensor:
        self.tokenize.second_text = self.prompt
        return super()._read(texts)

    def states(self, batch: Tokens) -> Tensor:
        output = self.model(**batch, output_hidden_states=True, use_cache=False)
        lengths = batch["attention_mask"].sum(dim=1)
        # The token that the model's own head reads.
        if self.model.config.is_encoder_decoder:
            layers, places = output.decoder_hidden_states, lengths - 1
        else:
            layers, places = output.hidden_states, torch.zeros_like(lengths)
        return torch.cat([states[range(len(places)), places] for states in _upper(layers)], dim=1)


class InstructionReader(Reader):
    """Asks a T5 model which class a text has, and takes its states just before it answers."""

    tokenizer_options: ClassVar = {"truncation_side": "left"}  # The question comes last.

    def __init__(self, options: TeacherOptions) -> None:
        super().__init__(options)
        self.prompt = question(options.classes)

    def _read(self, texts: Sequence[str]) -> Tensor:
        return super()._read([f"{text}\n{self.prompt}" for text in texts])

    def states(self, batch: Tokens) -> Tensor:
        start = torch.full_like(batch["input_ids"][:, :1], self.model.config.pad_token_id)
        output = self.model(
            **batch, decoder_input_ids=start, output_hidden_states=True, use_cache=False
        )
        # T5's states grow a thousandfold from layer to layer.
        layers = _upper(output.decoder_hidden_states)
        return torch.cat([normalize(states[:, 0].float()) for states in layers], dim=1)


def _upper(layers: Sequence[Tensor]) -> Sequence[Tensor]:
    """The last layer alone has forgotten all but the model's own verdict."""
    return layers[len(layers) // 2 :: 2]


def _mean_direction(states: Tensor, batch: Tokens) -> Tensor:
    return normalize((states.float() * batch["attention_mask"][..., None]).sum(dim=1))


def question(classes: Sequence[str]) -> str:
    if names := _listed(classes):
        return f"Which fits best: {names}?"
    return "Is the sentiment negative, neutral or positive?"


def task(classes: Sequence[str]) -> str:
    if len(classes) > MOST_CLASSES_OF_A_QUESTION:
        return "Identify the topic or intent of the text"
    if names := _listed(classes):
        return f"Classify the text as {names}"
    return "Classify the sentiment of the text as positive, negative or neutral"


def _listed(classes: Sequence[str]) -> str:
    names = sorted(topics(classes))
    return f"{', '.join(names[:-1])} or {names[-1]}" if names else ""


def reader_for(options: TeacherOptions) -> Reader:
    shape = hub.load(transformers.AutoConfig, options.name)
    if shape.model_type in ("t5", "mt5", "umt5"):
        return InstructionReader(options)
    is_entailment = any("entail" in str(label).lower() for label in shape.id2label.values())
    if is_entailment or shape.is_encoder_decoder:
        return EntailmentReader(options)
    # Nothing in its files marks such a model.
    if re.search("e5.*instruct", Path(options.name).name.casefold()):
        return InstructedEmbeddingReader(options)
    return EmbeddingReader(options)
