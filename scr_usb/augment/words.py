"""The words that carry a text's polarity or quantities, which no view may change."""

import re

_WORD = re.compile(r"[^\W_]+(?:'t\b)?")
_NEGATION = re.compile(
    r"no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|\w*n't"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should|ai)nt"
)
_CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
NUMBER_WORDS = {
    **{word: str(value) for value, word in enumerate(_CARDINALS.split())},
    **{word: str(value) for value, word in enumerate(_ORDINALS.split(), start=1)},
    **{word: str(10 * value) for value, word in enumerate(_TENS.split(), start=2)},
    **{word: str(1000**n) for n, word in enumerate(["thousand", "million", "billion"], start=1)},
}


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def is_negation(word: str) -> bool:
    return _NEGATION.fullmatch(word) is not None


def is_protected(token: str) -> bool:
    """Whether a space-separated token is a negation, a number or, by its capital, a name."""
    if token != token.lower() or token.startswith(("$", "@")):
        return True
    return any(
        is_negation(word) or word in NUMBER_WORDS or not word.replace("'", "").isalpha()
        for word in words(token)
    )
