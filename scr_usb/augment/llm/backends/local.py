"""An LLM in this process, through transformers."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from scr_usb.augment.llm.backends.base import Batch, Job, Reply, Request
from scr_usb.augment.llm.backends.chat_tokens import ChatTokens
from scr_usb.augment.llm.backends.nucleus import Nucleus
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.compute import decoder, int8, memory
from scr_usb.compute.device import Device
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.nets import hub

CACHE_BYTES = 3 * 2**30
"""What a batch's keys and values may take on a CPU."""
MAX_ROWS, MAX_ROWS_ON_A_GPU = 256, 2048
_TO_SAVE_MEMORY = "name a smaller --llm"


class LocalBackend:
    """Our decoder for the models that it supports, and `generate()` otherwise."""

    def __init__(self, settings: RewriteSettings, prompt: Prompt, gpu: int | None = None) -> None:
        memory.reuse_freed_memory()
        self.settings, self.device = settings, Device.choose(gpu)
        self.chat = ChatTokens(settings.llm, prompt)
        with self.device.in_use(_TO_SAVE_MEMORY):
            self._load(settings, self.device)
        self._cache_bytes = CACHE_BYTES if self.device.is_cpu else self.device.spare_bytes()

    def _load(self, settings: RewriteSettings, device: Device) -> None:
        model = hub.load_weights(AutoModelForCausalLM, settings.llm, dtype=device.dtype)
        self.model = model.to(device.place).requires_grad_(False)
        declared = torch.tensor(model.generation_config.eos_token_id or []).flatten().tolist()
        self.stop_tokens = [self.chat.tokenizer.eos_token_id, *declared]
        # Its own settings, such as a penalty on repeating a name, would reach `generate()` alone.
        model.generation_config = GenerationConfig()
        self.decoder = None
        if (device.is_cpu or device.is_cuda) and decoder.supports(model.config):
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
        for batch in self._batches(jobs):
            with self.device.in_use(_TO_SAVE_MEMORY):
                replies = iter(self._sample(batch))
            yield [(request, list(islice(replies, request.count))) for request, _ in batch]
        if refused:
            yield refused

    def close(self) -> None:
        del self.model, self.decoder
        torch.cuda.empty_cache()

    def _batches(self, jobs: list[Job]) -> Iterator[list[Job]]:
        """Jobs of like length, as many as the cache has room for."""
        config = self.model.config.get_text_config()
        heads = config.num_attention_heads
        size = getattr(config, "head_dim", None) or config.hidden_size // heads
        width = size * getattr(config, "num_key_value_heads", heads)
        a_token = 2 * config.num_hidden_layers * width * self.model.dtype.itemsize
        room = self._cache_bytes // a_token
        most_rows = MAX_ROWS if self.device.is_cpu else MAX_ROWS_ON_A_GPU
        shared = self.decoder.start if self.decoder else 0

        batch: list[Job] = []
        rows = longest = 0
        for job in sorted(jobs, key=lambda job: len(job[1])):
            request, prompt = job
            rows, longest = rows + request.count, max(longest, request.max_tokens)
            if batch and (rows > most_rows or rows * (len(prompt) - shared + longest) > room):
                yield batch
                batch, rows, longest = [], request.count, request.max_tokens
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
