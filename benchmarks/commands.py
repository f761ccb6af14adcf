"""Each command and the Python API, on a small input and on one ten times the usual size.

python -m benchmarks.commands [NAME ...]

The net has one layer and trains for 20 steps, and rewrites are cached, so that what is timed is the
work around the models. The other benchmarks time the models.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import common

SIZES = (500, 50_000)
_SHORT = "--net net --num_train_iter 20"
_CORPUS = "--dataset corpus --data_dir . --num_labels 60 --num_validation 60 --num_rewrites 1"
_API = """
import pandas, scr_usb
table = pandas.read_csv("few.csv")
settings = {"num_train_iter": 20, "second_opinion": "net"}
scr_usb.SCRClassifier(net="net", settings=settings).fit(table.text, table.label).predict(table.text)
"""
COMMANDS = {
    "inspect": "inspect few.csv",
    "augment": "augment few.csv -k 1 --out rewrites.jsonl",
    "train": f"train {_CORPUS} {_SHORT}",
    "sweep": f"sweep sweep.yaml --out runs {_CORPUS} {_SHORT}",
    "report": "report runs --out report",
    "fit": f"fit few.csv --out fitted {_SHORT} --second_opinion net",
    "predict": "predict fitted few.csv --out predictions.csv",
    "evaluate": "evaluate fitted corpus/train.csv",
    "pretrain": "pretrain --pairs pairs.csv --hidden_size 64 --vocabulary_size 99 --max_steps 20",
    "SCRClassifier": "",
}


def prepare(size: int) -> None:
    from transformers import AutoModel, AutoTokenizer

    from scr_usb.augment.llm.backends.base import Reply
    from scr_usb.augment.llm.engine import Rewriter
    from scr_usb.config.rewriting import RewriteSettings
    from scr_usb.nets import hub

    name = "sentence-transformers/all-MiniLM-L6-v2"
    hub.save(hub.load_weights(AutoModel, name, num_hidden_layers=1), Path("net"))
    hub.save(hub.load(AutoTokenizer, name), Path("net"))
    table = pd.DataFrame(common.rows("fsa", range(0))).sample(size, replace=True, random_state=0)
    table = table.assign(text=table.text + [f" #{n}" for n in range(size)]).reset_index(drop=True)
    Path("corpus").mkdir()
    table.to_csv("corpus/train.csv", index=False)
    table[:100].to_csv("corpus/test.csv", index=False)
    table.assign(label=table.label[:300]).to_csv("few.csv", index=False)
    table.set_axis(["message", "reply"], axis=1).to_csv("pairs.csv", index=False)
    Path("sweep.yaml").write_text("grid: {algorithm: [supervised, scr_ce]}")

    def halves_swapped(text: str) -> str:
        middle = text.find(" ", len(text) // 2)
        return f"{text[middle:]} {text[:middle]}"

    Rewriter("ce", RewriteSettings()).cache.add(
        (text, sample, Reply(halves_swapped(text), finished=True))
        for text in table.text
        for sample in range(2)
    )


def measured(name: str) -> str:
    words = ["-m", "scr_usb", *COMMANDS[name].split()] if COMMANDS[name] else ["-c", _API]
    with Path("log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *words], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(Path("log").read_text())
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(COMMANDS)}, in that order")
    names = parser.parse_args().names or COMMANDS
    os.environ["SCR_USB_CACHE"] = "cache"
    for size in SIZES:
        with TemporaryDirectory() as folder, chdir(folder):
            common.isolated(prepare, size)
            for name in names:
                print(f"{name}, {size:,} rows: {measured(name)}", flush=True)


if __name__ == "__main__":
    main()
