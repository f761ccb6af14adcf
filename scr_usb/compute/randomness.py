"""Training seeds the global generators, as USB's algorithms need. Callers must not notice."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def callers_generators_kept() -> Iterator[None]:
    # Asking a GPU for its generator would start CUDA, which a caller that has drawn there has.
    cards = range(torch.cuda.device_count() * torch.cuda.is_initialized())
    with ExitStack() as undo, torch.random.fork_rng(cards, device_type="cuda"):
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        yield
