"""How much rewriting and training a fit does. The amounts follow the data, never the clock."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

from transformers import AutoTokenizer

from scr_usb.augment.llm.engine import MAX_CHARACTERS
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.config import Config
from scr_usb.config.keys import ASK_FOR_REWRITES
from scr_usb.data.corpora import Row
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.fit import models, packaged
from scr_usb.fit import rows as user_rows
from scr_usb.fit.folder import FitFolder
from scr_usb.methods import registry
from scr_usb.nets import builder, char_lstm, hub
from scr_usb.nets.tokens import Tokenizer
from scr_usb.storage.run_folder import RunFolder
from scr_usb.teachers import registry as teachers
from scr_usb.training import views
from scr_usb.training.recipe import Recipe

DEFAULTS = {
    "algorithm": registry.RECOMMENDED,
    "max_length": 256,
    "num_rewrites": 1,
    "llm_retries": 0,
    "select_by": "macro_f1",
}
LABELS_ALONE = {"lr": 4e-5, "num_train_iter": 100, "num_warmup_iter": 10, "average_last": 0.45}
STUDENT = LABELS_ALONE | {
    "num_train_iter": 110,
    "batch_size": 4,
    "uratio": 3,
    "teacher_share": 0,
    "second_opinion": models.AUTO,
    "sentiment_examples": True,
    "logit_adjustment": False,  # The labels and the held-back rows have like shares.
}
_TOKENS_A_STAGE = 300_000
_CHARACTERS_TO_REWRITE = 100_000
_CHARACTERS_OF_OVERHEAD = 25
_PASSES_OVER_THE_LABELS = 5
_TRAINED_ALREADY = {"probe_head": False, "fresh_pooler": False}


class Stage(NamedTuple):
    recipe: Recipe
    splits: Splits
    folder: RunFolder


@dataclass(frozen=True)
class Plan:
    candidates: list[Stage]
    """Labelled-only, and then the method that also reads the pool, if there is one."""
    endings: list[Stage]
    """For each candidate, how it goes on to learn the held-back labels if it is kept."""
    pool: list[Row]
    """The user's own part of the stages' unlabelled rows."""
    packaged: list[Row]
    """The other part."""
    to_rewrite: list[str]
    tokens_a_text: float
    language: str


def make(
    rows: user_rows.Rows, settings: Mapping[str, Any], budget: float, size: str, folder: FitFolder
) -> Plan:
    settings, spoken = _without_absent_parts(settings), rows.language()
    merged = _with_defaults(settings, rows, size, spoken == "en")
    asked = registry.resolve(merged)
    splits = user_rows.split(rows, asked.config.num_validation, asked.config.seed)
    merged["num_labels"] = len(splits.labelled)
    begun = folder.unfinished_of_version_1({key: asked.config.flat()[key] for key in settings})
    pool = user_rows.sample(rows, round(budget * user_rows.SAMPLE))
    pool = splits.unlabelled[: begun.pool] if begun else pool
    added = packaged.texts(rows) if packaged.would_help(rows, asked.for_data(splits)) else []
    if begun or folder.began_with_a_pool_of(len(pool)):
        added = []
    splits = replace(splits, unlabelled=pool + added)
    _check(asked.for_data(splits), settings, splits)
    tokens = _tokens_a_text(asked.config, rows.spread())

    def with_steps(own: dict[str, Any], passes: float) -> dict[str, Any]:
        if "num_train_iter" in settings:
            return own
        recipe = registry.resolve(own)
        batch, labels = recipe.config.batch_size, len(splits.labelled)
        affordable = _TOKENS_A_STAGE / (tokens * (batch + pool_draws(recipe, 100) / 100))
        useful = max(recipe.config.num_train_iter, passes * labels / batch)
        every_label = math.ceil(labels / batch) * (not recipe.method.reads_pool())
        return own | {
            "num_train_iter": max(2, round(budget * min(useful, affordable)), every_label)
        }

    # A method that reads no pool is its own first stage.
    first = merged
    if asked.method.reads_pool():
        alone = {**_common(settings), "algorithm": registry.LABELLED_ONLY}
        first = _with_defaults(alone, rows, size, spoken == "en") | {
            "num_labels": merged["num_labels"]
        }
    stages = [with_steps(first, _PASSES_OVER_THE_LABELS)]
    if splits.unlabelled and asked.method.reads_pool():
        stages.append(with_steps(merged, passes=1))
        if "num_train_iter" in settings:
            stages[0]["num_train_iter"] = max(1, asked.config.num_train_iter // 2)
        if asked.config.algorithm == registry.RECOMMENDED:
            stages[1] |= _TRAINED_ALREADY | {"pretrain_path": folder.stages[0].path}
            if added and "self_training" not in settings:  # Those texts are of other topics.
                stages[1]["self_training"] = False
            newer = folder.keys_newer_than_the_student().items()
            stages[1] |= {key: v for key, v in newer if key in merged and key not in settings}
            if not teachers.names(stages[1]["second_opinion"]):
                stages[1].setdefault("trained_teacher", folder.stages[0].path)

    if begun:
        stages[: len(begun.stages)] = begun.stages
    candidates = [_stage(own, splits, run) for own, run in zip(stages, folder.stages, strict=False)]
    endings = [_ending(own, c, folder) for own, c in zip(stages, candidates, strict=True)]
    to_rewrite = _to_rewrite(candidates[-1].recipe, splits, budget)
    if budget != 1 and "num_train_iter" in settings and not to_rewrite:
        raise ScrError("budget would have no effect: num_train_iter sets the work. Keep one.")
    return Plan(candidates, endings, pool, added, to_rewrite, tokens, spoken)


def pool_draws(recipe: Recipe, steps: int) -> int:
    """How many unlabelled texts that many steps read."""
    config = recipe.config
    return round(recipe.method.cost(config).pool_share * steps * config.batch_size * config.uratio)


def _stage(settings: Mapping[str, Any], splits: Splits, folder: RunFolder) -> Stage:
    place = {"save_dir": folder.path.parent, "save_name": folder.path.name}
    return Stage(registry.resolve({**settings, **place}).for_data(splits), splits, folder)


def _ending(settings: Mapping[str, Any], candidate: Stage, folder: FitFolder) -> Stage:
    config, splits = candidate.recipe.config, candidate.splits
    is_student = config.algorithm == registry.RECOMMENDED
    # Each held-back label is drawn, among at least as many that the net has seen.
    least = math.ceil((2 * len(splits.validation) + len(splits.classes)) / config.batch_size)
    steps = max(least, config.num_train_iter // (1 if is_student else 3))
    room = steps * config.batch_size - len(splits.validation) - len(splits.classes)
    labelled = _first_of_each_class(splits.labelled, room) + splits.validation
    own = {**settings, **_TRAINED_ALREADY, "pretrain_path": candidate.folder.path}
    own |= {"num_train_iter": steps, "num_labels": len(labelled), "seed": (config.seed + 1) % 2**32}
    if not config.average_last:  # No rows are left to choose a checkpoint.
        own["num_eval_iter"] = steps
    teaching = models.teaching(splits.classes, len(splits.labelled) + len(splits.validation))
    if is_student:
        own |= {"teacher_share": 0, "trained_teacher": folder.stages[0].path}
    elif not candidate.recipe.method.reads_pool() and teaching["refit_head"]:
        own["probe_head"] = config.probe_head  # Steps alone would hardly move the last layer.
    return _stage(own, replace(splits, labelled=labelled), folder.stages[-1])


def _first_of_each_class(rows: list[Row], about: int) -> list[Row]:
    """In the classes' shares, rounded up."""
    by_class = defaultdict(list)
    for row in rows:
        by_class[row.label].append(row)
    share = about / len(rows)
    return [row for own in by_class.values() for row in own[: math.ceil(share * len(own))]]


def _without_absent_parts(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A method that has no teacher honours `--second_opinion none` as it is."""
    own = registry.method_of(DEFAULTS | dict(settings)).Settings.model_fields
    absent = registry.method_class(registry.RECOMMENDED).Settings.model_fields.keys() - own.keys()
    return {key: value for key, value in settings.items() if key not in absent or value != "none"}


def _with_defaults(
    settings: Mapping[str, Any], rows: user_rows.Rows, size: str, english: bool
) -> dict[str, Any]:
    name = settings.get("algorithm", registry.RECOMMENDED)
    method = registry.method_of(DEFAULTS | dict(settings))
    merged: dict[str, Any] = DEFAULTS | {"dataset": rows.data.source}
    if name == registry.RECOMMENDED or not method.reads_pool():
        student = STUDENT | models.teaching(rows.classes(), len(rows.labelled))
        merged |= student if method.reads_pool() else LABELS_ALONE | dict(method.defaults)
        if float(settings.get("ema_m", 0)):
            merged["average_last"] = 0
    if not {"net", "pretrain_path"} & settings.keys():
        merged |= models.student(size, english, rows.classes())
    elif size != models.SIZES[0]:
        raise ScrError(f"size {size} would have no effect: you have named a net. Keep one.")
    # The default LLM and the filters know English alone.
    if not (english or method.strong_aug == "none" or any(map(settings.get, ASK_FOR_REWRITES))):
        merged["strong_aug"] = "noise"
    merged |= settings
    if name == registry.RECOMMENDED:
        named = str(merged["second_opinion"])
        merged["second_opinion"] = models.teachers(named, english, rows.classes())
    return merged


def _check(asked: Recipe, settings: Mapping[str, Any], splits: Splits) -> None:
    name = asked.config.algorithm
    if not asked.method.trains_a_net:
        raise ScrError(f"{name} trains no net, so fit cannot use it. Try it with scr-usb train.")
    asked.refuse_ignored(settings)
    of_the_pool = ("strong_aug", "uratio", *ASK_FOR_REWRITES, *asked.method.Settings.model_fields)
    wishes = [key for key in of_the_pool if settings.get(key) not in (None, "", "none")]
    wishes = [key for key in wishes if key != "sentiment_examples"]  # It may be why there are none.
    wishes += [f"algorithm {name}"] * (name != registry.RECOMMENDED)
    if wishes and asked.method.reads_pool() and not splits.unlabelled:
        raise ScrError(
            f"{wishes[0]} would have no effect: there are no unlabelled texts. Leave it out, or "
            "add some with --unlabeled."
        )
    builder.check(asked.config)
    if name == registry.RECOMMENDED and splits.unlabelled:
        teachers.check(asked.config.flat()["second_opinion"])


def _common(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without a method's own keys."""
    return {key: value for key, value in settings.items() if key in Config.flat_fields()}


def _tokens_a_text(config: Config, texts: Sequence[str]) -> float:
    if config.net == char_lstm.NAME:
        return sum(min(len(text), config.max_length) for text in texts) / len(texts)
    start = str(builder.starting_point(config))
    tokenizer = Tokenizer(hub.load(AutoTokenizer, start, model_max_length=config.max_length))
    return max(1, sum(map(len, tokenizer.encode_all(texts))) / len(texts))


def _to_rewrite(recipe: Recipe, splits: Splits, budget: float) -> list[str]:
    """The labelled texts first, and as many others as the budget allows."""
    texts = views.texts_to_rewrite(recipe.method, recipe.config, splits)
    if recipe.config.strong_aug not in STRATEGIES:
        return texts
    labelled = {row.text for row in splits.labelled}
    texts = sorted((t for t in texts if len(t) <= MAX_CHARACTERS), key=lambda t: t not in labelled)
    costs = accumulate(len(text) + _CHARACTERS_OF_OVERHEAD for text in texts)
    room = budget * _CHARACTERS_TO_REWRITE
    return [text for text, cost in zip(texts, costs, strict=True) if cost <= room]
