"""What each of `fit`'s teachers adds: the panel's macro-F1 with all, and without each in turn.

python -m benchmarks.teachers [--corpora ...]

It scores the training rows whose labels were hidden, and never the test rows. It shares its caches
with `benchmarks.few_labels`, after which it takes seconds.
"""

import argparse
from dataclasses import replace

import pandas as pd
import torch

from benchmarks import common, corpora
from scr_usb.fit import models
from scr_usb.inference import metrics
from scr_usb.teachers import combining, registry, sentiments
from scr_usb.teachers.base import TeacherOptions
from scr_usb.teachers.panel import Panel

_SEEDS = (0, 1, 2)
_KEYS = ("sentiment_examples", "name_examples", "self_training")


def ablation(name: str) -> list[dict[str, object]]:
    corpus, train = corpora.CORPORA[name], corpora.load(name)[0]
    corpora.use_own_cache(name)
    classes = sorted(set(train.label))
    truth = train.label.map(classes.index)
    named = registry.names(models.teachers(corpus.teachers, corpus.english, classes))
    keys = models.teaching(classes, max(corpus.labels))
    keys["sentiment_examples"] = len(classes) in sentiments.BY_COUNT
    parts = [*named * (len(named) > 1), *filter(keys.get, _KEYS)]

    def score(without: str, labels: int, seed: int) -> float:
        known = corpora.with_few_labels(train, labels, seed).label.notna()
        examples, names, self_training = (keys[key] and key != without for key in _KEYS)
        options = TeacherOptions("", classes, sentiment_examples=examples, name_examples=names)
        others = [registry.build(replace(options, name=n)) for n in named if n != without]
        panel = Panel(others, list(train.text[known]), list(truth[known]))
        prior = combining.cautious_prior(torch.tensor(list(truth[known])), len(classes))
        votes = panel.consult(list(train.text[~known]), self_training).votes + prior
        return metrics.scores(truth[~known], votes.argmax(dim=-1))["macro_f1"]

    return [
        {"corpus": name, "without": without, "labels": labels, "score": score(without, labels, s)}
        for without in ("", *parts)
        for labels in corpus.labels
        for s in _SEEDS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=corpora.CORPORA, default=corpora.CORPORA)
    runs = [run for name in parser.parse_args().corpora for run in common.isolated(ablation, name)]
    table = pd.DataFrame(runs).pivot_table("score", ["corpus", "without"], "labels")
    print((100 * table).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
