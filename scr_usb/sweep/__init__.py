"""Many runs from one file, on Ray Tune. A sweep's only state is its run folders."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    out: Path
    address: str | None = None
    cpus: int | None = None
    gpus: float | None = None
    keep_models: bool = True
