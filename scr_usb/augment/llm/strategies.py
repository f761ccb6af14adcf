"""The ways to have a model rewrite a text."""

from dataclasses import dataclass
from pathlib import Path

from scr_usb.augment.llm.filters import Rules
from scr_usb.augment.llm.prompt import SHIPPED


@dataclass(frozen=True)
class Strategy:
    prompt: Path | None
    """None for back-translation, which takes a translator and no prompt."""
    rules: Rules


STRATEGIES = {
    "ce": Strategy(SHIPPED / "ce.txt", Rules(max_overlap=0.9)),
    "ee": Strategy(SHIPPED / "ee.txt", Rules(keep_names=True)),
    "back_translation": Strategy(None, Rules()),
}
