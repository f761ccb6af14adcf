"""Everything that touches semilearn."""

import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path


def _import_semilearn_without_traces() -> None:
    """It uses a timm module's old name, and makes a folder at home for a corpus of images."""
    stray = Path.home() / ".medmnist"
    was_there = stray.exists()
    warnings.filterwarnings("ignore", "Importing from timm", FutureWarning)
    warnings.filterwarnings("ignore", "Failed to setup default root")
    import_module("semilearn")
    if not was_there:
        with suppress(OSError):
            stray.rmdir()


_import_semilearn_without_traces()
