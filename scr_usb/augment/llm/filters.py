"""Which replies are good rewrites."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from scr_usb.augment.llm import facts
from scr_usb.augment.llm.backends.base import Reply
from scr_usb.augment.llm.parse import parse
from scr_usb.augment.words import words

_REFUSAL = re.compile(
    r"\bas an? (?:ai|language model)\b|\bi(?:'m| am) (?:just )?an ai\b|\bi apologi[sz]e\b"
    r"|\bi(?: cannot| can't| won't|(?:'m| am) (?:not able|unable) to)"
    r" (?:fulfil|assist|comply|help with|provide|paraphrase|rewrite|reword|generate)",
    re.IGNORECASE,
)
_COMMENTARY = re.compile(
    r"\bthe (?:given |original )?(?:text|sentence|message|phrase)\b|\bparaphras|\breword",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rules:
    keep_names: bool = False
    max_overlap: float = 1.0
    """A rewrite that shares this much wording with its source counts as a copy."""
    example_names: frozenset[str] = frozenset()
    """The names in the prompt's examples, which a small model sometimes lends to a rewrite."""


class Judged(NamedTuple):
    rewrite: str
    rejection: str | None


@dataclass
class Verdicts:
    """What became of one text's replies."""

    text: str
    replies: list[Judged] = field(default_factory=list)

    @property
    def kept(self) -> list[str]:
        return [reply.rewrite for reply in self.replies if reply.rejection is None]

    def judge(self, reply: Reply, rules: Rules) -> None:
        rewrite = parse(reply.text, self.text)
        reason = rejection(self.text, rewrite, rules) if reply.finished else "cut off"
        if reason is None and words(rewrite) in map(words, self.kept):
            reason = "repeat"
        self.replies.append(Judged(rewrite, reason))


def rejection(source: str, rewrite: str, rules: Rules) -> str | None:
    """Why `rewrite` cannot stand for `source`, or None when it can."""
    if not words(rewrite):
        return "empty"
    for reason, pattern in (("refusal", _REFUSAL), ("commentary", _COMMENTARY)):
        if pattern.search(rewrite.replace("’", "'")) and not pattern.search(source):
            return reason
    if not len(source) / 3 <= len(rewrite) <= 2 * len(source) + 40:
        return "length"
    if "?" in source[-2:] and "?" not in rewrite:
        return "answer"
    if facts.missing_figures(rewrite, source):
        return "invented number"
    if facts.missing_figures(source, rewrite):
        return "lost number"
    if rules.example_names.intersection(words(rewrite)).difference(words(source)):
        return "invented name"
    if rules.keep_names and facts.missing_names(source, rewrite):
        return "lost name"
    if facts.loses_negation(source, rewrite):
        return "lost negation"
    if facts.overlap_reaches(rules.max_overlap, source, rewrite):
        return "copy"
    return None
