"""The one place that decides where a model runs, and in which precision."""

from dataclasses import dataclass

import torch

from scr_usb.errors import ScrError

_DTYPES = {"bf16": torch.bfloat16, "fp32": torch.float32}


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str
    """Of a net's body: `bf16` or `fp32`."""

    @classmethod
    def choose(cls, gpu: int | None = None, precision: str = "auto") -> "Device":
        """`auto` is bf16 where the hardware multiplies it natively; emulated, it is slower."""
        if torch.cuda.is_available():
            if (gpu or 0) >= (count := torch.cuda.device_count()):
                raise ScrError(f"gpu cannot be {gpu}: the last is {count - 1}.")
            place = torch.device("cuda", gpu or 0)
            has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            place, has_bf16 = torch.device("cpu"), _cpu_has("avx512_bf16", "amx_bf16")
        fastest = "bf16" if has_bf16 else "fp32"
        return cls(place, fastest if precision == "auto" else precision)

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[self.precision]

    @property
    def is_cpu(self) -> bool:
        return self.place.type == "cpu"

    @property
    def has_int8(self) -> bool:
        """A CPU needs VNNI for that. Without it, oneDNN's int8 sums saturate."""
        return self.is_cpu and _cpu_has("avx512_vnni", "avx_vnni")

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.precision == "bf16")

    def __str__(self) -> str:
        return f"{self.place} in {self.precision}"


def rows_to_compute(mask: torch.Tensor) -> torch.Tensor | slice:
    """A masked row adds nothing, so a CPU skips it. A GPU would have to stop to ask."""
    return mask if mask.is_cpu else slice(None)


def _cpu_has(*any_of: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in any_of)
