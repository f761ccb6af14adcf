"""Runs a GPU's branches on a CPU, and raises where CUDA would for mixing devices.

The arithmetic is real. A tag on each storage says which device it is supposed to be on, so views
share their tag. Nothing here shows a kernel's speed, memory or rounding.
"""

import traceback
from contextlib import ExitStack, contextmanager, nullcontext
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from scr_usb.compute import packing

CPU = torch.device("cpu")
_TAKE_ANY_DEVICES = {
    *("copy_", "_foreach_copy_", "view_as", "expand_as", "reshape_as"),
    *("__set__", "_has_compatible_shallow_copy_type", "_parse_to", "device"),
}
_WAIT_FOR_THE_RESULT = {
    *("item", "tolist", "nonzero", "unique", "bincount"),
    *("__bool__", "__float__", "__int__", "__index__", "__format__"),
}


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _place(tensor):
    return CPU if tensor.is_sparse else getattr(tensor.untyped_storage(), "simulated", CPU)


def _tagged(result, place):
    for tensor in _tensors(result):
        if place.type == "mps" and tensor.dtype == torch.float64:
            raise TypeError("MPS has no float64")
        tensor.untyped_storage().simulated = place
    return result


def _common_place(name, tensors):
    """A CPU's scalar may join any computation, but cannot receive its result."""
    places = {_place(tensor) for tensor in tensors if tensor.dim() or _place(tensor) != CPU}
    is_in_place = name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))
    places |= {_place(tensor) for tensor in tensors[:1] if is_in_place}
    if len(places) > 1:
        raise RuntimeError(f"{name}: expected all tensors to be on the same device, not {places}")
    return places.pop() if places else CPU


class Simulator(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.current = 0
        self.used = set()
        """The devices that computed anything."""
        self.syncs = []
        """Each line at which the host would have waited for the GPU."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cuda", "cpu", "type_as"):
            return self._moved(name, *args, **kwargs)
        if name == "__deepcopy__":
            return _tagged(function(*args), _place(args[0]))
        if name in _TAKE_ANY_DEVICES:
            return function(*args, **kwargs)
        if kwargs.get("device") is not None:
            if (place := self._named(kwargs["device"])).type in ("cpu", "meta"):
                return function(*args, **kwargs)
            kwargs["device"] = CPU
            if name in ("tensor", "as_tensor"):
                self._sync()
                return _tagged(function(*args, **kwargs).clone(), place)
        elif name in ("__getitem__", "__setitem__"):
            place = self._place_of_indexing(name, *args)
        else:
            place = _common_place(name, _tensors((args, kwargs)))
        if place == CPU:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert a tensor on {place} to numpy")
        if name in _WAIT_FOR_THE_RESULT:
            self._sync()
        self.used.add(str(place))
        return _tagged(function(*args, **kwargs), place)

    def _attribute(self, getter, tensor):
        name, place = getter.__self__.__name__, _place(tensor)
        if place == CPU:
            return getter(tensor)
        answers = {"device": place, "is_cpu": False, "is_cuda": place.type == "cuda"}
        if name in answers:
            return answers[name]
        # The backward pass runs outside this mode, so gradients get their tags here.
        return _tagged(getter(tensor), place) if name == "grad" else getter(tensor)

    def _moved(self, name, tensor, *args, copy=False, **kwargs):
        here, dtype, non_blocking = _place(tensor), None, False
        if name in ("cpu", "cuda"):
            there = CPU if name == "cpu" else self._named(*args[:1])
        elif args and isinstance(args[0], torch.Tensor):
            there, dtype = _place(args[0]), args[0].dtype
        else:
            there, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
            there = self._named(there or here)
        if there.type == "meta" or tensor.is_meta:
            return tensor.to(there, dtype)
        if there != here and not non_blocking:
            self._sync()
        return _tagged(tensor.to(dtype or tensor.dtype, copy=copy or there != here), there)

    def _place_of_indexing(self, name, tensor, index, *values):
        place, indices = _place(tensor), _tensors(index)
        if any(_place(each) not in (CPU, place) and each.dim() for each in indices):
            raise RuntimeError("indices should be on the CPU or on the indexed tensor's device")
        if place != CPU and any(
            each.dtype == torch.bool or _place(each) == CPU for each in indices
        ):
            self._sync()
        # Assigning to a plain slice is a copy, which may cross devices.
        if indices or isinstance(index, list):
            _common_place(name, [tensor, *_tensors(values)])
        return place

    def _named(self, device=None):
        device = self.current if device is None else device
        device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
        is_bare = device.type in ("cuda", "mps") and device.index is None
        return torch.device(device.type, self.current) if is_bare else device

    def _sync(self):
        frames = (frame for frame, _ in traceback.walk_stack(None))
        outside = (f for f in frames if "/torch/" not in f.f_code.co_filename)
        caller = next(f for f in outside if f.f_code.co_filename != __file__)
        self.syncs.append(f"{caller.f_code.co_filename}:{caller.f_lineno}")

    @contextmanager
    def as_current(self, place):
        with mock.patch.object(self, "current", place.index):
            yield


def flash_attention(q, k, v, q_bounds, k_bounds, *more, scale, **window):
    """FlashAttention's kernel, as torch's `varlen_attn` calls it."""
    _, _, dropout, is_causal, _ = more
    assert not is_causal
    assert q_bounds.dtype == torch.int32
    assert q.dtype == k.dtype == v.dtype
    assert q.is_cpu or q.dtype != torch.float32
    assert all(part.stride(-1) == 1 for part in (q, k, v))
    place = torch.arange(len(q), device=q.device)
    text = torch.searchsorted(q_bounds.long(), place, right=True)
    reach = len(q) if window["window_size_left"] < 0 else window["window_size_left"]
    visible = (text[:, None] == text) & ((place[:, None] - place).abs() <= reach)
    heads = (part.transpose(0, 1) for part in (q, k, v))
    attend = torch.nn.functional.scaled_dot_product_attention
    return [attend(*heads, visible, dropout, scale=scale).transpose(0, 1)]


@contextmanager
def simulated(kind="cuda", capability=(8, 0), free_bytes=2**32):
    """Two NVIDIA cards, or with `kind="mps"` a Mac."""
    simulator = Simulator()
    of_both = {"get_rng_state": torch.zeros(16, dtype=torch.uint8), "set_rng_state": None}
    of_cuda = {
        **{"is_available": kind == "cuda", "device_count": 2 * (kind == "cuda")},
        **{"get_device_capability": capability, "get_device_name": "simulated card"},
        **{"get_arch_list": ["sm_75", "sm_80", "sm_90"], "is_bf16_supported": True},
        **{"mem_get_info": (free_bytes, free_bytes), "memory_reserved": 0, "memory_allocated": 0},
        **{"synchronize": None, "is_current_stream_capturing": False, "current_device": 0},
        "Event": mock.Mock(**{"elapsed_time.return_value": 0.0}),
    }
    of_mps = {"recommended_max_memory": free_bytes, "current_allocated_memory": 0}
    answers = [
        (torch.cuda, of_both | of_cuda),
        (torch.mps, of_both | of_mps),
        (torch.backends.mps, {"is_available": kind == "mps"}),
        (torch.backends.cuda, {"is_flash_attention_available": True}),
        (torch.backends.cudnn, {"is_acceptable": False}),
        (torch, {"Event": mock.Mock()}),
        (torch.accelerator, {"current_accelerator": None}),
    ]
    with ExitStack() as stack:
        for module, named in answers:
            for name, answer in named.items():
                stack.enter_context(mock.patch.object(module, name, _always(answer)))
        stack.enter_context(mock.patch.object(torch.cuda, "device", simulator.as_current))
        stack.enter_context(mock.patch.object(packing, "_flash_attention", flash_attention))
        yield stack.enter_context(simulator)


def _always(answer):
    return lambda *_, **__: answer


def real_or_simulated():
    return nullcontext() if torch.cuda.is_available() else simulated()
