"""Servers that refuse parameters, and models that think. The refusals follow the services' own."""

import pytest

from scr_usb.augment.llm.backends.dialect import ROOM_TO_THINK
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError
from tests import tiny
from tests.mock_server import MockServer, completion, failure, rewrite

TEXTS = tiny.TEXTS[:40]


def answer(call, wrapping="{}"):
    seeds = range(call.body.get("n", 1))
    return completion(*(wrapping.format(rewrite(call.text, seed)) for seed in seeds))


def kept(server, texts=TEXTS):
    with Rewriter("ce", RewriteSettings(llm_server=server.url, num_rewrites=1)) as rewriter:
        return [verdicts.kept for verdicts in rewriter.rewrite(texts)]


@pytest.fixture(scope="module")
def plain():
    return [[rewrite(text, 0)] for text in TEXTS[:3]]


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("seed", 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'),
        ("top_p", "`temperature` and `top_p` cannot both be specified for this model."),
        ("temperature", "Unsupported value: 'temperature' does not support 0.7 with this model."),
        ("chat_template_kwargs", "Unrecognized request argument supplied: chat_template_kwargs"),
        ("reasoning_effort", "Extra inputs are not permitted"),
    ],
)
def test_a_refused_parameter_is_dropped_or_renamed(refused, message, plain):
    with MockServer(
        then=lambda c: failure(400, message) if refused in c.body else answer(c)
    ) as one:
        assert kept(one, TEXTS[:3]) == plain
    optional = {"seed", "temperature", "top_p", "reasoning_effort"}
    limit = "max_completion_tokens" if refused == "max_tokens" else "max_tokens"
    assert one.calls[-1].body.keys() >= optional - {refused} | {limit}
    assert not any("n" in call.body for call in one.calls)


def test_ollama_is_told_not_to_think(plain):
    def ollama(call):
        thinks = call.body.get("reasoning_effort") != "none"
        return completion("", finish_reason="length") if thinks else answer(call)

    with MockServer(then=ollama) as server:
        assert kept(server, TEXTS[:3]) == plain
    assert len(server.calls) == 3


@pytest.mark.parametrize("thoughts", [None, "<think>Let me see"])
def test_a_model_that_must_think_gets_the_least_effort_and_room(thoughts, plain):
    def hosted(call):
        if call.body["reasoning_effort"] != "low":
            return failure(400, "'reasoning_effort' must be one of 'low', 'medium' and 'high'.")
        has_room = call.body["max_tokens"] > ROOM_TO_THINK
        return answer(call) if has_room else completion(thoughts, finish_reason="length")

    with MockServer(then=hosted) as server:
        assert kept(server, TEXTS[:3]) == plain


@pytest.mark.parametrize(
    "wrapping",
    [
        "It wants other words.\n</think>\n\n{}",
        "[THINK]Hm.[/THINK]{}",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{}",
        "<|channel>thought\nHm.<channel|>{}<|return|>",
    ],
)
def test_thoughts_and_tags_are_no_part_of_a_rewrite(wrapping, plain):
    with MockServer(then=lambda call: answer(call, wrapping)) as server:
        assert kept(server, TEXTS[:3]) == plain


@pytest.mark.parametrize("count", [2, 400])
def test_unusable_first_replies_stop_the_run_and_are_not_cached(count):
    with MockServer(then=completion("<think>Hm", finish_reason="length")) as server:
        with pytest.raises(ScrError, match=r"all unusable \(cut off \d+\).*without thinking"):
            kept(server, tiny.TEXTS[:count])
        assert len(server.calls) < 100
        server.then = answer
        assert all(kept(server, TEXTS[:2]))


def test_hard_texts_stop_no_model_that_has_worked():
    with MockServer(then=answer) as server:
        kept(server, TEXTS[:1])
        server.then = completion("")
        assert [*map(bool, kept(server))] == [True] + [False] * 39
