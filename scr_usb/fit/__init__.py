"""From a user's texts and few labels to one calibrated model."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scr_usb.errors import ScrError
from scr_usb.fit import rows
from scr_usb.fit.folder import FitFolder

_OF_BENCHMARKS = ("dataset", "data_dir", "protocol", "num_labels", "save_dir", "save_name")


def fit(
    texts: Sequence[str],
    labels: Sequence[str | None],
    out: Path,
    settings: Mapping[str, Any],
    budget: float = 1,
    overwrite: bool = False,
    source: str = "the data",
) -> dict[str, Any]:
    """Return what `fit.json` holds. Bad input is refused before torch is so much as imported."""
    if strays := [key for key in _OF_BENCHMARKS if key in settings]:
        raise ScrError(f"fit takes its rows from {source} and writes to --out. Drop {strays[0]}.")
    if not 0 < budget < math.inf:
        raise ScrError(f"budget cannot be {budget}: it multiplies the work, so try 0.5 or 2.")
    merged = rows.merge(texts, labels, source)
    folder = FitFolder(out)
    with folder.claimed(overwrite):
        from scr_usb.fit import training

        return training.run(merged, folder, settings, budget, overwrite)
