import os
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from inspect import signature
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch

from scr_usb.augment.llm.backends import vllm as module
from scr_usb.augment.llm.backends import vllm_worker
from scr_usb.augment.llm.backends.base import NO_REPLY, Reply, Request
from scr_usb.augment.llm.backends.vllm import VllmBackend
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError

SETTINGS = RewriteSettings(llm="HuggingFaceTB/SmolLM2-135M-Instruct", llm_backend="vllm")
PROMPT = Prompt((("user", "Paraphrase: {text}"),))
needs_vllm = pytest.mark.skipif(not find_spec("vllm"), reason="the vllm extra is not installed")

# Enough of vLLM to test the process around it. FAKE_VLLM says how it misbehaves.
FAKE = """
import os, signal, time
from types import SimpleNamespace as SamplingParams, SimpleNamespace as Record

assert os.environ["VLLM_NO_USAGE_STATS"] == "1"
MODE = os.environ.get("FAKE_VLLM")

class LLM:
    model_config = Record(max_model_len=100)

    def __init__(self, **options):
        print("a log line", flush=True)
        if MODE == "no memory":
            raise ValueError("Free memory is less than desired.\\nDetails")

    def generate(self, prompts, sampling, use_tqdm):
        if MODE == "crash":
            os._exit(1)
        if MODE == "kill the parent":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        assert all(len(prompt["prompt_token_ids"]) < 100 for prompt in prompts)
        reasons = ["stop", "length"]
        return [
            Record(outputs=[Record(text=str(s.seed), finish_reason=r) for r in reasons[: s.n]])
            for s in sampling
        ]
"""


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("SCR_USB_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def fake_vllm(monkeypatch, tmp_path):
    (tmp_path / "vllm.py").write_text(FAKE)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.usefixtures("fake_vllm")
def test_answers_in_chunks_skips_what_is_too_long_and_ends(monkeypatch, capfd):
    monkeypatch.setattr(module, "CHUNK", 2)
    texts = ["good", "long " * 100, "bad", "fine"]
    requests = [Request(text, 2, seed, 20) for seed, text in enumerate(texts)]
    with closing(VllmBackend(SETTINGS, PROMPT)) as backend:
        batches = list(backend.generate(requests))

    def answer(seed):
        return requests[seed], [Reply(str(seed), True), Reply(str(seed), False)]

    assert batches == [[answer(0), (requests[1], [NO_REPLY] * 2)], [answer(2), answer(3)]]
    with pytest.raises(ProcessLookupError):
        os.kill(backend._worker.pid, 0)
    assert not capfd.readouterr().out


@pytest.mark.usefixtures("fake_vllm")
@pytest.mark.parametrize(
    ("mode", "cause"), [("no memory", "less than desired. Check"), ("crash", "process died")]
)
def test_a_failure_names_its_cause(monkeypatch, mode, cause):
    monkeypatch.setenv("FAKE_VLLM", mode)
    with pytest.raises(ScrError, match=cause), closing(VllmBackend(SETTINGS, PROMPT)) as backend:
        list(backend.generate([Request("good", 1, 0, 20)]))


@pytest.mark.usefixtures("fake_vllm")
def test_an_unguarded_script_runs_once_and_its_death_ends_a_busy_worker(monkeypatch, tmp_path):
    monkeypatch.setenv("FAKE_VLLM", "kill the parent")
    script = tmp_path / "script.py"
    script.write_text(f"""
from scr_usb.augment.llm.backends.vllm import *
print("started", flush=True)
backend = VllmBackend(RewriteSettings(llm={SETTINGS.llm!r}), {PROMPT!r})
list(backend.generate([Request("good", 1, 0, 20)]))
""")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        assert process.wait(120) == -9
        # The worker shares stderr, so this returns only when it is gone too.
        assert process.communicate(timeout=10)[0] == b"started\n"


@pytest.mark.parametrize(("visible", "chosen"), [("", "1"), ("4,6", "6")])
def test_the_worker_sees_only_the_chosen_gpu(monkeypatch, visible, chosen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert module._only(1) == {"CUDA_VISIBLE_DEVICES": chosen}


def test_a_missing_vllm_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(ScrError, match="pip install"):
        VllmBackend(SETTINGS, PROMPT)


@needs_vllm
def test_our_calls_fit_the_real_package(monkeypatch):
    for name, value in vllm_worker.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    import vllm
    from vllm.usage.usage_lib import is_usage_stats_enabled

    ours = {name for name in vllm_worker.ENVIRONMENT if name.startswith("VLLM_")}
    assert ours <= vllm.envs.environment_variables.keys()
    assert not is_usage_stats_enabled()

    def build_configs(engine_args, **_):
        """Takes the place of the one step that needs a GPU."""
        model, weights = engine_args.create_model_config(), engine_args.create_load_config()
        assert (model.trust_remote_code, weights.load_format) == (False, "safetensors")
        assert model.get_diff_sampling_param() == {}
        assert model.try_get_generation_config()["eos_token_id"] == 2
        assert model.max_model_len == 8192
        return MagicMock(model_config=model, vllm_config=SimpleNamespace(model_config=model))

    monkeypatch.setattr(vllm.LLMEngine, "from_engine_args", build_configs)
    llm = vllm_worker.load(SETTINGS)
    assert llm.model_config.max_model_len == 8192

    def generate(*arguments, **options):
        given = signature(llm.generate).bind(*arguments, **options).arguments
        [prompt], [sampling] = given["prompts"], given["sampling_params"]
        assert prompt.keys() == vllm.TokensPrompt.__required_keys__
        assert (sampling.n, sampling.seed, sampling.max_tokens) == (2, 2**30, 40)
        assert (sampling.temperature, sampling.top_p) == (0.7, 0.9)
        assert (sampling.top_k, sampling.min_p, sampling.repetition_penalty) == (0, 0, 1)
        outputs = [
            vllm.CompletionOutput(index, reason, [5], None, None, finish_reason=reason)
            for index, reason in enumerate(["stop", "length"])
        ]
        return [vllm.RequestOutput("0", None, [1, 2], None, outputs, finished=True)]

    request = Request("good", 2, 2**30, 40)
    batch = vllm_worker.sample(SimpleNamespace(generate=generate), SETTINGS, [(request, [1, 2])])
    assert batch == [(request, [Reply("stop", True), Reply("length", False)])]


@needs_vllm
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_the_real_package_without_a_gpu_gives_an_error():
    with pytest.raises(ScrError, match="Check that a GPU is free"):
        VllmBackend(SETTINGS, PROMPT)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@needs_vllm
def test_rewrites_on_a_gpu_and_gives_its_memory_back():
    free, total = torch.cuda.mem_get_info()
    texts = ["The kettle boils fast and never leaks.", "The waiter was rude.", "Sales fell."]
    with Rewriter("ce", SETTINGS) as rewriter:
        results = list(rewriter.rewrite(texts))
    assert all(len(result.replies) >= SETTINGS.num_rewrites for result in results)
    assert any(result.kept for result in results)
    assert torch.cuda.mem_get_info()[0] > free - total / 10
