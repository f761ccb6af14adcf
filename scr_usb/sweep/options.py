"""Where a sweep runs, and what each trial gets."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    out: Path
    address: str | None = None
    cpus: int | None = None
    gpus: float | None = None
    keep_models: bool = True
