"""What a rewrite must carry over from its source, and how alike the two are worded."""

import re
from difflib import SequenceMatcher

from scr_usb.augment.words import NUMBER_WORDS, is_negation, words

_FIGURE = re.compile(r"\d+(?:[.,:]\d+)*")
# Tokenised corpora and European style write 12,500 as "12 ,500" or "12 500".
_SPLIT_FIGURE = re.compile(r"(?<=\d) (?=[.,]\d|\d{3}\b)")
_THOUSANDS = re.compile(r",(?=\d{3}(?!\d))")
_LINK = re.compile(r"https?://\S+")
_PERIOD = re.compile(r"\b[QH][1-4]\b|\b[1-4][QH]\b", re.IGNORECASE)
_NAME = re.compile(r"[$@][A-Za-z]\w*|[^\W\d_]+")
_NOT_NAMES = frozenset({"i", "eur", "usd", "gbp", "mr", "mrs", "ms", "oyj", "oy", "plc", "inc"})
# Words that can stand for a negation, as "fails to work" does for "does not work".
_IMPLIED_NEGATION = re.compile(
    r"(?:un(?!der|i[ot]|til)|non|dis(?:l|a|s)|fail|lack|refus|declin|avoid|struggl|troubl|difficult"
    r"|poor|subpar|fault|malfunction|rare|absen|in(?:ab|ad|acc|suf|eff|cor|com[pa])|imposs)"
    r"|\w+less$|(?:hardly|barely|zero|yet|short|below|against|little|few|issues?|problems?)$"
)


def figures(text: str) -> set[str]:
    """The numbers written in digits, spelled one way: 1,200.50 and 1200,5 are the same."""
    if not _FIGURE.search(text):
        return set()
    text = _PERIOD.sub(" ", _LINK.sub(" ", text))
    joined = _THOUSANDS.sub("", _SPLIT_FIGURE.sub("", text))
    found = (figure.replace(",", ".").replace(":", ".") for figure in _FIGURE.findall(joined))
    return {(f.rstrip("0").rstrip(".") if "." in f else f).lstrip("0") or "0" for f in found}


def missing_figures(text: str, other: str) -> set[str]:
    """The figures of `text` that `other` has neither in digits nor in words."""
    missing = figures(text) - figures(other)
    return missing - {NUMBER_WORDS.get(word) for word in words(other)} if missing else missing


def names(text: str) -> set[str]:
    """Cashtags, handles, and capitalised words that do not open a sentence."""
    text = _LINK.sub(" ", text).lstrip(" -(")
    found = list(_NAME.finditer(text))
    capitalised = [match for match in found if match[0][0].isupper()]
    # In a headline or in shouting, capitals mark nothing.
    plain_case = len(capitalised) <= 0.6 * len(found)
    inner = [
        m for m in capitalised if re.search(r"[\w,&(-] ?$", text[max(0, m.start() - 2) : m.start()])
    ]
    tags = [match for match in found if match[0][0] in "$@"]
    return {m[0].lstrip("$@").lower() for m in tags + inner * plain_case} - _NOT_NAMES


def missing_names(text: str, other: str) -> set[str]:
    # By substring, so that "January" keeps "Jan".
    return {name for name in names(text) if name not in other.lower()}


def loses_negation(source: str, rewrite: str) -> bool:
    return any(map(is_negation, words(source))) and not any(
        is_negation(word) or _IMPLIED_NEGATION.match(word) for word in words(rewrite)
    )


def overlap(source: str, rewrite: str) -> float:
    """The share of words that the two have in the same order: 1 is a copy."""
    return _matcher(source, rewrite).ratio()


def overlap_reaches(share: float, source: str, rewrite: str) -> bool:
    """The order of the words is compared only if enough of them are common to both."""
    matcher = _matcher(source, rewrite)
    return matcher.quick_ratio() >= share and matcher.ratio() >= share


def _matcher(source: str, rewrite: str) -> SequenceMatcher[str]:
    return SequenceMatcher(None, words(source), words(rewrite), autojunk=False)
