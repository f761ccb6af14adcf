"""An LLM behind an OpenAI-compatible server: vLLM, llama.cpp, Ollama or a hosted service."""

import asyncio
import os
import random
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from ipaddress import ip_address
from itertools import count, islice
from typing import Any
from urllib.parse import urlsplit

import openai
from anyio.from_thread import start_blocking_portal
from pydantic import BaseModel, ValidationError

from scr_usb.augment.llm.backends.base import NO_REPLY, Batch, Reply, Request
from scr_usb.augment.llm.backends.dialect import Dialect
from scr_usb.augment.llm.parse import without_thoughts
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.config.rewriting import API_KEY_VARIABLE, RewriteSettings
from scr_usb.errors import ScrError
from scr_usb.output.markup import terminal_text

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0
MANY_TRIES = 7
"""For a server that is busy or restarting. The waits add up to a minute, a rate limit's span."""
FEW_TRIES = 3
"""For a timeout, which is slow to repeat, and for an address that has never worked."""

_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|too long", re.I)
_FILTERED = re.compile(r"content_filter|content_policy")
_CHECK_ADDRESS = (
    "Check that the server runs and that --llm-server is its address, which mostly ends in /v1, "
    "and at Azure in /openai/v1."
)
_EMPTY = Reply("", finished=True)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None

    def reply(self) -> Reply:
        if self.finish_reason == "content_filter":
            return _EMPTY
        return Reply(self.message.content or "", finished=self.finish_reason != "length")

    def ended_in_thought(self) -> bool:
        """Servers hide thoughts, put them in a field of their own, or leave them in the text."""
        return self.finish_reason == "length" and not without_thoughts(self.message.content or "")


class _Completion(BaseModel):
    """The part that we read. The client's own classes accept anything unchecked."""

    choices: list[_Choice]


class _Fault(Exception):
    """A failed call, and how many tries in all it deserves."""

    def __init__(self, cause: str, fix: str, tries: int = 1, retry_after: str = "") -> None:
        super().__init__(f"{cause}. {fix}")
        self.tries = tries
        self.least_wait = float(retry_after) if retry_after.isdecimal() else 0.0


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """Without OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS: they are OpenAI's."""
        json = "application/json"
        return {"Accept": json, "Content-Type": json, "User-Agent": self.user_agent}


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


class ServerBackend:
    def __init__(self, settings: RewriteSettings, prompt: Prompt, gpu: int | None = None) -> None:
        assert settings.llm_server
        self.settings, self.prompt = settings, prompt
        self._key = os.environ.get(API_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ScrError(f"{API_KEY_VARIABLE} holds a character that no key has. Set it again.")
        self._has_worked, self._dialect = False, Dialect(settings)
        self._known_to_fit = 128  # As `max_tokens`, which grows with the text.
        self._client = _Client(
            base_url=settings.llm_server,
            api_key=self._key or "none",
            max_retries=0,  # Its retries miss bad bodies, so `_fill` does them all.
            timeout=openai.Timeout(None, connect=5),
            # A redirect or a proxy would take the texts somewhere that the user did not name.
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not _is_this_machine(urlsplit(settings.llm_server).hostname or ""),
            ),
        )
        # Unlike a thread, a task can be cancelled in mid-request. The event loop has a thread of
        # its own, because a notebook already runs one in ours.
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(self._portal.call, self._portal.stop, True)
        self._stack.callback(self._portal.call, self._client.close)

    def generate(self, requests: Sequence[Request]) -> Iterator[Batch]:
        waiting = iter(requests)
        flying: dict[Future[None], tuple[Request, list[Reply]]] = {}
        try:
            while True:
                for request in islice(waiting, self.settings.llm_concurrency - len(flying)):
                    replies: list[Reply] = []
                    task = self._portal.start_task_soon(self._fill, request, replies)
                    flying[task] = request, replies
                if not flying:
                    return
                done, _ = wait(flying, return_when=FIRST_COMPLETED)
                if error := next(filter(None, map(Future.exception, done)), None):
                    # Even part of an answer was paid for, and the next run asks for the rest.
                    if arrived := [(request, got[:]) for request, got in flying.values() if got]:
                        yield arrived
                    raise error
                yield [flying.pop(task) for task in done]
        finally:
            for task in flying:
                task.cancel()

    def close(self) -> None:
        self._stack.close()

    async def _fill(self, request: Request, replies: list[Reply]) -> None:
        """Ask until `replies` is full: some servers ignore `n` or cap it."""
        while (missing := request.count - len(replies)) > 0:
            for tried in count(1):
                try:
                    replies += await self._ask(request, missing, request.seed + len(replies))
                    break
                except _Fault as fault:
                    if tried >= fault.tries:
                        raise ScrError(f"{self.settings.llm_server}: {fault}") from None
                    backoff = FIRST_WAIT * 2 ** (tried - 1) * random.uniform(1, 1.25)
                    await asyncio.sleep(min(max(backoff, fault.least_wait), LONGEST_WAIT))

    async def _ask(self, request: Request, missing: int, seed: int) -> list[Reply]:
        """Between one and `missing` replies."""
        # llama-server aborts on a prompt over its context if n > 1, so try a new length with one.
        n = 1 if request.max_tokens > self._known_to_fit else missing
        sent = self._dialect.parameters(n, seed, request.max_tokens)
        try:
            async with asyncio.timeout(self.settings.llm_timeout):
                response = await self._client.chat.completions.with_raw_response.create(
                    model=self.settings.llm,
                    messages=self.prompt.messages(request.text),  # type: ignore[arg-type]
                    extra_body=sent,
                )
        except TimeoutError:
            cause = f"no answer in {self.settings.llm_timeout:g} seconds"
            raise _Fault(cause, "Raise llm_timeout or lower llm_concurrency.", FEW_TRIES) from None
        except openai.APIConnectionError as error:
            cause = f"cannot reach the server ({self._quote(error.__cause__ or error)})"
            raise _Fault(cause, _CHECK_ADDRESS, self._patience()) from None
        except openai.APIStatusError as error:
            refused, said = error.status_code in {400, 413, 422}, error.response.text
            if refused and _FILTERED.search(said):
                return [_EMPTY] * missing
            if refused and _TOO_LONG.search(said):
                return [NO_REPLY] * missing
            # Old builds of llama.cpp refuse `n` with a 500.
            if (refused or "one completion choice" in said) and self._dialect.adapt(sent, said):
                return await self._ask(request, missing, seed)
            raise self._explain(error) from None
        choices = self._read(response.content)[:missing]
        in_thought = any(choice.ended_in_thought() for choice in choices)
        if in_thought and self._dialect.make_room_to_think(sent, request.max_tokens):
            return await self._ask(request, missing, seed)
        replies = [choice.reply() for choice in choices]
        if replies[0].finished:
            self._known_to_fit = max(self._known_to_fit, request.max_tokens)
        return replies

    def _read(self, body: bytes) -> list[_Choice]:
        try:
            choices = _Completion.model_validate_json(body).choices
        except ValidationError:
            cause = (
                f"the answer is no chat completion ({self._quote(body.decode(errors='replace'))})"
            )
            raise _Fault(cause, _CHECK_ADDRESS, self._patience()) from None
        choices = [choice for choice in choices if choice.finish_reason not in {"abort", "error"}]
        if not choices:
            raise _Fault("the answer holds no choices", "See the server's log.", self._patience())
        self._has_worked = True
        return choices

    def _explain(self, error: openai.APIStatusError) -> _Fault:
        status, headers = error.status_code, error.response.headers
        if status in {401, 403}:
            # Not quoted, because some servers echo a part of the key.
            cause = "the server refuses the key" if self._key else "the server wants a key"
            # Azure has one answer for a wrong key and a wrong path.
            also = f" {_CHECK_ADDRESS}" * ("endpoint" in error.response.text)
            fix = f"Put a valid one in {API_KEY_VARIABLE}.{also}"
            return _Fault(f"{cause} (HTTP {status})", fix)
        if 300 <= status < 400:
            cause = f"the server redirects to {self._quote(headers.get('location', 'nowhere'))}"
            return _Fault(cause, "If the texts may go there, name it with --llm-server.")
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause = f"HTTP {status} ({self._quote(said or error.response.reason_phrase)})"
        if status in {408, 429} or (status >= 500 and status != 501):
            fix = "Lower llm_concurrency or run again later; finished rewrites are kept."
            return _Fault(cause, fix, MANY_TRIES, headers.get("retry-after", ""))
        if status in {404, 405, 501} and "model" not in cause.lower():
            return _Fault(cause, _CHECK_ADDRESS)
        return _Fault(cause, f"Check that the server has a chat model named '{self.settings.llm}'.")

    def _patience(self) -> int:
        return MANY_TRIES if self._has_worked else FEW_TRIES

    def _quote(self, said: object) -> str:
        """A server's words on one short line, without the key or terminal controls."""
        text = str(said).replace(self._key, "[key]") if self._key else str(said)
        return " ".join(terminal_text(text[:1000]).split())[:200].rstrip(".") or "no detail"
