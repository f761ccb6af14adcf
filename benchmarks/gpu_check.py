"""The GPU tests and three benchmarks, without the network: the models have random weights.

make gpu-check, or python -m benchmarks.gpu_check [--out FILE] [--dry-run]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

from benchmarks import common, predict, rewrite, step
from scr_usb.augment.llm.backends.base import Request
from scr_usb.augment.llm.backends.local import LocalBackend
from scr_usb.augment.llm.engine import token_limit
from scr_usb.augment.llm.prompt import Prompt
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.compute.device import Device
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.data import corpora
from scr_usb.storage import files

TARGETS = {"step": 3, "tuned_step": 3, "rewrite": 4}
_TEXTS = [row.text for row in corpora.load("sample", corpora.SAMPLE)]
_SMOLLM2 = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24}
_MOST_SECONDS_OF_TESTS = 240


def save_models(folder: Path, dry_run: bool) -> None:
    """Of the shapes of BERT-base and SmolLM2-1.7B, with one tokenizer from the packaged sample."""
    blank = transformers.BertTokenizer(model_input_names=["input_ids", "attention_mask"])
    tokenizer = blank.train_new_from_iterator(_TEXTS, vocab_size=4000, show_progress=False)
    tokenizer.chat_template = "{% for m in messages %}{{ m.role }} {{ m.content }} {% endfor %}"
    tokenizer.eos_token = tokenizer.sep_token
    shallow = {"num_hidden_layers": 1} if dry_run else {}
    narrow = {"hidden_size": 64, "intermediate_size": 64} if dry_run else {}
    llm = transformers.LlamaConfig(vocab_size=49152, **_SMOLLM2 | shallow | narrow)
    device = Device.choose()
    with device.place:
        models = {
            "net": transformers.BertForSequenceClassification(transformers.BertConfig(**shallow)),
            "llm": transformers.AutoModelForCausalLM.from_config(llm, dtype=device.dtype),
        }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)


def replies_a_second(plain: bool, llm: Path, count: int) -> float:
    """A random model hardly ever stops, so all its replies run to their token limit."""
    prompt = Prompt.read(Path(str(STRATEGIES["ce"].prompt)))
    kind = rewrite.PlainGenerate if plain else LocalBackend
    backend = kind(RewriteSettings(llm=str(llm)), prompt)
    # By length, which spares `generate()` the longest limit in every batch.
    texts = sorted(_TEXTS[:: len(_TEXTS) // count][:count], key=len)
    requests = [Request(text, 2, 2 * n, token_limit(text)) for n, text in enumerate(texts)]
    list(backend.generate(requests[:2]))
    started = time.perf_counter()
    list(backend.generate(requests))
    return 2 * count / (time.perf_counter() - started)


def measure(folder: Path, dry_run: bool) -> dict[str, dict[str, float]]:
    """Steps, replies and texts a second."""
    alone, net, count = common.isolated, folder / "net", 4 if dry_run else 360
    alone(save_models, folder, dry_run)
    case = step.Case("sample", 8, steps=2 if dry_run else 100, net=str(net))
    texts = [f"{text} {n}" for n in range(1 if dry_run else 10) for text in _TEXTS[: 2 * count]]
    stock = 1 / alone(step.stock, False, case)
    rates = {
        "step": (stock, 1 / alone(step.ours, "scr_ce", case)),
        "tuned_step": (stock, 1 / alone(step.ours, "scr_ce, tuned", case)),
        "rewrite": tuple(alone(replies_a_second, p, folder / "llm", count) for p in (True, False)),
        "predict": (
            len(texts) / alone(predict.plain, net, texts)[0],
            len(texts) / alone(predict.ours, net, texts, len(texts))[0],
        ),
    }
    return {
        name: {"plain": round(plain, 2), "ours": round(ours, 2), "ratio": round(ours / plain, 2)}
        for name, (plain, ours) in rates.items()
    }


def run_tests() -> dict[str, Any]:
    command = [sys.executable, "-m", "pytest", "-q", "tests/gpu"]
    try:
        return {"passed": not subprocess.run(command, timeout=_MOST_SECONDS_OF_TESTS).returncode}
    except subprocess.TimeoutExpired:
        return {"passed": False, "timed_out": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/gpu_check.json"))
    parser.add_argument("--dry-run", action="store_true", help="tiny models, any device, no tests")
    given, started = parser.parse_args(), time.monotonic()
    if not (torch.cuda.is_available() or given.dry_run):
        sys.exit("torch sees no CUDA device. `make test` runs these tests on a simulated one.")
    # On CUDA, the plain contenders would look for kernels on the Hub.
    os.environ |= {"HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "0"}
    found: dict[str, Any] = {"torch": torch.__version__, "transformers": transformers.__version__}
    if not given.dry_run:
        found |= {"gpu": torch.cuda.get_device_name(), "tests": run_tests()}
    with TemporaryDirectory() as folder:
        found |= {"a_second": measure(Path(folder), given.dry_run), "targets": TARGETS}
    found["seconds"] = round(time.monotonic() - started)
    print(files.as_json(found))
    if not given.dry_run:
        files.write_json(given.out, found)
        sys.exit(not found["tests"]["passed"])


if __name__ == "__main__":
    main()
