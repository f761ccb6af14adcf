"""The weak view: WordNet synonym replacement."""

import re
from functools import cache
from pathlib import Path
from random import Random

from scr_usb.augment.words import is_protected

TABLE = Path(__file__).with_name("synonyms.txt")
"""A word and its synonyms on each line; scripts/build_synonyms.py writes it."""
SHARE_OF_WORDS = 0.1
_BARE_WORD = re.compile(r"([(\"']*)([a-z]+)([)\"'.,;:!?]*)")


@cache
def _synonyms() -> dict[str, list[str]]:
    lines = TABLE.read_text(encoding="utf-8").splitlines()
    return {word: others for word, *others in map(str.split, lines)}


def replace_synonyms(text: str, rng: Random) -> str:
    """Replace a tenth of the words, at least one, but never a negation, a number or a name."""
    tokens, table = text.split(), _synonyms()
    replaceable = [
        (place, found)
        for place, token in enumerate(tokens)
        if (found := _BARE_WORD.fullmatch(token)) and found[2] in table and not is_protected(token)
    ]
    count = min(len(replaceable), max(1, round(SHARE_OF_WORDS * len(tokens))))
    for place, found in rng.sample(replaceable, count):
        tokens[place] = found[1] + rng.choice(table[found[2]]) + found[3]
    return " ".join(tokens)
