"""An OpenAI-compatible chat server on loopback.

    with MockServer() as server:
        settings = RewriteSettings(llm="mock", llm_server=server.url)

`MockServer(first, second)` scripts the first answers, and `then=` all later ones. An answer is a
`Response`, `HANG`, or a function from a `Call` to either.
"""

import json
import random
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
OPENERS = ("Well", "Frankly", "Overall", "Honestly", "Basically", "Plainly", "Simply", "Clearly")


@dataclass
class Call:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def text(self):
        """The last turn, less a lead-in such as "Paraphrase: "."""
        return self.body["messages"][-1]["content"].split(": ", 1)[-1]


@dataclass
class Response:
    body: dict | str
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(*contents, finish_reason="stop"):
    messages = [{"role": "assistant", "content": content} for content in contents]
    choices = [
        {"index": index, "message": message, "finish_reason": finish_reason}
        for index, message in enumerate(messages)
    ]
    return Response({"object": "chat.completion", "choices": choices})


def failure(status, message="Something went wrong", headers=None):
    return Response({"error": {"message": message}}, status, headers or {})


def rewrite(text, seed):
    """The same words in another order, so the filters find every number, name and negation."""
    words = text.rstrip(".!? ").split()
    random.Random(seed).shuffle(words)
    mark = "?" if "?" in text[-2:] else "."
    return f"{OPENERS[seed % len(OPENERS)]} put, {' '.join(words)}{mark}"


def rewrites(call):
    """The default answer. As in vLLM, sample i uses seed + i."""
    seeds = range(call.body["seed"], call.body["seed"] + call.body.get("n", 1))
    return completion(*(rewrite(call.text, seed) for seed in seeds))


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *script, then=rewrites):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.script, self.then = list(script), then
        self.lock, self.closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, call):
        with self.lock:
            self.calls.append(call)
            answer = self.script.pop(0) if self.script else self.then
        return answer(call) if callable(answer) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not body:  # The client gave up after the headers.
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Call(self.path, headers, json.loads(body)))
        if answer is HANG:
            self.server.closing.wait()
            return
        payload = (
            json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        ).encode()
        usual = {"Content-Type": "application/json", "Content-Length": len(payload)}
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in (usual | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass
