"""The rewrites that a config's strong view has for some texts, without asking any model."""

from collections.abc import Mapping, Sequence

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.views import STORED
from scr_usb.config import Config
from scr_usb.data import rewrites_file
from scr_usb.data.splits import Splits

Rewrites = Mapping[str, Sequence[str]]


def known_rewrites(texts: Sequence[str], config: Config, splits: Splits) -> Rewrites:
    """From the rewrites file, the corpus or the cache."""
    if not texts:
        return {}
    if config.rewrites:
        return rewrites_file.read(config.rewrites, texts)
    if config.strong_aug == STORED:
        return {text: splits.stored_rewrites.get(text, ()) for text in texts}
    cached = Rewriter(str(config.strong_aug), config.rewriting).cached(texts)
    return {verdicts.text: verdicts.kept for verdicts in cached}
