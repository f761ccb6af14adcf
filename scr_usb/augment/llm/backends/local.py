"""An LLM in this process, through transformers."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import torch
from transformers import AutoModelForCausalLM

from scr_usb.augment.llm.backends.base import Batch, Job, Reply, Request
from scr_usb.augment.llm.backends.chat_tokens import ChatTokens
from scr_usb.augment.llm.backends.nucleus import Nucleus
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.compute import decoder, int8, memory
from scr_usb.compute.device import Device
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.nets import hub

CACHE_BYTES = 3 * 2**30
"""What a batch's keys and values may take."""
MAX_ROWS = 256


class LocalBackend:
    """Our decoder on a CPU for the models that it supports, and `generate()` otherwise."""

    def __init__(self, settings: RewriteSettings, prompt: Prompt) -> None:
        memory.reuse_freed_memory()
        self.settings = settings
        self.chat = ChatTokens(settings.llm, prompt)
        device = Device.choose()
        model = hub.load_weights(AutoModelForCausalLM, settings.llm, dtype=device.dtype)
        self.model = model.to(device.place).requires_grad_(False)
        declared = torch.tensor(model.generation_config.eos_token_id or []).flatten().tolist()
        self.stop_tokens = [self.chat.tokenizer.eos_token_id, *declared]
        self.decoder = None
        if device.is_cpu and decoder.supports(model.config):
            pairs = zip(*self.chat.encode(["a", "1"]), strict=False)
            common = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
            # Less two tokens, with which a text's first characters can merge.
            prefix = common[: max(1, len(common) - 2)]
            self.decoder = decoder.Decoder(model, prefix, self.stop_tokens)
            if settings.llm_int8:
                int8.quantise_if_faster(model, device)

    def generate(self, requests: Sequence[Request]) -> Iterator[Batch]:
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", math.inf)
        jobs, refused = self.chat.jobs(requests, context)
        if refused:
            yield refused
        for batch in self._batches(jobs):
            replies = iter(self._sample(batch))
            yield [(request, list(islice(replies, request.count))) for request, _ in batch]

    def close(self) -> None:
        del self.model, self.decoder
        torch.cuda.empty_cache()

    def _batches(self, jobs: list[Job]) -> Iterator[list[Job]]:
        """Jobs of like length, as many as the cache has room for."""
        config = self.model.config.get_text_config()
        heads = config.num_attention_heads
        width = config.hidden_size * getattr(config, "num_key_value_heads", heads) // heads
        room = CACHE_BYTES // (2 * config.num_hidden_layers * width * self.model.dtype.itemsize)
        shared = self.decoder.start if self.decoder else 0

        batch: list[Job] = []
        for job in sorted(jobs, key=lambda job: len(job[1])):
            requests = [request for request, _ in [*batch, job]]
            rows = sum(request.count for request in requests)
            span = len(job[1]) - shared + max(request.max_tokens for request in requests)
            if batch and (rows > MAX_ROWS or rows * span > room):
                yield batch
                batch = []
            batch.append(job)
        if batch:
            yield batch

    def _sample(self, batch: list[Job]) -> list[Reply]:
        requests, prompts = zip(*batch, strict=True)
        prompt_of_row = torch.repeat_interleave(torch.tensor([r.count for r in requests]))
        limits = torch.tensor([request.max_tokens for request in requests])[prompt_of_row]
        nucleus = Nucleus(requests, self.settings.llm_temperature, self.settings.llm_top_p)
        if self.decoder:
            rows = self.decoder.sample(prompts, prompt_of_row, limits, nucleus)
        else:
            rows = self._plain([prompts[i] for i in prompt_of_row], int(limits.max()), nucleus)
        return [self._reply(row[:limit]) for row, limit in zip(rows, limits, strict=True)]

    def _plain(self, prompts: list[list[int]], limit: int, nucleus: Nucleus) -> list[list[int]]:
        width, filler = max(map(len, prompts)), self.stop_tokens[0]
        tokens = torch.tensor([[filler] * (width - len(p)) + p for p in prompts])
        real = torch.arange(width, 0, -1) <= torch.tensor([len(p) for p in prompts])[:, None]
        output = self.model.generate(
            tokens.to(self.model.device),
            attention_mask=real.long().to(self.model.device),
            max_new_tokens=limit,
            do_sample=False,
            logits_processor=nucleus.for_generate(width),
            eos_token_id=self.stop_tokens,
            pad_token_id=filler,
        )
        return output[:, width:].tolist()

    def _reply(self, tokens: list[int]) -> Reply:
        end = next((i for i, token in enumerate(tokens) if token in self.stop_tokens), None)
        text = self.chat.tokenizer.decode(tokens[:end], skip_special_tokens=True)
        return Reply(text, finished=end is not None)
