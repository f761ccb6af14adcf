"""What this machine does quickly."""

import torch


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
