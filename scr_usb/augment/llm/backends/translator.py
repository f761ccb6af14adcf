"""Back-translation: to another language by sampling, and back by the likeliest words."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from scr_usb import hardware, hub
from scr_usb.augment.llm.backends.base import Batch, Reply, Request
from scr_usb.augment.llm.backends.nucleus import Nucleus
from scr_usb.augment.llm.settings import RewriteSettings
from scr_usb.errors import ScrError

_TOKENS_A_BATCH = 8192


class _Leg:
    """One direction. A T5 model is told the languages; any other knows only one pair."""

    def __init__(self, name: str, source: str, target: str, model: Any = None) -> None:
        device = hardware.default_device()
        self.tokenizer = hub.load(AutoTokenizer, name)
        self.model = model or hub.load_weights(
            AutoModelForSeq2SeqLM, name, dtype=hardware.fast_dtype(device)
        ).to(device)
        is_t5 = self.model.config.model_type == "t5"
        self.task = f"translate {source} to {target}: " if is_t5 else ""

    def translate(self, texts: list[str], limit: int, **options: Any) -> list[Reply]:
        inputs = self.tokenizer(
            [self.task + text for text in texts],
            padding=True,
            split_special_tokens=True,
            return_tensors="pt",
            verbose=False,
        )
        # A text that the model cannot read whole would come back without its end.
        room = self.tokenizer.model_max_length
        fits = inputs["attention_mask"].sum(dim=1) <= room
        output = self.model.generate(
            **{key: value[:, :room].to(self.model.device) for key, value in inputs.items()},
            max_new_tokens=min(limit, room - 1),
            num_beams=1,
            do_sample=False,
            forced_eos_token_id=None,
            **options,
        ).cpu()
        finished = fits & (output[:, 1:] == self.tokenizer.eos_token_id).any(dim=1)
        decoded = self.tokenizer.batch_decode(output, skip_special_tokens=True)
        return list(map(Reply, decoded, finished.tolist()))


class TranslatorBackend:
    def __init__(self, settings: RewriteSettings, prompt: None) -> None:
        hardware.reuse_freed_memory()
        self.settings = settings
        first, _, second = (name.strip() for name in settings.translator.partition(","))
        self.there = _Leg(first, "English", settings.pivot_language)
        if not (second or self.there.task):
            raise ScrError(f"'{first}' translates one way. Name two, as --translator there,back.")
        same = None if second else self.there.model
        self.back = _Leg(second or first, settings.pivot_language, "English", same)

    def generate(self, requests: Sequence[Request]) -> Iterator[Batch]:
        batch: list[Request] = []
        for request in sorted(requests, key=lambda request: request.max_tokens):
            rows = sum(other.count for other in batch) + request.count
            if batch and rows * request.max_tokens > _TOKENS_A_BATCH:
                yield self._round_trip(batch)
                batch = []
            batch.append(request)
        if batch:
            yield self._round_trip(batch)

    def close(self) -> None:
        del self.there, self.back
        torch.cuda.empty_cache()

    def _round_trip(self, batch: list[Request]) -> Batch:
        limit = batch[-1].max_tokens
        nucleus = Nucleus(batch, self.settings.llm_temperature, self.settings.llm_top_p)
        texts = [request.text for request in batch for _ in range(request.count)]
        away = self.there.translate(texts, limit, logits_processor=nucleus.for_generate(start=1))
        home = self.back.translate([reply.text for reply in away], limit)
        replies = (
            Reply(h.text, a.finished and h.finished) for a, h in zip(away, home, strict=True)
        )
        return [(request, list(islice(replies, request.count))) for request in batch]
