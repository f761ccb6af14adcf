"""A prompt as token ids, for the back ends that run the model themselves."""

import re
from collections.abc import Sequence

from jinja2 import TemplateError
from transformers import AutoTokenizer

from scr_usb.augment.llm.backends.base import NO_REPLY, Batch, Job, Request
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.errors import ScrError, first_line
from scr_usb.nets import hub


class ChatTokens:
    def __init__(self, llm: str, prompt: Prompt) -> None:
        self.tokenizer = hub.load(AutoTokenizer, llm)
        self._prompt = prompt
        if self.tokenizer.chat_template is None:
            raise ScrError(f"'{llm}' has no chat template. Name an instruction-tuned model.")
        try:
            self._render("")
        except TemplateError as error:
            raise ScrError(
                f"The chat template of '{llm}' refuses the prompt: {first_line(error)}. "
                "Change the prompt's turns and pass it with --prompt."
            ) from error
        special = [t.content for t in self.tokenizer.added_tokens_decoder.values() if t.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """One whole prompt a text. No text can put a special token into it."""
        chats = [self._render(text) for text in texts]
        return self.tokenizer(chats, add_special_tokens=False, verbose=False)["input_ids"]

    def jobs(self, requests: Sequence[Request], context: float) -> tuple[list[Job], Batch]:
        """The requests that fit the model's context, and the answers to those that do not."""
        fitting, refused = [], []
        for request, prompt in zip(requests, self.encode([r.text for r in requests]), strict=True):
            if len(prompt) + request.max_tokens <= context:
                fitting.append((request, prompt))
            else:
                refused.append((request, [NO_REPLY] * request.count))
        return fitting, refused

    def _render(self, text: str) -> str:
        inert = text and self._special.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)
        return self.tokenizer.apply_chat_template(
            self._prompt.messages(inert),
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
