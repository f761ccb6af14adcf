"""What must be the same for a run to go on from a checkpoint."""

import hashlib
import json
from typing import Any

import torch

from scr_usb.config import Config
from scr_usb.data.splits import PARTS, Splits

# Where things are and how the run is watched. Data and rewrites are compared by content.
_MAY_CHANGE = {
    *("data_dir", "save_dir", "save_name", "gpu", "rewrites", "use_tensorboard", "use_wandb"),
    *("prompt", "llm_backend", "llm_server", "llm_concurrency", "llm_timeout", "llm_int8"),
}


def of(config: Config, splits: Splits, dtype: torch.dtype) -> dict[str, Any]:
    return {
        **config.model_dump(mode="json", exclude=_MAY_CHANGE),
        "precision": "bf16" if dtype == torch.bfloat16 else "fp32",
        **{f"{part}_rows": fingerprint(getattr(splits, part)) for part in PARTS},
    }


def fingerprint(items: list[Any]) -> str:
    return f"{len(items)} with hash {hashlib.sha256(json.dumps(items).encode()).hexdigest()[:12]}"
