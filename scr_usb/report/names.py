"""A name for the method of each run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from scr_usb.config import Config
from scr_usb.methods.registry import METHODS, Entry
from scr_usb.report.runs import Run

_NO_NET = "bag_of_words"
_DEFAULTS = Config().flat()


def method_names(runs: Sequence[Run]) -> list[str]:
    """The algorithm's name, and each setting in which a run departs from the others."""

    def usual(key: str, algorithm: str) -> Any:
        # An algorithm's own keys and its strong view mean nothing to other algorithms.
        shared = key in _DEFAULTS and key != "strong_aug"
        peers = [run for run in runs if shared or run.algorithm == algorithm]
        counts = Counter(run.settings[key] for run in peers if key in run.settings)
        if key in _DEFAULTS and _DEFAULTS[key] in counts:
            return _DEFAULTS[key]
        first, *others = counts.most_common(2)
        return first[0] if not others or first[1] > others[0][1] else object()

    pairs = {(key, run.algorithm) for run in runs for key in run.settings}
    usuals = {pair: usual(*pair) for pair in pairs}
    names = []
    for run in runs:
        departures = ", ".join(
            f"{key} {str(value).lower() if isinstance(value, bool) else value}"
            for key, value in sorted(run.settings.items())
            if value != usuals[key, run.algorithm] and value != _NO_NET
        )
        name = METHODS.get(run.algorithm, Entry(run.algorithm)).title
        names.append(f"{name} ({departures})" if departures else name)
    return names
