"""What must be the same for a run to go on from a checkpoint."""

import hashlib
import json
from pathlib import Path
from typing import Any

from scr_usb.config import Config
from scr_usb.data.splits import PARTS, Splits
from scr_usb.storage.run_folder import model_folder

# Where things are and how the run is watched. Data and rewrites are compared by content.
MAY_CHANGE = {
    *("data_dir", "save_dir", "save_name", "gpu", "rewrites", "use_tensorboard", "use_wandb"),
    *("prompt", "llm_backend", "llm_server", "llm_concurrency", "llm_timeout", "llm_int8"),
}


def of(config: Config, splits: Splits) -> dict[str, Any]:
    return {
        **config.model_dump(mode="json", exclude=MAY_CHANGE),
        **(_pretrained(config.pretrain_path) if config.pretrain_path else {}),
        **{f"{part}_rows": fingerprint(getattr(splits, part)) for part in PARTS},
    }


def _pretrained(path: Path) -> dict[str, str]:
    checksum = hashlib.sha256()
    for weights in sorted(model_folder(path).glob("*.safetensors")):
        checksum.update(weights.read_bytes())
    return {"pretrain_path": path.resolve().name, "pretrain_hash": checksum.hexdigest()[:12]}


def asked(config: Config, splits: Splits) -> dict[str, Any]:
    """As `of`, without what is left to the machine that trains."""
    return {key: value for key, value in of(config, splits).items() if value != "auto"}


def fingerprint(items: list[Any]) -> str:
    return f"{len(items)} with hash {digest(items)}"


def digest(items: list[Any]) -> str:
    return hashlib.sha256(json.dumps(items).encode()).hexdigest()[:12]
