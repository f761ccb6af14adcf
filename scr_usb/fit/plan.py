"""How much rewriting and training a fit does. The amounts follow the data, never the clock."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from transformers import AutoTokenizer

from scr_usb import experiment
from scr_usb.augment.llm.engine import MAX_CHARACTERS
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.config import Config
from scr_usb.data.corpora import Row
from scr_usb.data.splits import Splits
from scr_usb.experiment import views
from scr_usb.fit import rows as user_rows
from scr_usb.nets import hub
from scr_usb.nets.tokens import Tokenizer
from scr_usb.usb import registry
from scr_usb.usb.algorithms.scr_plus import NO_SECOND_OPINION, SCRPlus

_DEFAULTS = {
    "algorithm": "scr_plus",
    "net": "FacebookAI/roberta-base",
    "max_length": 256,
    "num_rewrites": 1,
    "llm_retries": 0,
    "select_by": "macro_f1",
}
_MULTILINGUAL_NET = "FacebookAI/xlm-roberta-base"
_ONE_TEACHER = {"second_opinion": NO_SECOND_OPINION, "teacher_share": 0.667}
"""With no second opinion, the net needs more of the steps to become a teacher."""
_ENGLISH = re.compile(
    r"\b(the|and|to|of|it|this|that|with|for|not|but|you|my|very|are|have)\b", re.I
)

_TOKENS_TO_TRAIN_ON = 650_000
_BATCHES_A_STEP = 2.33
_CHARACTERS_TO_REWRITE = 100_000
_CHARACTERS_OF_OVERHEAD = 25
_PASSES_OVER_THE_LABELS = 3
_SAMPLE = 500


@dataclass(frozen=True)
class Plan:
    configs: list[Config]
    """Labelled-only, and then the algorithm that also reads the pool, if there is one."""
    splits: Splits
    to_rewrite: list[str]
    tokens_a_text: float

    def texts_a_step(self, config: Config) -> float:
        reads_pool = config is not self.configs[0]
        return config.batch_size + reads_pool * _draws(config, steps=100) / 100


def make(rows: user_rows.Rows, settings: Mapping[str, Any], budget: float) -> Plan:
    sample = [row.text for row in _spread(rows.labelled + rows.unlabelled)]
    merged = _defaults(settings, _is_english(sample)) | {"dataset": rows.source} | dict(settings)
    asked = registry.resolve(merged)
    splits = user_rows.split(rows, asked.num_validation, asked.seed)
    merged["num_labels"] = len(splits.labelled)

    tokens = _tokens_a_text(asked, sample)
    steps = asked.num_train_iter
    if "num_train_iter" not in settings:
        affordable = _TOKENS_TO_TRAIN_ON / (_BATCHES_A_STEP * asked.batch_size * tokens)
        useful = max(steps, _PASSES_OVER_THE_LABELS * len(splits.labelled) / asked.batch_size)
        steps = max(2, round(budget * min(useful, affordable)))
    reads_pool = splits.unlabelled and any("ulb" in key for key in registry.inputs(asked.algorithm))
    plain = {key: value for key, value in merged.items() if key in Config.model_fields}
    alone = steps if "num_train_iter" in settings and not reads_pool else max(1, steps // 2)
    stages = [plain | {"algorithm": "supervised", "num_train_iter": alone, "save_name": "labels"}]
    if reads_pool:
        stages.append(merged | {"num_train_iter": steps, "save_name": "labels_and_pool"})

    splits = replace(splits, unlabelled=splits.unlabelled[: _draws(asked, steps) + 1])
    configs = [experiment.completed(registry.resolve(stage), splits) for stage in stages]
    return Plan(configs, splits, _to_rewrite(configs[-1], splits, budget), tokens)


def _defaults(settings: Mapping[str, Any], english: bool) -> dict[str, Any]:
    algorithm = settings.get("algorithm", "scr_plus")
    schedule = {key: value for key, value in SCRPlus.defaults.items() if key in Config.model_fields}
    defaults = (schedule if algorithm in ("scr_plus", "supervised") else {}) | _DEFAULTS
    if english:
        return defaults
    # The default LLM, the filters and the second opinion know English alone.
    defaults["net"] = _MULTILINGUAL_NET
    if algorithm == "scr_plus":
        return defaults | _ONE_TEACHER
    return defaults if views.asks_for_rewrites(settings) else defaults | {"strong_aug": "noise"}


def _draws(config: Config, steps: int) -> int:
    """Of unlabelled texts, which SCR+ does not read while it trains its teacher."""
    share = 1 - getattr(config, "teacher_share", 0)
    return round(share * steps * config.batch_size * config.uratio)


def _spread(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[:: len(rows) // _SAMPLE + 1]


def _is_english(texts: Sequence[str]) -> bool:
    """Its commonest words are an eighth of English prose, and still a twentieth of headlines."""
    joined = " ".join(texts)
    return len(_ENGLISH.findall(joined)) >= len(joined) / 400


def _tokens_a_text(config: Config, texts: Sequence[str]) -> float:
    if config.net == "char_lstm":
        return sum(min(len(text), config.max_length) for text in texts) / len(texts)
    tokenizer = Tokenizer(hub.load(AutoTokenizer, config.net, model_max_length=config.max_length))
    return max(1, sum(map(len, tokenizer.encode_all(texts))) / len(texts))


def _to_rewrite(config: Config, splits: Splits, budget: float) -> list[str]:
    """The labelled texts first, and as many others as the budget allows."""
    texts = views.texts_to_rewrite(config, splits)
    if config.strong_aug not in STRATEGIES:
        return texts
    labelled = {row.text for row in splits.labelled}
    texts = sorted((t for t in texts if len(t) <= MAX_CHARACTERS), key=lambda t: t not in labelled)
    costs = accumulate(len(text) + _CHARACTERS_OF_OVERHEAD for text in texts)
    room = budget * _CHARACTERS_TO_REWRITE
    return [text for text, cost in zip(texts, costs, strict=True) if cost <= room]
