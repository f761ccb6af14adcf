"""The one place that decides where a model runs, and in which precision."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from scr_usb.errors import ScrError
from scr_usb.output import progress

CPU = -1
"""As `gpu`, it leaves any GPU alone."""
_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
# Not cuDNN's, which plans anew for each shape, and nearly every batch of texts has its own.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str
    """Of a net's body: `bf16`, `fp16` or `fp32`."""

    @classmethod
    def choose(cls, gpu: int | None = None, precision: str = "auto") -> Device:
        """`auto` is the shortest float that the hardware multiplies natively."""
        if gpu != CPU and torch.cuda.is_available():
            place = _usable_card(gpu or 0)
            fastest = "bf16" if torch.cuda.get_device_capability(place) >= (8, 0) else "fp16"
        elif gpu != CPU and torch.backends.mps.is_available():
            place, fastest = torch.device("mps", 0), "fp32"
        else:
            if gpu != CPU:
                _say_if_a_card_is_idle()
            place = torch.device("cpu")
            fastest = "bf16" if _cpu_has("avx512_bf16", "amx_bf16") else "fp32"
        return cls(place, fastest if precision == "auto" else precision)

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    @property
    def is_cpu(self) -> bool:
        return self.place.type == "cpu"

    @property
    def is_cuda(self) -> bool:
        return self.place.type == "cuda"

    @property
    def has_int8(self) -> bool:
        return self.is_cpu and _cpu_has("avx2")

    @property
    def has_vnni(self) -> bool:
        return _cpu_has("avx512_vnni", "avx_vnni")

    def spare_bytes(self) -> int:
        """What a batch may take of a GPU: half of what is free, with what torch holds unused."""
        if not self.is_cuda:
            return (torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()) // 2
        unused = torch.cuda.memory_reserved(self.place) - torch.cuda.memory_allocated(self.place)
        return (torch.cuda.mem_get_info(self.place)[0] + unused) // 2

    @contextmanager
    def in_use(self, to_save_memory: str) -> Iterator[None]:
        """Around all work on the device. `to_save_memory` is the advice if that runs out."""
        try:
            with ExitStack() as stack:
                if self.is_cuda:
                    stack.enter_context(torch.cuda.device(self.place))
                    stack.enter_context(sdpa_kernel(_ATTENTION_KERNELS))
                yield
        except RuntimeError as error:
            # Only CUDA's allocator has a class for it, and not CUDA's libraries or MPS.
            if self.is_cpu or not re.search("out of memory|ALLOC_FAILED", str(error)):
                raise
            raise ScrError(
                f"{self.place} ran out of memory. Stop other programs on it, or {to_save_memory}."
            ) from error

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.precision == "bf16")

    def __str__(self) -> str:
        return f"{self.place} in {self.precision}"


def sent(tensor: torch.Tensor, place: torch.device) -> torch.Tensor:
    """Without waiting for the GPU. Only CUDA keeps its own copy of the source meanwhile."""
    return tensor.to(place, non_blocking=place.type == "cuda")


def rows_to_compute(mask: torch.Tensor) -> torch.Tensor | slice:
    """A masked row adds nothing, so a CPU skips it. A GPU would have to stop to ask."""
    return mask if mask.is_cpu else slice(None)


def _usable_card(number: int) -> torch.device:
    if not 0 <= number < (count := torch.cuda.device_count()):
        raise ScrError(f"gpu cannot be {number}: the last is {count - 1}, and {CPU} is the CPU.")
    major, minor = torch.cuda.get_device_capability(number)
    built_for = map(int, re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list())))
    if 10 * major + minor < (oldest := min(built_for, default=0)):
        raise ScrError(
            f"GPU {number}, a {torch.cuda.get_device_name(number)}, is sm_{major}{minor}, and this "
            f"torch has no kernels below sm_{oldest}. Install a torch for an older CUDA from "
            f"pytorch.org, or pass --gpu {CPU} to use the CPU."
        )
    return torch.device("cuda", number)


@cache
def _say_if_a_card_is_idle() -> None:
    if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        cause = (
            f"cannot reach it with CUDA {torch.version.cuda}: check `nvidia-smi`, and its version"
            if torch.version.cuda
            else "was built without CUDA: install one with it from pytorch.org"
        )
        progress.say(f"Using the CPU. There is an NVIDIA driver, but this torch {cause}.")


def _cpu_has(*any_of: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in any_of)
