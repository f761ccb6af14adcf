"""A teacher: texts and some labels in, votes and features out."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from scr_usb.compute.device import Device
from scr_usb.config.rewriting import RewriteSettings

HYPOTHESIS = "This is good."
MOST_CLASSES_OF_A_QUESTION = 12
"""With more, a text's topic says more than a model's answer to one question about it."""


@dataclass(frozen=True)
class TeacherOptions:
    name: str
    """As `second_opinion` has it."""
    classes: Sequence[str]
    hypothesis: str = HYPOTHESIS
    gpu: int | None = None
    llm: RewriteSettings = field(default_factory=RewriteSettings)
    sentiment_examples: bool = False
    name_examples: bool = False

    @property
    def device(self) -> Device:
        return Device.choose(self.gpu)

    @property
    def int8(self) -> bool:
        return self.llm.llm_int8


class Opinion(NamedTuple):
    """What a teacher makes of some texts."""

    votes: Tensor
    """[texts, classes]: logits, as if the classes were equally common."""
    features: Tensor | None = None
    """[texts, any width]: what the student learns to predict besides the label, if anything."""


class Teacher(ABC):
    """A frozen model that helps to label the unlabelled texts.

    `fit` is called before `label`, and again for each fold of the labels that weighs the teacher.
    """

    def __init__(self, options: TeacherOptions) -> None:
        self.options = options

    @abstractmethod
    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        """Learn the classes, which `targets` number as `self.options.classes` has them."""

    @abstractmethod
    def label(self, texts: Sequence[str]) -> Opinion:
        """Called with a part of the texts at a time."""


def some_of_each_class(targets: Sequence[int], most: int) -> list[int]:
    """All rows if they are few enough, and else the first of each class, in equal numbers."""
    each = len(targets) if len(targets) <= most else -(-most // len(set(targets)))
    taken: Counter[int] = Counter()
    rows = []
    for row, target in enumerate(targets):
        taken[target] += 1
        if taken[target] <= each:
            rows.append(row)
    return rows


def are_sentiments(classes: Sequence[str]) -> bool:
    return any(re.fullmatch(r"pos(itiv\w*)?|neg(ativ\w*)?", name.casefold()) for name in classes)


def topics(classes: Sequence[str]) -> list[str]:
    """The classes in words. None for sentiments, or for numbers, which do not say what they are."""
    names = [name.casefold().replace("_", " ") for name in classes]
    return names if any(map(str.isalpha, "".join(names))) and not are_sentiments(classes) else []
