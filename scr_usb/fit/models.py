"""The pretrained models that suit a user's language and classes."""

from collections.abc import Sequence
from typing import Any

from scr_usb.errors import ScrError, unknown

SIZES = ("base", "small")
AUTO = "auto"
_EMBEDDINGS = {
    ("base", True): "sentence-transformers/all-mpnet-base-v2",
    ("base", False): "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    ("small", True): "sentence-transformers/all-MiniLM-L6-v2",
    ("small", False): "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_ANSWER_QUESTIONS = {
    True: ["facebook/bart-large-mnli", "google/flan-t5-large"],
    False: ["intfloat/multilingual-e5-large-instruct"],
}
_OF_A_BASE_NET = {"frozen_share": 0.34}
"""On hidden labels, a frozen third scored as well, in a quarter less time."""
_OF_A_SMALL_NET = {"lr": 2e-4, "num_train_iter": 250}


def check_size(size: str) -> None:
    if size not in SIZES:
        raise ScrError(unknown("size", size, SIZES))


def student(size: str, english: bool, classes: Sequence[str]) -> dict[str, Any]:
    """The net, with the settings that go with it."""
    from scr_usb.teachers.base import MOST_CLASSES_OF_A_QUESTION

    if size == "small":
        return {"net": _EMBEDDINGS[size, english], "probe_head": True, **_OF_A_SMALL_NET}
    if len(classes) > MOST_CLASSES_OF_A_QUESTION:
        return {"net": _EMBEDDINGS[size, english], "probe_head": True, **_OF_A_BASE_NET}
    if english:
        return {"net": "FacebookAI/roberta-base", **_OF_A_BASE_NET}
    return {"net": "intfloat/multilingual-e5-base", "probe_head": True, **_OF_A_BASE_NET}


def teaching(classes: Sequence[str], labels: int) -> dict[str, bool]:
    """SCR+'s keys for topics, whose texts lie in clusters. Sentiments gain nothing from them."""
    from scr_usb.teachers.base import MOST_CLASSES_OF_A_QUESTION, topics
    from scr_usb.teachers.panel import MOST_LABELS

    named, many = bool(topics(classes)), len(classes) > MOST_CLASSES_OF_A_QUESTION
    few = labels <= MOST_LABELS  # Beyond that, a probe has no room for guesses.
    return {
        "name_examples": named,
        "self_training": few and (named or many),
        "refit_head": few and many,
    }


def teachers(second_opinion: str, english: bool, classes: Sequence[str]) -> str:
    """With `auto` spelt out."""
    from scr_usb.teachers.base import MOST_CLASSES_OF_A_QUESTION, are_sentiments

    usual = _ANSWER_QUESTIONS[english] * (len(classes) <= MOST_CLASSES_OF_A_QUESTION)
    # Embeddings bring the topic, which English sentiments did better without.
    if not (usual and are_sentiments(classes)):
        usual.append(_EMBEDDINGS["base", english])
    spelt_out = ",".join(usual)
    return ",".join(spelt_out if n.strip() == AUTO else n for n in second_opinion.split(","))
