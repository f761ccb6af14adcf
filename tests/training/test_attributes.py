from collections import defaultdict, deque
from types import SimpleNamespace

import numpy as np
import torch

from scr_usb.storage import checkpoint
from scr_usb.training import attributes


def new_owner():
    return SimpleNamespace(
        level=np.float32(0),
        table=np.zeros(2),
        recent=deque(maxlen=2),
        counts=defaultdict(int),
        scale=torch.nn.Parameter(torch.ones(1)),
        pair=[],
        nets=[torch.nn.Linear(1, 1)],
        losses=[torch.nn.functional.relu],
    )


def test_what_an_algorithm_keeps_comes_back_as_it_was(tmp_path):
    owner, fresh = new_owner(), new_owner()
    owner.level, owner.table, owner.pair = np.float32(0.5), np.arange(2.0), [torch.ones(2)] * 2
    owner.recent.extend([1, 2])
    owner.counts[np.int64(3)] += 1
    owner.scale.data += 1
    checkpoint.save(tmp_path / "state", attributes.plain_state(owner))
    stepped_by_an_optimiser = fresh.scale
    attributes.restore(fresh, checkpoint.load(tmp_path / "state"), torch.device("cpu"))

    fresh.recent.append(3)
    assert (type(fresh.level), fresh.level, fresh.table.tolist()) == (np.float32, 0.5, [0, 1])
    assert (list(fresh.recent), fresh.counts[3], fresh.counts[4]) == ([2, 3], 1, 0)
    assert stepped_by_an_optimiser.item() == 2
    assert [tensor.tolist() for tensor in fresh.pair] == [[1, 1], [1, 1]]
    assert list(attributes.stateful_parts(fresh)) == [("nets.0", fresh.nets[0])]
