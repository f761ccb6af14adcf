"""Semantic consistency regularisation (SCR) as a plugin for Microsoft's USB benchmark.

Importing this package is quick: torch and semilearn load when a function needs them.
"""

import os
from typing import TYPE_CHECKING, Any

from scr_usb.errors import ScrError

if TYPE_CHECKING:
    from scr_usb.estimator import SCRClassifier

__version__ = "0.5.0"
__all__ = ["SCRClassifier", "ScrError", "register", "train"]

# Hugging Face's libraries would otherwise add details of this machine to each download request.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name == "SCRClassifier":
        from scr_usb.estimator import SCRClassifier

        return SCRClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def register() -> None:
    """Enter `scr_ce`, `scr_ee` and our other algorithms in semilearn's `ALGORITHMS`.

    Also teach transformers to load a `char_lstm` model.
    """
    import scr_usb.usb.algorithms  # noqa: F401


def train(
    config: str | os.PathLike[str] | None = None, /, *, overwrite: bool = False, **settings: Any
) -> dict[str, Any]:
    """Train the YAML file `config`, with `settings` on top, and return its `result.json`.

    An unfinished run in the run folder is resumed. A finished one raises `ScrError`, as all bad
    input does, unless `overwrite` is set.
    """
    from scr_usb.config import normalise, read_file

    merged = (read_file(config) if config else {}) | normalise(settings)

    from scr_usb import experiment

    return experiment.train(merged, overwrite)
