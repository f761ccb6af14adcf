"""Nucleus sampling in which each row has random numbers of its own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scr_usb.augment.llm.backends.base import Request

CANDIDATES = 50
"""transformers' default `top_k`. It spares a sort of the whole vocabulary."""


class Nucleus:
    """One row for each sample of each request, whose draws depend on the request's seed alone."""

    def __init__(self, requests: Sequence[Request], temperature: float, top_p: float) -> None:
        self.temperature, self.top_p = temperature, top_p
        steps = max(request.max_tokens for request in requests)
        seeds = [request.seed + sample for request in requests for sample in range(request.count)]
        draws = [np.random.default_rng(seed).random(steps, dtype=np.float32) for seed in seeds]
        self.draws = torch.from_numpy(np.stack(draws))

    def __call__(self, logits: Tensor, rows: Tensor, step: int) -> Tensor:
        top, tokens = logits.topk(CANDIDATES)
        chances = (top.float().cpu() / self.temperature).softmax(dim=-1)
        chances[chances.cumsum(dim=-1) - chances >= self.top_p] = 0
        cumulative = chances.cumsum(dim=-1)
        chosen = torch.searchsorted(cumulative, self.draws[rows, step, None] * cumulative[:, -1:])
        return tokens.gather(1, chosen.to(tokens.device)).squeeze(1)

    def for_generate(self, start: int) -> list:
        """As `logits_processor` of a greedy `generate()` whose inputs are `start` tokens long."""

        def force(so_far: Tensor, logits: Tensor) -> Tensor:
            tokens = self(logits, torch.arange(len(logits)), so_far.shape[1] - start)
            return torch.full_like(logits, -torch.inf).scatter_(1, tokens[:, None], 0)

        return [force]
