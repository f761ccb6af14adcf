"""A method with its config, and which of the config's keys have any effect on it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scr_usb.augment.llm.strategies import STRATEGIES, unused_rewrite_keys
from scr_usb.augment.views import STORED, WORD_VIEWS
from scr_usb.config import CharLstmSettings, Config
from scr_usb.config.rewriting import RewriteSettings
from scr_usb.data import splits as data
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError
from scr_usb.nets import char_lstm
from scr_usb.training import views
from scr_usb.training.method import Method

_DECIDE_WHAT_IS_USED = {
    *("algorithm", "dataset", "net", "pretrain_path", "optim", "average_last", "preset"),
    *("protocol", "head"),
    *("strong_aug", "rewrites", "llm_server"),
}


@dataclass(frozen=True)
class Recipe:
    method: type[Method]
    config: Config
    unused: Mapping[str, str] = field(default_factory=dict)
    """The keys without effect, each with the reason. `for_data` fills this in."""
    ignored: Collection[str] = ()
    """Those of them that are not at their default."""

    def load_splits(self) -> Splits:
        return data.load(self.config, self.method.uses_every_label)

    def for_data(self, splits: Splits) -> Recipe:
        """With the defaults that depend on the data."""
        given = self.config
        each = given.num_labels // (len(splits.classes) if given.balanced else 1)
        name = f"{given.algorithm}_{given.dataset}_{each}_{given.protocol}_seed{given.seed}"
        config = given.model_copy(
            update={
                "num_classes": len(splits.classes),
                "strong_aug": views.strong_view_name(self.method, given, splits),
                "save_name": given.save_name or name,
            }
        )
        unused = _unused_keys(self.method, config) | self.method.unused_keys(config)
        values, own = given.flat(), self.method.Settings.model_fields
        needed = ["preset", "protocol", *(key for key, field in own.items() if field.is_required())]
        defaults = self.method.configure({key: values[key] for key in needed}).flat()
        ignored = {key for key in unused if values[key] not in (defaults[key], "none")}
        return Recipe(self.method, config, unused, ignored)

    def settings(self) -> dict[str, Any]:
        """Flat, and without the unused keys."""
        return {key: value for key, value in self.config.flat().items() if key not in self.unused}

    def is_reshaped_by(self, overrides: Iterable[str]) -> bool:
        """Whether these keys may rightly leave others, written for another method, unused."""
        return bool({*_DECIDE_WHAT_IS_USED, *self.method.Settings.model_fields} & {*overrides})

    def refuse_ignored(self, keys: Iterable[str]) -> None:
        if ignored := [key for key in keys if key in self.ignored]:
            raise ScrError("\n".join(map(self.why_ignored, ignored)))

    def why_ignored(self, key: str) -> str:
        return f"{key} would have no effect: {self.unused[key]}. Leave it out, or change that."


def _unused_keys(method: type[Method], config: Config) -> dict[str, str]:
    view, name = str(config.strong_aug), config.algorithm
    of_rewriting = set(RewriteSettings.model_fields)
    is_lstm = config.net == char_lstm.NAME
    rules: list[tuple[object, Iterable[str], str]] = [
        (view == STORED, of_rewriting, "strong_aug is stored, so the rewrites exist already"),
        (
            view in WORD_VIEWS,
            {*of_rewriting, "rewrites"},
            f"strong_aug is {view}, and not ce or ee",
        ),
        (
            not views.takes_strong_view(method),
            {*of_rewriting, "rewrites", "strong_aug"},
            f"the algorithm {name} reads no strong view",
        ),
        (
            not method.reads_pool(),
            ("weak_aug", "uratio", "ulb_loss_ratio", "align_prior"),
            f"the algorithm {name} reads no unlabelled text",
        ),
        (
            not method.labels_weak_view,
            ("pseudo_labels", "ulb_delay"),
            f"the algorithm {name} takes no pseudo-labels from an average",
        ),
        (config.pseudo_labels != "average", ("ulb_delay",), "pseudo_labels is not average"),
        (not config.use_wandb, ("wandb_project", "wandb_group"), "use_wandb is off"),
        (not config.ema_m, ("ema_interval",), "ema_m is 0"),
        (is_lstm, ("head", "fresh_pooler", "frozen_share"), f"{char_lstm.NAME} is one layer"),
        (config.head == "mean", ("fresh_pooler",), "the mean head has no pooler"),
        (not is_lstm, {*CharLstmSettings.model_fields, "pooling"}, f"net is not {char_lstm.NAME}"),
        (config.optim != "SGD", ("momentum",), "optim is not SGD"),
        (config.average_last, ("patience",), "with average_last, a run goes on to its last step"),
    ]
    unused = unused_rewrite_keys(view, config.rewriting) if view in STRATEGIES else {}
    unused |= {key: reason for holds, keys, reason in rules if holds for key in keys}
    if method.cost(config).frozen_models:
        unused.pop("llm_int8", None)
    if method.cost(config).asks_llm:
        asked_with = (
            "llm",
            "llm_server",
            "llm_backend",
            "llm_concurrency",
            "llm_timeout",
            "llm_int8",
        )
        unused = {key: reason for key, reason in unused.items() if key not in asked_with}
    return unused
