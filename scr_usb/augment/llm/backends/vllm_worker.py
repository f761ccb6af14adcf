"""The process that holds vLLM. It answers settings with its context length, jobs with replies."""

import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from scr_usb.augment.llm.backends.base import Batch, Job, Reply
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.errors import ScrError, first_line

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    # The engine stays in this process, so its errors reach us and it cannot outlive us.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    # torch.distributed opens ports even for one GPU.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


def load(settings: RewriteSettings) -> Any:
    from vllm import LLM

    return LLM(
        model=settings.llm,
        trust_remote_code=False,
        load_format="safetensors",
        generation_config="vllm",  # The model's stop tokens, but not its sampling defaults.
        max_model_len=-1,  # As much of the model's context as the GPU has room for.
    )


def sample(llm: Any, settings: RewriteSettings, jobs: list[Job]) -> Batch:
    from vllm import SamplingParams

    sampling = [
        SamplingParams(
            n=request.count,
            seed=request.seed,
            max_tokens=request.max_tokens,
            temperature=settings.llm_temperature,
            top_p=settings.llm_top_p,
        )
        for request, _ in jobs
    ]
    prompts = [{"prompt_token_ids": prompt} for _, prompt in jobs]
    results = llm.generate(prompts, sampling, use_tqdm=False)
    return [
        (request, [Reply(o.text, finished=o.finish_reason == "stop") for o in result.outputs])
        for (request, _), result in zip(jobs, results, strict=True)
    ]


def _die_with_parent() -> None:
    os.read(0, 1)  # Returns when the parent's end closes, however the parent ended.
    os.killpg(os.getpid(), signal.SIGKILL)


def _serve(connection: Connection) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # A child that kept our end open would hide our death from the parent.
    os.set_inheritable(connection.fileno(), False)
    os.register_at_fork(after_in_child=connection.close)
    os.environ.update(ENVIRONMENT)
    os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
    try:
        settings = connection.recv()
        llm = load(settings)
        connection.send(llm.model_config.max_model_len)
        while True:
            connection.send(sample(llm, settings, connection.recv()))
    except Exception as error:
        with suppress(ConnectionError):
            connection.send(ScrError(first_line(error)))
    _die_with_parent()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
