"""Replies are stored only once the model has shown that it can do the job.

A wrong setting makes every reply unusable, and a cache of those would outlive its mending.
"""

from collections import Counter

from scr_usb.augment.llm.backends.base import Reply
from scr_usb.augment.llm.cache import ReplyCache
from scr_usb.augment.llm.filters import Verdicts
from scr_usb.errors import ScrError

REPLIES_TO_JUDGE = 32
_FIXES = {
    "cut off": "Name a model that answers without thinking first, or raise the server's context.",
    "empty": "Check that the model is a chat model, and the server's content filter.",
}


class Probation:
    def __init__(self, cache: ReplyCache, model: str) -> None:
        self.passed, self._cache, self._model = False, cache, model
        self._held: list[tuple[str, int, Reply]] = []
        self._rejected: dict[str, Verdicts] = {}

    def store(self, samples: list[tuple[str, int, Reply]], verdicts: list[Verdicts]) -> None:
        self._held += samples
        self.passed = self.passed or any(each.kept for each in verdicts)
        if self.passed:
            self._cache.add(self._held)
            self._held = []
            return
        self._rejected |= {each.text: each for each in verdicts}
        # One hard text with many samples says little of the model.
        if len(self._held) >= REPLIES_TO_JUDGE and len(self._rejected) >= REPLIES_TO_JUDGE // 4:
            self.end()

    def end(self) -> None:
        """Raise unless some reply was of use."""
        if self.passed or not (held := self._held):
            return
        judged = [reply for each in self._rejected.values() for reply in each.replies]
        reasons = Counter(str(reply.rejection) for reply in judged).most_common()
        self._held, self._rejected = [], {}
        listed = ", ".join(f"{reason} {count}" for reason, count in reasons)
        fix = _FIXES.get(reasons[0][0], "Try another model or prompt.")
        text, _, reply = held[-1]
        raise ScrError(
            f"The first {len(held)} replies of {self._model} were all unusable ({listed}), so "
            f"none was stored. To {text[:100]!r} it said {reply.text[:200]!r}. {fix}"
        )
