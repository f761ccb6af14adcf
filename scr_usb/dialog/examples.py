"""What each objective makes of a pair: an input and a target."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scr_usb.data import emoticons
from scr_usb.data.reader import ReadOptions, open_columns
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.errors import ScrError


class Pair(NamedTuple):
    message: str
    reply: str
    reply_emoji: str
    """Some corpora have moved it out of the reply, into a column of this name."""


class Example(NamedTuple):
    source: str | None
    target: str


def _emoticon(pair: Pair) -> list[Example]:
    texts = (pair.message, f"{pair.reply} {pair.reply_emoji}")
    found = ((emoticons.remove(text), mood) for text in texts if (mood := emoticons.mood(text)))
    return [Example(text, mood) for text, mood in found if text]


# The first three predict the very same characters, and differ only in what they are shown first.
OBJECTIVES: dict[str, Callable[[Pair], list[Example]]] = {
    "dialog": lambda pair: [Example(pair.message, pair.reply)],
    "language": lambda pair: [Example(None, pair.reply)],
    "autoencoder": lambda pair: [Example(pair.reply, pair.reply)],
    "emoticon": _emoticon,
}


def read_pairs(settings: PretrainSettings) -> Iterator[Pair]:
    chosen = {"--message_column": settings.message_column, "--reply_column": settings.reply_column}
    options = ReadOptions(sheet=settings.sheet, encoding=settings.encoding)
    for path in files_of(settings):
        for message, reply, emoji in open_columns(path, options, chosen, optional=["reply_emoji"]):
            moved = settings.emoji_first and emoji
            yield Pair(message, f"{emoji} {reply}", "") if moved else Pair(message, reply, emoji)


def files_of(settings: PretrainSettings) -> list[Path]:
    found = []
    for given in map(Path, settings.pairs):
        path = given if given.exists() else settings.data_dir / given
        if not path.exists():
            raise ScrError(
                f"{given}: no such file or folder, here or in {settings.data_dir}. Name a file "
                "of messages and replies with --pairs; docs/how-to/dialog.md names some."
            )
        inside = (p for p in path.glob("[!.]*") if p.is_file() and p.suffix.lower() != ".md")
        found += sorted(inside) if path.is_dir() else [path]
    return found
