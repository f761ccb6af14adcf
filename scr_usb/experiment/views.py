"""The weak and strong views of one run."""

from collections.abc import Mapping, Sequence

from scr_usb import progress
from scr_usb.augment import rewrites_file
from scr_usb.augment.llm.engine import Rewriter
from scr_usb.augment.llm.strategies import STRATEGIES
from scr_usb.augment.views import STORED, WORD_VIEWS, RewriteView, View, strong_views
from scr_usb.config import Config
from scr_usb.data.splits import Splits
from scr_usb.errors import ScrError, unknown
from scr_usb.usb import registry

Rewrites = Mapping[str, Sequence[str]]


def strong_view_name(config: Config, splits: Splits) -> str:
    """The configured view, else the algorithm's own, else back-translation as in USB."""
    if config.weak_aug not in WORD_VIEWS:
        raise ScrError(unknown("weak_aug", config.weak_aug, WORD_VIEWS))
    has_stored = config.rewrites or any(splits.stored_rewrites.values())
    own = getattr(registry.algorithm_class(config.algorithm), "strong_aug", None)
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


def prepare(config: Config, splits: Splits) -> tuple[View, View, Rewrites]:
    inputs = registry.inputs(config.algorithm)
    if "x_ulb_w" in inputs and not splits.unlabelled:
        raise ScrError(
            f"{config.algorithm} needs unlabelled rows, and none are left. Lower num_labels."
        )
    weak, name = WORD_VIEWS[config.weak_aug], str(config.strong_aug)
    if name in WORD_VIEWS:
        return weak, WORD_VIEWS[name], {}
    rows = splits.unlabelled + (splits.labelled if "x_lb_s" in inputs else [])
    texts = list(dict.fromkeys(row.text for row in rows))
    rewrites: Rewrites
    if name in STRATEGIES:
        with Rewriter(name, config) as rewriter:
            rewrites = {verdicts.text: verdicts.kept for verdicts in rewriter.rewrite(texts)}
        if not any(rewrites.values()):
            raise ScrError(
                f"The filters rejected every rewrite. `scr-usb augment {config.dataset} "
                f"--strategy {name} --preview 5` shows why; try another model or prompt."
            )
    elif config.rewrites:
        rewrites = rewrites_file.read(config.rewrites, texts)
    else:
        rewrites = {text: splits.stored_rewrites[text] for text in texts}
    if lacking := sum(not found for found in rewrites.values()):
        progress.say(f"{lacking} of {len(texts)} texts have no rewrite and get word noise instead.")
    return weak, RewriteView(rewrites), rewrites
