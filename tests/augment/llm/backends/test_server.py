import asyncio
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from scr_usb.augment.llm.backends import server as module
from scr_usb.augment.llm.backends.base import NO_REPLY, Reply, Request
from scr_usb.augment.llm.backends.server import FEW_TRIES, MANY_TRIES, ServerBackend
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.config.rewriting import API_KEY_VARIABLE, RewriteSettings
from scr_usb.errors import ScrError
from tests.mock_server import HANG, MockServer, Response, completion, failure, rewrite, rewrites

PROMPT = Prompt((("user", "Paraphrase: {text}"),))
TEXT = "The kettle boils fast and never leaks."
GOOD = [Reply(rewrite(TEXT, seed), finished=True) for seed in (100, 101, 102)]
KEY = "sk-made-up-for-this-test"
PAGE = Response("<html>\n<h1>Welcome</h1></html>", headers={"Content-Type": "text/html"})


@pytest.fixture(autouse=True)
def _isolated_and_quick(monkeypatch, tmp_path):
    monkeypatch.setenv("SCR_USB_CACHE", str(tmp_path))
    monkeypatch.delenv(API_KEY_VARIABLE, raising=False)
    monkeypatch.setattr(module, "FIRST_WAIT", 0.001)


def generate(url, texts=(TEXT,), count=2, max_tokens=40, **options):
    settings = RewriteSettings(llm="mock", llm_server=url, **options)
    with closing(ServerBackend(settings, PROMPT)) as backend:
        for batch in backend.generate([Request(text, count, 100, max_tokens) for text in texts]):
            yield from ((request.text, replies) for request, replies in batch)


def ask(server, **options):
    return dict(generate(server.url, **options))[TEXT]


def test_sends_the_prompt_and_the_sampling_settings():
    with MockServer() as server:
        assert ask(server, llm_temperature=0.5, llm_top_p=0.8) == GOOD[:2]
    [call] = server.calls
    assert call.path == "/v1/chat/completions"
    assert call.body == {
        "model": "mock",
        "messages": PROMPT.messages(TEXT),
        "n": 2,
        "seed": 100,
        "max_tokens": 40,
        "temperature": 0.5,
        "top_p": 0.8,
        "reasoning_effort": "none",
        "chat_template_kwargs": {"enable_thinking": False},
    }


def test_keeps_exactly_llm_concurrency_in_flight():
    together, seen = threading.Barrier(3, timeout=10), []

    def in_threes(call):
        if together.wait() == 0:
            time.sleep(0.05)
            seen.append(len(server.calls))
        together.wait()
        return rewrites(call)

    texts = [f"text {number}" for number in range(9)]
    with MockServer(then=in_threes) as server:
        assert sorted(text for text, _ in generate(server.url, texts, llm_concurrency=3)) == texts
    assert seen == [3, 6, 9]


TRANSIENT = {
    "429": failure(429),
    "500": failure(500),
    "a full shared context": failure(500, "Context size has been exceeded."),
    "empty choices": completion(),
    "null choices": Response({"choices": None}),
    "malformed JSON": Response('{"choices": [{"mess'),
    "content that is no text": completion(7),
    "aborted": completion("The kett", finish_reason="abort"),
    "dropped connection": Response("{", headers={"Content-Length": 99}),
}


@pytest.mark.parametrize("fault", TRANSIENT.values(), ids=TRANSIENT)
def test_tries_again_after(fault):
    with MockServer(fault, fault) as server:
        assert ask(server) == GOOD[:2]
    assert len(server.calls) == 3


@pytest.mark.parametrize("fault", TRANSIENT.values(), ids=TRANSIENT)
def test_gives_up_and_stores_nothing_for_a_lasting(fault):
    with MockServer(rewrites, then=fault) as server:
        settings = RewriteSettings(llm_server=server.url, llm_concurrency=1)
        with Rewriter("ce", settings) as rewriter, pytest.raises(ScrError, match=server.url):
            list(rewriter.rewrite([TEXT, "Sales fell."]))
    assert len(server.calls) == 1 + MANY_TRIES
    assert rewriter.cache.read([TEXT])[TEXT]
    assert rewriter.cache.read(["Sales fell."]) == {"Sales fell.": []}


def test_obeys_retry_after_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_WAIT", 0.3)
    with MockServer(failure(429, headers={"Retry-After": "3600"})) as server:
        start = time.monotonic()
        ask(server)
    assert 0.3 <= time.monotonic() - start < 30


def test_a_hang_is_tried_again():
    with MockServer(HANG) as server:
        assert ask(server, llm_timeout=0.5) == GOOD[:2]
    assert len(server.calls) >= 2


def test_a_lasting_hang_names_the_timeout():
    with MockServer(then=HANG) as server, pytest.raises(ScrError, match="Raise llm_timeout"):
        ask(server, llm_timeout=0.05)
    assert len(server.calls) <= FEW_TRIES


def ignores_n(call):
    return completion(rewrite(call.text, call.body["seed"]))


def test_an_ignored_n_is_made_up_with_new_seeds():
    with MockServer(then=ignores_n) as server:
        assert ask(server, count=3) == GOOD
    assert [call.body.get("n", 1) for call in server.calls] == [3, 2, 1]


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "n_cmpl cannot be greater than the number of slots, please increase -np"),
        failure(500, "Only one completion choice is allowed"),
    ],
)
def test_a_refused_n_is_not_sent_again(refusal):
    with MockServer(refusal) as server:
        assert ask(server, texts=["first", TEXT], llm_concurrency=1) == GOOD[:2]
    assert [call.body.get("n", 1) for call in server.calls] == [2, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (completion("one", "too many"), Reply("one", finished=True)),
        (completion("The kett", finish_reason="length"), Reply("The kett", finished=False)),
        (completion(None), Reply("", finished=True)),
        (completion("The", finish_reason="content_filter"), Reply("", finished=True)),
        (Response({"error": {"code": "content_filter"}}, 400), Reply("", finished=True)),
    ],
)
def test_reads(answer, reply):
    with MockServer(answer) as server:
        assert ask(server, count=1) == [reply]


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 2048 tokens.",
        "request (900 tokens) exceeds the available context size (512 tokens), try increasing it",
    ],
)
def test_a_prompt_over_the_context_loses_that_text_only(message):
    with MockServer(failure(400, message)) as server:
        replies = dict(generate(server.url, ["long", TEXT], llm_concurrency=1))
    assert replies == {"long": [NO_REPLY] * 2, TEXT: GOOD[:2]}


def test_a_long_text_is_asked_for_once_until_its_length_is_known_to_fit():
    with MockServer(failure(400, "exceeds the available context size")) as server:
        assert ask(server, texts=["a", "b", TEXT], max_tokens=500, llm_concurrency=1) == GOOD[:2]
    assert [call.body.get("n", 1) for call in server.calls] == [1, 1, 1, 2]


def test_what_arrived_is_yielded_before_the_error():
    with MockServer(ignores_n, failure(401)) as server:
        results = generate(server.url)
        assert next(results) == (TEXT, GOOD[:1])
        with pytest.raises(ScrError):
            next(results)


def test_an_error_does_not_wait_for_hanging_requests():
    start = time.monotonic()
    with MockServer(HANG, failure(401)) as server, pytest.raises(ScrError):
        ask(server, texts=["first", TEXT], llm_timeout=60)
    assert time.monotonic() - start < 30


@pytest.mark.parametrize(
    ("answer", "fix", "calls"),
    [
        (failure(401), API_KEY_VARIABLE, 1),
        (failure(404, "The model `mock` does not exist."), "model named 'mock'", 1),
        (failure(400, "Invalid model"), "model named 'mock'", 4),
        (failure(401, "Invalid subscription key or wrong API endpoint."), "/openai/v1", 1),
        (failure(404, "Resource not found"), "/openai/v1", 1),
        (failure(404, "File Not Found"), "/v1\\.$", 1),
        (Response("Unsupported method", 501), "/v1\\.$", 1),
        (PAGE, "no chat completion.*/v1\\.$", FEW_TRIES),
    ],
)
def test_a_wrong_setting_fails_quickly_with_the_fix(answer, fix, calls):
    with MockServer(then=answer) as server, pytest.raises(ScrError, match=fix):
        ask(server)
    assert len(server.calls) == calls


def test_an_unreachable_server():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ScrError, match="cannot reach the server"):
            list(generate(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"))


@pytest.mark.parametrize("key", ["", KEY])
def test_only_our_key_is_sent(monkeypatch, key):
    monkeypatch.setenv(API_KEY_VARIABLE, f"{key}\n")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    with MockServer() as server:
        ask(server)
    assert "private" not in repr(server.calls)
    assert server.calls[0].headers["authorization"] == f"Bearer {key or 'none'}"


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize("padding", [0, 190])
def test_an_echoed_key_is_not_shown(monkeypatch, status, padding):
    monkeypatch.setenv(API_KEY_VARIABLE, KEY)
    echo = Response("x" * padding + KEY, status)
    with MockServer(then=echo) as server, pytest.raises(ScrError) as caught:
        ask(server)
    assert KEY[:8] not in str(caught.value)
    assert caught.value.__suppress_context__


def test_a_key_that_no_header_can_carry_is_not_shown(monkeypatch):
    monkeypatch.setenv(API_KEY_VARIABLE, f"{KEY}\n{KEY}")
    with MockServer() as server, pytest.raises(ScrError, match=API_KEY_VARIABLE) as caught:
        ask(server)
    assert KEY not in str(caught.value)


def test_a_redirect_is_not_followed():
    with MockServer() as elsewhere:
        moved = Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with MockServer(moved) as server, pytest.raises(ScrError, match="redirects to"):
            ask(server)
    assert not elsewhere.calls


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_skips_the_proxy(monkeypatch, host):
    with MockServer() as proxy, MockServer() as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        list(generate(server.url.replace("127.0.0.1", host)))
    assert (len(server.calls), len(proxy.calls)) == (1, 0)


def test_works_inside_a_running_event_loop():
    async def notebook_cell():
        return ask(server)

    with MockServer() as server:
        assert asyncio.run(notebook_cell()) == GOOD[:2]


def test_ctrl_c_ends_the_process_while_a_request_hangs():
    script = """
import signal, sys
from scr_usb.augment.llm.engine import Rewriter, RewriteSettings
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
with Rewriter("ce", RewriteSettings(llm_server=sys.argv[1])) as rewriter:
    list(rewriter.rewrite(["Sales fell."]))
"""
    asked = threading.Event()
    with MockServer(then=lambda _: asked.set() or HANG) as server:
        process = subprocess.Popen([sys.executable, "-c", script, server.url])
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == -signal.SIGINT
        finally:
            process.kill()
