from contextlib import contextmanager

import pytest
import torch

from scr_usb.training.hooks import saving
from tests.gpu.simulator import real_or_simulated


class Gpu:
    """The machine's last CUDA device, or else the second of two simulated ones."""

    def __init__(self, simulator):
        self.simulator, self.number = simulator, torch.cuda.device_count() - 1
        self._before = None if simulator else self._allocations()

    def was_the_only_one_used(self):
        if self.simulator:
            return self.simulator.used == {f"cuda:{self.number}"}
        grown = [now > then for now, then in zip(self._allocations(), self._before, strict=True)]
        return grown == [False] * self.number + [True]

    @contextmanager
    def without_syncs(self):
        if self.simulator:
            self.simulator.syncs.clear()
            yield
            assert not self.simulator.syncs
            return
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    def _allocations(self):
        cards = range(self.number + 1)
        return [torch.cuda.memory_stats(n).get("allocation.all.allocated", 0) for n in cards]


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(saving, "SECONDS_APART_ON_A_GPU", 0)
    with real_or_simulated() as simulator:
        yield Gpu(simulator)
