"""The augmentation registry: what `weak_aug` and `strong_aug` can name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.augment.noise import add_noise
from scr_usb.augment.synonyms import replace_synonyms
from scr_usb.config.registry import Registry

View = Callable[[str, Random], str]

WORD_VIEWS = Registry[View](
    "view", {"none": lambda text, rng: text, "synonym": replace_synonyms, "noise": add_noise}
)
STORED = "stored"
"""Rewrites that exist already: those of a rewrites file, or the corpus's own."""


def strong_views() -> list[str]:
    return [*WORD_VIEWS, *STRATEGIES, STORED]


@dataclass(frozen=True)
class RewriteView:
    """Eq. 1: one of the text's rewrites, drawn afresh at each use. Without any, word noise."""

    rewrites: Mapping[str, Sequence[str]]

    def __call__(self, text: str, rng: Random) -> str:
        candidates = self.rewrites[text]
        return rng.choice(candidates) if candidates else add_noise(text, rng)
