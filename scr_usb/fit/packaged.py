"""Packaged texts, which stand in for the unlabelled ones that a user lacks.

Teachers can pass on much of what they know through texts on other subjects.
"""

from scr_usb.data import corpora
from scr_usb.data.corpora import Row
from scr_usb.data.duplicates import users_text_key
from scr_usb.data.splits import NO_LABEL
from scr_usb.fit.rows import Rows, rank
from scr_usb.methods import registry
from scr_usb.teachers import sentiments
from scr_usb.training.recipe import Recipe

_MOST_LABELLED, _MOST_UNLABELLED = 300, 100
"""The most beside which they were seen to help."""


def would_help(rows: Rows, recipe: Recipe) -> bool:
    """An LLM gets none, since the user may be paying for each."""
    config, cost = recipe.config, recipe.method.cost(recipe.config)
    return (
        config.algorithm == registry.RECOMMENDED
        and config.flat()["sentiment_examples"]
        and bool(cost.frozen_models)
        and not cost.asks_llm
        and config.strong_aug == "none"
        and len(rows.classes()) in sentiments.BY_COUNT
        and len(rows.labelled) <= _MOST_LABELLED
        and len(rows.unlabelled) <= _MOST_UNLABELLED
    )


def texts(rows: Rows) -> list[Row]:
    """Enough to fill the pool to the sample's size. None is a copy of the user's or a test text."""
    sample = sorted((row.text for row in corpora.load("sample", corpora.SAMPLE)), key=rank)
    own = {users_text_key(row.text) for row in (*rows.labelled, *rows.unlabelled, *rows.data.test)}
    others = [Row(text, NO_LABEL) for text in sample if users_text_key(text) not in own]
    # Whoever fits a part of the sample will score the model on the rest.
    is_the_sample = len(sample) - len(others) > len(own) / 2
    return [] if is_the_sample else others[: len(sample) - len(rows.unlabelled)]
