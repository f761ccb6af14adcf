"""Rewrites files: JSON Lines of {"text": ..., "rewrites": [...]}."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from scr_usb.errors import ScrError, refuse_newer
from scr_usb.storage import ownership

FORMAT_VERSION = 1


class _Line(BaseModel):
    text: str
    rewrites: list[str]
    format_version: int = FORMAT_VERSION


def read(path: Path, texts: Sequence[str]) -> dict[str, list[str]]:
    """The rewrites of each of `texts`, which match whatever their spacing and Unicode form."""
    wanted: dict[str, dict[str, None]] = {_squeeze(text): {} for text in texts}
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    entry = _parse(line, f"{path}, line {number}")
                    if (known := wanted.get(_squeeze(entry.text))) is not None:
                        known.update(dict.fromkeys(filter(str.strip, entry.rewrites)))
    except UnicodeDecodeError as error:
        raise ScrError(f"{path}: the rewrites file is not UTF-8. Save it as UTF-8.") from error
    except FileNotFoundError as error:
        raise ScrError(f"{path}: no such file. `scr-usb augment --out` writes one.") from error
    if not any(wanted.values()):
        raise ScrError(
            f"{path}: it has no rewrite for any of the {len(wanted)} training texts. "
            "Name the rewrites file of this corpus."
        )
    return {text: list(wanted[_squeeze(text)]) for text in texts}


def write(path: Path, entries: Iterable[tuple[str, list[str]]]) -> None:
    with ownership.output_file(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for text, rewrites in entries:
            line = _Line(text=text, rewrites=rewrites).model_dump()
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def _parse(line: str, place: str) -> _Line:
    try:
        entry = _Line.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        field = f" ({problem['loc'][0]})" if problem["loc"] else ""
        raise ScrError(
            f"{place}: {problem['msg']}{field}. "
            'Write each line as {"text": "...", "rewrites": ["..."]}.'
        ) from error
    refuse_newer(entry.format_version, FORMAT_VERSION, place)
    return entry


def _squeeze(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
