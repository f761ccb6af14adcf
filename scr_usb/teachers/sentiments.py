"""Packaged examples of each sentiment, which help a probe that has few labels."""

from collections.abc import Sequence
from pathlib import Path

import yaml

ALL = ("negative", "neutral", "positive")
BY_COUNT = {2: ALL[::2], 3: ALL}


def named(classes: Sequence[str]) -> list[str]:
    """The sentiment that each class is named for, or nothing unless all are."""
    known = BY_COUNT.get(len(classes), ())
    # By its first letters, which also serve "neg" and several other languages.
    starts = {name[:3]: name for name in known}
    found = [starts.get(name.casefold().replace("é", "e")[:3], "") for name in classes]
    return found if sorted(found) == list(known) else []


def examples(sentiments: Sequence[str]) -> tuple[list[str], list[int]]:
    """Equally many texts of each, and their targets, which are places in `sentiments`."""
    written = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    texts = [text for name in sentiments for text in written[name]]
    return texts, [target for target, name in enumerate(sentiments) for _ in written[name]]
