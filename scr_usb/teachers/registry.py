"""What `second_opinion` can name: registered teachers, or else models to probe."""

from pathlib import Path

import transformers

from scr_usb.config.registry import Registry
from scr_usb.nets import hub
from scr_usb.teachers.base import Teacher, TeacherOptions
from scr_usb.teachers.chat import Chat
from scr_usb.teachers.probes import Probe

NONE, LLM = "none", "llm"
TEACHERS = Registry[type[Teacher]]("teacher", {LLM: Chat})


def names(second_opinion: str) -> list[str]:
    listed = [second_opinion] if Path(second_opinion).exists() else second_opinion.split(",")
    return [name for name in dict.fromkeys(map(str.strip, listed)) if name not in ("", NONE)]


def models_of(second_opinion: str) -> tuple[str, ...]:
    """Those whose size we can look up."""
    return tuple(name for name in names(second_opinion) if name not in TEACHERS)


def check(second_opinion: str) -> None:
    """A wrong name fails before any training."""
    for name in models_of(second_opinion):
        hub.load(transformers.AutoConfig, name)


def build(options: TeacherOptions) -> Teacher:
    return TEACHERS.get(options.name, Probe)(options)
