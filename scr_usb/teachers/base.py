"""A teacher: texts and some labels in, votes and features out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from scr_usb.compute.device import Device


@dataclass(frozen=True)
class TeacherOptions:
    name: str
    """What `second_opinion` says."""
    classes: Sequence[str]
    hypothesis: str
    device: Device
    int8: bool


class Opinion(NamedTuple):
    """What a teacher makes of some texts."""

    votes: Tensor
    """[texts, classes]: logits, as if the classes were equally common."""
    features: Tensor | None = None
    """[texts, any width]: what the student learns to predict besides the label, if anything."""


class Teacher(ABC):
    """A frozen model that helps to label the unlabelled texts. `fit` is called before `label`."""

    def __init__(self, options: TeacherOptions) -> None:
        self.options = options

    @abstractmethod
    def fit(self, texts: Sequence[str], targets: Sequence[int]) -> None:
        """Learn the classes, which `targets` number as `self.options.classes` has them."""

    @abstractmethod
    def label(self, texts: Sequence[str]) -> Opinion:
        """Called with a part of the texts at a time."""
