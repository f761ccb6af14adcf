"""Which parameters a server takes. We send all that help, and learn from its refusals."""

import re
from typing import Any

from scr_usb.config.rewriting import RewriteSettings
from scr_usb.output import progress

ROOM_TO_THINK = 2048
"""Further tokens for a model that cannot be kept from thinking, which counts against its limit."""
_AGAINST_THINKING = ("reasoning_effort", "chat_template_kwargs")
# Where a refusal names several, as "temperature or top_p", the first of these goes.
_OPTIONAL = (*_AGAINST_THINKING, "max_tokens", "top_p", "seed", "temperature", "n")
_NEXT_EFFORT = {"none": "minimal", "minimal": "low"}


class Dialect:
    def __init__(self, settings: RewriteSettings) -> None:
        self._standing: dict[str, Any] = {
            "temperature": settings.llm_temperature,
            "top_p": settings.llm_top_p,
            "reasoning_effort": "none",  # Ollama and hosted models
            "chat_template_kwargs": {"enable_thinking": False},  # llama.cpp and vLLM
        }
        self._refused: set[str] = set()
        self._room_to_think = 0

    def parameters(self, count: int, seed: int, max_tokens: int) -> dict[str, Any]:
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        own = {"seed": seed, limit: max_tokens + self._room_to_think}
        wanted = self._standing | own | ({"n": count} if count > 1 else {})
        return {name: value for name, value in wanted.items() if name not in self._refused}

    def adapt(self, sent: dict[str, Any], refusal: str) -> bool:
        """Whether the request is worth sending again, in its new form."""
        optional = [name for name in _OPTIONAL if name in sent]
        named = [name for name in optional if re.search(rf"(?<![\w\\]){name}\b", refusal)]
        # Some refusals name nothing, and each server words that of `n` in its own way.
        suspects = [name for name in ("n", *_AGAINST_THINKING) if name in sent]
        if not (name := next(iter(named or suspects), None)):
            return False
        if name == "reasoning_effort" and "low" in refusal and sent[name] in _NEXT_EFFORT:
            self._standing[name] = _NEXT_EFFORT[sent[name]]
            return True
        if name in ("top_p", "seed", "temperature") and name not in self._refused:
            progress.say(f"The server refuses {name}, so its own value applies.")
        self._refused.add(name)
        return True

    def make_room_to_think(self, sent: dict[str, Any], max_tokens: int) -> bool:
        """After thoughts took up a whole reply. Whether that request had no such room."""
        if not self._room_to_think:
            progress.say(
                f"The model thinks first, so it gets {ROOM_TO_THINK:,} more tokens a reply."
            )
        self._room_to_think = ROOM_TO_THINK
        return sent.get("max_tokens", sent.get("max_completion_tokens")) == max_tokens
