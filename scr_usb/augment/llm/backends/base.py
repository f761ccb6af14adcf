"""What the engine asks of a back end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Request:
    text: str
    count: int
    """How many samples to draw."""
    seed: int
    """Below 2**31 - count. It differs for each text and attempt, so a retry repeats nothing."""
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    text: str
    finished: bool
    """False when the token limit cut it off, or the prompt did not fit the model."""


NO_REPLY = Reply("", finished=False)
Job = tuple[Request, list[int]]
"""With its prompt as token ids."""
Batch = list[tuple[Request, list[Reply]]]


class Backend(Protocol):
    """Built as `Backend(settings, prompt, gpu)`, and only when the cache lacks something."""

    def generate(self, requests: Sequence[Request]) -> Iterator[Batch]:
        """Answer each request once with `count` replies, in any order.

        The engine stores each batch as it arrives, so a kill loses one batch at most.
        Just before it raises an error, a back end may hand over fewer replies than were asked for.
        """

    def close(self) -> None:
        """Give back the memory, processes and connections that it holds."""
