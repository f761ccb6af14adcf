"""`fit`, labelled-only and SetFit on the same few labels of seven corpora.

python -m benchmarks.few_labels [--corpora ...] [--methods ...] [--sizes ...] [--seeds ...]
    [--out FILE]

It needs `pip install setfit`. Each finished run is a line of FILE, and is not run again. A corpus
has its own cache of the teachers' features, so its first fit starts cold. The size `suggested`
is 90 labels that `suggest` picks in three rounds. The method `no-pool` is `fit` on the labelled
rows alone.
"""

import argparse
import itertools
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import torch

from benchmarks import common, corpora
from scr_usb import SCRClassifier, suggest
from scr_usb.compute.device import Device
from scr_usb.inference import metrics

_OURS: dict[str, dict[str, Any]] = {
    "fit": {},
    "labelled-only": {"algorithm": "supervised"},
    "small": {"size": "small"},
    "no-pool": {},
}
METHODS = (*_OURS, "setfit")
_KEY = ["corpus", "labels", "method", "seed"]
_SIZES, _SUGGESTED, _A_ROUND = ("usual", "few", "suggested"), 90, 30
_SETFIT_STEPS, _SETFIT_BATCH = 375, 8


def train_setfit(labelled: pd.DataFrame, body: str) -> Any:
    """Untuned, as `fit` is: its default of one epoch, but at most 375 steps."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(body)
    has_many_pairs = len(labelled) ** 2 > _SETFIT_STEPS * _SETFIT_BATCH
    with TemporaryDirectory() as folder, in_fast_precision():
        arguments = TrainingArguments(
            folder,
            batch_size=_SETFIT_BATCH,
            max_steps=_SETFIT_STEPS if has_many_pairs else -1,
            save_strategy="no",
            report_to="none",
        )
        data = Dataset.from_pandas(labelled, preserve_index=False)
        Trainer(model=model, args=arguments, train_dataset=data).train()
    return model


def in_fast_precision() -> torch.autocast:
    device = Device.choose()
    in_bf16 = device.precision == "bf16"
    return torch.autocast(device.place.type, torch.bfloat16, enabled=in_bf16, cache_enabled=False)


def with_suggested_labels(train: pd.DataFrame, teachers: str) -> pd.DataFrame:
    rows = train.assign(label=None)
    for _ in range(_SUGGESTED // _A_ROUND):
        picks = suggest(rows.text, rows.label, _A_ROUND, sorted(set(train.label)), teachers).index
        rows.loc[picks, "label"] = train.label[picks]
    return rows


def measure(corpus: str, labels: int, method: str, seed: int) -> dict[str, Any]:
    train, test = corpora.load(corpus)
    is_cold, started = corpora.use_own_cache(corpus), time.process_time()
    teachers = corpora.CORPORA[corpus].teachers
    if labels == _SUGGESTED:
        rows = with_suggested_labels(train, teachers)
    else:
        rows = corpora.with_few_labels(train, labels, seed)
    if method in ("setfit", "no-pool"):
        rows = rows.dropna()
    if method == "setfit":
        model = train_setfit(rows, corpora.CORPORA[corpus].embeddings)
    else:
        settings = None if method == "labelled-only" else {"second_opinion": teachers}
        classes = sorted(set(rows.label.dropna()))
        model = SCRClassifier(seed=seed, settings=settings, classes=classes, **_OURS[method])
        model.fit(rows.text, rows.label)
    cost = {"seconds": time.process_time() - started, "megabytes": common.peak_megabytes()}
    with in_fast_precision() if method == "setfit" else torch.no_grad():
        scores = metrics.scores(test.label, list(model.predict(list(test.text))))
    found = {key: round(value, 4) for key, value in (scores | cost).items()}
    return found | {"cold": is_cold or method in ("setfit", "labelled-only")}


def table(runs: pd.DataFrame) -> str:
    """Macro-F1 as the mean of the seeds, and the processor time of the cold runs."""
    places = {"index": ["labels", "corpus"], "columns": "method"}
    parts = {
        "macro-F1": 100 * runs.pivot_table("macro_f1", **places),
        "seeds": runs.pivot_table("seed", aggfunc="count", **places),
        "seconds": runs[runs.cold].pivot_table("seconds", **places),
        "GB": runs.pivot_table("megabytes", aggfunc="max", **places) * 2**20 / 1e9,
    }
    return pd.concat(parts, axis=1).round(1).to_string(na_rep="")


def finished(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True) if path.exists() else pd.DataFrame(columns=_KEY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=corpora.CORPORA, default=corpora.CORPORA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--sizes", nargs="+", choices=_SIZES, default=_SIZES[:2])
    parser.add_argument("--seeds", nargs="+", type=int, default=(0, 1, 2))
    parser.add_argument("--out", type=Path, default=Path("results/few_labels.jsonl"))
    given = parser.parse_args()
    for seed, size, name, method in itertools.product(
        given.seeds, given.sizes, given.corpora, given.methods
    ):
        labels = (*corpora.CORPORA[name].labels, _SUGGESTED)[_SIZES.index(size)]
        key = (name, labels, method, seed)
        if key not in set(finished(given.out)[_KEY].itertuples(index=False)):
            found = common.isolated(measure, *key)
            with given.out.open("a") as file:
                print(json.dumps(dict(zip(_KEY, key, strict=True)) | found), file=file)
    print(table(finished(given.out)))


if __name__ == "__main__":
    main()
