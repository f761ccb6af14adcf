"""Whether the texts are English, which decides the default models."""

from collections import Counter
from collections.abc import Sequence

import py3langid


def commonest(texts: Sequence[str]) -> str:
    """An ISO 639 code. English must be the language of most texts, or the next one is named."""
    counts = Counter(py3langid.classify(text)[0] for text in texts)
    if 2 * counts["en"] > len(texts):
        return "en"
    # Texts of a word or two are often mistaken, so the whole has the last say among those found.
    whole = py3langid.classify(" ".join(texts))[0]
    del counts["en"]
    runner_up, count = counts.most_common(1)[0]
    return "en" if whole == "en" and 4 * count < len(texts) else runner_up
