"""What this machine does quickly."""

import ctypes
import os
import platform

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies it natively; emulated, it is slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = _cpu_has("avx512_bf16", "amx_bf16")
    return torch.bfloat16 if native else torch.float32


def chosen_dtype(precision: str, device: torch.device) -> torch.dtype:
    return {"auto": fast_dtype(device), "bf16": torch.bfloat16, "fp32": torch.float32}[precision]


def cpu_has_int8() -> bool:
    """Whether the CPU has VNNI. Without it, oneDNN's int8 sums saturate."""
    return _cpu_has("avx512_vnni", "avx_vnni")


def _cpu_has(*any_of: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in any_of)


def return_freed_memory() -> None:
    """Give back the gaps that batches of ever new sizes leave in glibc's heap."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def reuse_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # Larger blocks stay mapped: on the heap, their varied sizes fragment it without end.
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def keep_few_kernels() -> None:
    """Call before any product. oneDNN keeps a kernel for each batch shape, up to hundreds of MB."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
