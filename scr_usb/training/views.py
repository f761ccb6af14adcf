"""The weak and strong views of one run."""

from collections.abc import Sequence

from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.lookup import Rewrites, known_rewrites
from scr_usb.augment.views import STORED, WORD_VIEWS, RewriteView, View, strong_views
from scr_usb.compute import memory
from scr_usb.config import Config
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError, unknown
from scr_usb.output import progress
from scr_usb.training.method import Method


def takes_strong_view(method: type[Method]) -> bool:
    return any(key.startswith(("x_ulb_s", "x_lb_s")) for key in method.inputs())


def strong_view_name(method: type[Method], config: Config, splits: Splits) -> str:
    """The configured view, else the method's own, else back-translation as in USB."""
    if config.weak_aug not in WORD_VIEWS:
        raise ScrError(unknown("weak_aug", config.weak_aug, WORD_VIEWS))
    has_stored = config.rewrites or any(splits.stored_rewrites.values())
    usual = STORED if has_stored else "back_translation"
    name = config.strong_aug or method.default_strong_view(config) or usual
    if name not in strong_views():
        raise ScrError(unknown("strong_aug", name, strong_views()))
    if not takes_strong_view(method):
        return "none"
    if name == STORED and not has_stored:
        raise ScrError(f"{config.dataset} has no stored rewrites. Name a file with --rewrites.")
    # A file says nothing of the strategy that wrote it, so no result may claim one.
    return STORED if config.rewrites and name not in WORD_VIEWS else name


def texts_to_rewrite(method: type[Method], config: Config, splits: Splits) -> list[str]:
    if method.reads_pool() and not splits.unlabelled:
        raise ScrError(
            f"{config.algorithm} needs unlabelled rows, and none are left. Lower num_labels."
        )
    if config.strong_aug in WORD_VIEWS:
        return []
    rows = splits.unlabelled + (splits.labelled if "x_lb_s" in method.inputs() else [])
    return list(dict.fromkeys(row.text for row in rows))


def rewrites_of(texts: Sequence[str], config: Config, splits: Splits) -> Rewrites:
    """As `known_rewrites`, after a model has written what the cache lacks."""
    if not texts or config.strong_aug == STORED:
        return known_rewrites(texts, config, splits)
    with Rewriter(str(config.strong_aug), config.rewriting, config.gpu) as rewriter:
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
