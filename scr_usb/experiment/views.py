"""The weak and strong views of one run."""

from collections.abc import Mapping, Sequence
from typing import Any

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.views import STORED, WORD_VIEWS, RewriteView, View, strong_views
from scr_usb.compute import memory
from scr_usb.config import Config
from scr_usb.data import rewrites_file
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError, unknown
from scr_usb.output import progress
from scr_usb.usb import registry

Rewrites = Mapping[str, Sequence[str]]


def asks_for_rewrites(settings: Mapping[str, Any]) -> bool:
    return any(settings.get(key) for key in ("llm", "llm_server", "prompt", "rewrites"))


def strong_view_name(config: Config, splits: Splits) -> str:
    """The configured view, else the algorithm's own, else back-translation as in USB."""
    if config.weak_aug not in WORD_VIEWS:
        raise ScrError(unknown("weak_aug", config.weak_aug, WORD_VIEWS))
    has_stored = config.rewrites or any(splits.stored_rewrites.values())
    own = getattr(registry.algorithm_class(config.algorithm), "strong_aug", None)
    if own == "none" and asks_for_rewrites(config.model_dump(exclude_unset=True)):
        own = "ce"
    name = config.strong_aug or own or (STORED if has_stored else "back_translation")
    if name not in strong_views():
        raise ScrError(unknown("strong_aug", name, strong_views()))
    if not registry.takes_strong_view(config.algorithm):
        return "none"
    if name == STORED and not has_stored:
        raise ScrError(f"{config.dataset} has no stored rewrites. Name a file with --rewrites.")
    if config.rewrites and name in WORD_VIEWS:
        raise ScrError(f"strong_aug '{name}' would leave the rewrites file unused. Drop either.")
    # A file says nothing of the strategy that wrote it, so no result may claim one.
    return STORED if config.rewrites else name


def texts_to_rewrite(config: Config, splits: Splits) -> list[str]:
    inputs = registry.inputs(config.algorithm)
    if any("ulb" in key for key in inputs) and not splits.unlabelled:
        raise ScrError(
            f"{config.algorithm} needs unlabelled rows, and none are left. Lower num_labels."
        )
    if config.strong_aug in WORD_VIEWS:
        return []
    rows = splits.unlabelled + (splits.labelled if "x_lb_s" in inputs else [])
    return list(dict.fromkeys(row.text for row in rows))


def rewrites_of(texts: Sequence[str], config: Config, splits: Splits) -> Rewrites:
    """From the file, the corpus or the cache; a model writes what the cache lacks."""
    if not texts:
        return {}
    if config.rewrites:
        return rewrites_file.read(config.rewrites, texts)
    if config.strong_aug == STORED:
        return {text: splits.stored_rewrites[text] for text in texts}
    with Rewriter(str(config.strong_aug), config) as rewriter:
        rewrites = {verdicts.text: verdicts.kept for verdicts in rewriter.rewrite(texts)}
    if not any(rewrites.values()):
        raise ScrError(
            f"The filters rejected every rewrite. `scr-usb augment {config.dataset} "
            f"--strategy {config.strong_aug} --preview 5` shows why; try another model or prompt."
        )
    memory.return_freed_memory()
    return rewrites


def prepare(config: Config, rewrites: Rewrites) -> tuple[View, View]:
    """The weak view and the strong one."""
    if lacking := sum(not found for found in rewrites.values()):
        progress.say(f"{lacking} of {len(rewrites)} texts have no rewrite and get word noise.")
    strong = WORD_VIEWS.get(str(config.strong_aug), RewriteView(rewrites))
    return WORD_VIEWS[config.weak_aug], strong
