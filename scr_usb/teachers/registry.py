"""What `second_opinion` can name: a registered teacher, or else an entailment model."""

from transformers import AutoConfig

from scr_usb.config.registry import Registry
from scr_usb.nets import hub
from scr_usb.teachers.base import Teacher, TeacherOptions
from scr_usb.teachers.entailment import EntailmentProbe

TEACHERS = Registry[type[Teacher]]("teacher", {})


def check(name: str) -> None:
    """A wrong name fails before any training."""
    if name not in TEACHERS:
        hub.load(AutoConfig, name)


def models_of(name: str) -> tuple[str, ...]:
    """Those whose size we can look up."""
    return () if name in TEACHERS else (name,)


def build(options: TeacherOptions) -> Teacher:
    return TEACHERS.get(options.name, EntailmentProbe)(options)
