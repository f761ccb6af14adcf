"""The strong view that needs no model: word-level noise, after EDA (Wei and Zou 2019)."""

from random import Random

from scr_usb.augment.synonyms import replace_synonyms
from scr_usb.augment.words import is_protected

DROP_RATE = SWAP_RATE = 0.1


def add_noise(text: str, rng: Random) -> str:
    """Replace, drop and swap words. Negations, numbers and names stay, in their order."""
    tokens = replace_synonyms(text, rng).split()
    tokens = [t for t in tokens if is_protected(t) or rng.random() >= DROP_RATE] or tokens
    for place in range(len(tokens) - 1):
        pair = tokens[place : place + 2]
        if rng.random() < SWAP_RATE and not any(map(is_protected, pair)):
            tokens[place : place + 2] = reversed(pair)
    return " ".join(tokens)
