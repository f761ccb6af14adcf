"""The sampling loop: the shared prefix once, each text once, then only the unfinished rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from scr_usb.compute import prefix_attention
from scr_usb.compute.device import sent

Choose = Callable[[Tensor, Tensor, int], Tensor]
"""From the logits of some rows, their numbers and the step, to their next tokens."""

_TOKENS_A_READING = 512
"""Enough for full speed, and few enough for the activations to stay in the CPU's cache."""
_TOKENS_A_READING_ON_A_GPU = 4096


def supports(config: Any) -> bool:
    """Whether the model's attention is the plain causal kind that ours stands in for."""
    plain = config.model_type in {"llama", "mistral", "qwen2", "qwen3", "smollm3"}
    return plain and getattr(config, "sliding_window", None) is None


class Decoder:
    def __init__(self, model: Any, prefix: Sequence[int], stop_tokens: Sequence[int]) -> None:
        self.model, self.start, self.stop = model, len(prefix), torch.tensor(stop_tokens)
        model.set_attn_implementation(prefix_attention.NAME)
        reading = prefix_attention.ReadPrefix()
        self._logits(torch.tensor(prefix), torch.arange(len(prefix)), reading, keep=1)
        self.prefix = reading.layers
        self.memory = torch.empty(0, dtype=model.dtype, device=model.device)

    @torch.inference_mode()
    def sample(
        self, prompts: Sequence[list[int]], prompt_of_row: Tensor, limits: Tensor, choose: Choose
    ) -> list[list[int]]:
        """Continue each row's prompt up to and including a stop token, or to the row's limit."""
        texts = [torch.tensor(prompt[self.start :]) for prompt in prompts]
        ends = torch.tensor([len(text) for text in texts])[prompt_of_row]
        cache = self._cache(len(limits), int((ends + limits).max()))
        logits = torch.cat(list(self._read(texts, prompt_of_row, cache)))

        group = self.model.config.num_attention_heads // self.model.config.num_key_value_heads
        replies = torch.full((len(limits), int(limits.max())), -1)
        rows = torch.arange(len(limits))
        for step in range(replies.shape[1]):
            replies[rows, step] = tokens = choose(logits, rows, step).cpu()
            going = ~torch.isin(tokens, self.stop) & (step + 1 < limits[rows])
            if not going.any():
                break
            rows = rows[going]
            columns = ends[rows] + step
            phase = prefix_attention.Decode(self.prefix, cache, rows, columns, group)
            logits = self._logits(tokens[going], columns + self.start, phase, keep=0)
        return [reply[reply >= 0].tolist() for reply in replies]

    def _cache(self, rows: int, tokens: int) -> prefix_attention.RowCache:
        heads, _, size = self.prefix[0][0].shape
        shape = (len(self.prefix), rows, heads, tokens, size)
        if len(self.memory) < (needed := 2 * math.prod(shape)):
            # Zeros, since an unwritten place still gets a weight of 0, and 0 * NaN is NaN.
            self.memory = self.memory.new_empty(0)
            self.memory = self.memory.new_zeros(needed)
        return prefix_attention.RowCache(self.memory, shape)

    def _read(
        self, texts: list[Tensor], text_of_row: Tensor, cache: prefix_attention.RowCache
    ) -> Iterator[Tensor]:
        """Each row's first logits, a few texts at a time."""
        tokens = _TOKENS_A_READING if self.memory.is_cpu else _TOKENS_A_READING_ON_A_GPU
        at_once = max(1, tokens // max(map(len, texts)))
        for first in range(0, len(texts), at_once):
            some = texts[first : first + at_once]
            rows = slice(*torch.searchsorted(text_of_row, torch.tensor([first, first + at_once])))
            lengths, sources = torch.tensor(list(map(len, some))), text_of_row[rows] - first
            yield self._logits(
                torch.cat(some),
                torch.cat([torch.arange(len(text)) for text in some]) + self.start,
                prefix_attention.ReadTexts(self.prefix, cache, lengths, rows, sources),
                keep=lengths.cumsum(0) - 1,
            )[sources]

    @torch.inference_mode()
    def _logits(
        self, tokens: Tensor, positions: Tensor, phase: prefix_attention.Phase, keep: Tensor | int
    ) -> Tensor:
        output = self.model(
            input_ids=sent(tokens[None], self.model.device),
            position_ids=sent(positions[None], self.model.device),
            use_cache=False,
            logits_to_keep=keep,
            phase=phase,
        )
        return output.logits[0]
