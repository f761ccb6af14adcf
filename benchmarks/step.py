"""Seconds a training step: ours beside unmodified semilearn's FixMatch, on the same batches.

python -m benchmarks.step [--texts fsa amazon long] [--batch-size 8 32] [--steps 10]
"""

import argparse
import itertools
import math
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest import mock

import psutil
import torch

from benchmarks import common
from scr_usb.augment.noise import add_noise
from scr_usb.augment.synonyms import replace_synonyms
from scr_usb.compute import memory
from scr_usb.compute.device import Device
from scr_usb.data.splits import Splits
from scr_usb.methods import registry
from scr_usb.nets import hub
from scr_usb.storage.run_folder import RunFolder
from scr_usb.training.host import ALGORITHMS
from scr_usb.training.method import Job

NEVER = 10**6
OURS: dict[str, dict[str, Any]] = {
    # Masked rows are skipped, so a threshold would flatter an untrained net.
    "scr_ce": {"p_cutoff": 0},
    # As shipped: half the layers are frozen, which stock USB's are not, and an average labels.
    "scr_ce, tuned": {"p_cutoff": 0, "preset": "tuned", "ulb_delay": 0},
    "fixmatch": {"algorithm": "fixmatch", "p_cutoff": 0},
    "freematch": {"algorithm": "freematch"},
}
TARGETS = {"scr_ce": 8, "scr_ce, tuned": 8, "fixmatch": 6, "freematch": 6}
"""Times stock USB's speed, on FSA at a batch size of 8."""


class Case(NamedTuple):
    texts: str
    batch_size: int
    steps: int
    net: str = "bert_base_uncased"


def build_ours(name: str, case: Case, folder: str) -> Any:
    schedule = dict.fromkeys(["num_train_iter", "num_eval_iter"], NEVER)
    shape = {"batch_size": case.batch_size, "net": case.net}
    recipe = registry.resolve({**shape, **schedule, **OURS[name]})
    rows = common.rows(case.texts, sentences=range(7, 17))
    splits = Splits(sorted({row.label for row in rows}), rows[:600], rows[600:], rows[:1], [])
    views, where = (replace_synonyms, add_noise), (Device.choose(), RunFolder(Path(folder)))
    method: Any = recipe.method
    return method.build(Job(recipe.config, splits, *views, *where))


def batches_of(algorithm: Any) -> Iterator[dict[str, Any]]:
    loaders = algorithm.loader_dict
    for step in itertools.count():
        yield loaders["train_lb"].batch(step) | loaders["train_ulb"].batch(step)


def time_steps(algorithm: Any, batches: Iterator[dict[str, Any]], steps: int) -> float:
    """The body of USB's loop, with every hook of the algorithm."""
    algorithm.model.train()
    algorithm.epoch = 0
    algorithm.call_hook("before_run")
    for step in range(_warm_up(steps) + steps):
        if step == _warm_up(steps):
            started = _now()
        algorithm.call_hook("before_train_step")
        inputs = algorithm.process_batch(**next(batches))
        algorithm.out_dict, algorithm.log_dict = algorithm.train_step(**inputs)
        algorithm.call_hook("after_train_step")
        algorithm.it += 1
    return (_now() - started) / steps


def _warm_up(steps: int) -> int:
    return max(1, steps // 4)


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def ours(name: str, case: Case) -> float:
    """Augmenting and tokenising count for us, though not for stock USB, which has workers."""
    memory.reuse_freed_memory()
    with TemporaryDirectory() as folder:
        algorithm = build_ours(name, case, folder)
        with algorithm.cleanup, algorithm.job.device.in_use("lower --batch-size"):
            return time_steps(algorithm, batches_of(algorithm), case.steps)


def stock(bf16: bool, case: Case) -> float:
    with TemporaryDirectory() as folder:
        template = build_ours("fixmatch", case, folder)
    batches = list(itertools.islice(batches_of(template), _warm_up(case.steps) + case.steps))
    args, device = template.args, template.device
    del template
    vars(args).update(use_aim=False, use_pretrain=True, pretrain_path=None, num_log_iter=NEVER)
    if device.type == "cpu":
        event = mock.Mock(**{"elapsed_time.return_value": 0.0})
        mock.patch("torch.Tensor.cuda", lambda self, *_: self).start()
        mock.patch("torch.cuda.synchronize").start()
        mock.patch("torch.cuda.Event", return_value=event).start()

    def build_net(num_classes: int, **_: Any) -> torch.nn.Module:
        from semilearn.nets.bert.bert import ClassificationBert  # Once `host` has loaded USB.

        return ClassificationBert(hub.full_name(args.net), num_classes).to(device)

    without_data = type("FixMatch", (ALGORITHMS["fixmatch"],), {"set_dataset": lambda self: None})
    algorithm = without_data(args, build_net, logger=mock.Mock())
    if bf16:
        algorithm.amp_cm = partial(torch.autocast, device.type, torch.bfloat16)
    return time_steps(algorithm, iter(batches), case.steps)


def within_memory(contender: Callable[..., float], *arguments: Any) -> float:
    """NaN for a step that does not fit, which would otherwise have the kernel kill something."""
    if not torch.cuda.is_available():
        room = psutil.virtual_memory().available + psutil.Process().memory_info().data
        resource.setrlimit(resource.RLIMIT_DATA, (room - 2**30, room - 2**30))
    try:
        return contender(*arguments)
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and "memory" not in str(error):
            raise
        return math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", nargs="+", choices=common.TEXTS, default=["fsa"])
    parser.add_argument("--batch-size", nargs="+", type=int, default=[8])
    parser.add_argument("--steps", type=int, default=20)
    arguments = parser.parse_args()
    print("nan: out of memory")
    for texts, batch_size in itertools.product(arguments.texts, arguments.batch_size):
        case = Case(texts, batch_size, arguments.steps)
        shipped, autocast = (
            common.isolated(within_memory, stock, bf16, case) for bf16 in (False, True)
        )
        print(f"{texts}, batch {batch_size}: stock {shipped:.2f} s, under bf16 {autocast:.2f} s")
        for name in OURS:
            seconds = common.isolated(within_memory, ours, name, case)
            target = f" (target {TARGETS[name]}x)" if (texts, batch_size) == ("fsa", 8) else ""
            print(
                f"  {name}: {seconds:.3f} s, {shipped / seconds:.1f}x stock{target}, "
                f"{autocast / seconds:.1f}x stock under bf16",
                flush=True,
            )


if __name__ == "__main__":
    main()
