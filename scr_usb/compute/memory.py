"""How Python, glibc and oneDNN hold on to memory."""

import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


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


def collect_old_objects_rarely() -> None:
    """Call before importing torch, or a tenth of the start goes to searching its objects."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)


def keep_few_kernels() -> None:
    """Call before any product. oneDNN keeps a kernel for each batch shape, up to hundreds of MB."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")
