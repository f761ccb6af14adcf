"""A text file's lines, read from the disk afresh each time that they are gone through."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from charset_normalizer import from_bytes

from scr_usb.errors import ScrError

_BLOCK = 2**20
_BINARY = re.compile(r"\x00|[\x01-\x08]{2}")


class Lines:
    def __init__(self, path: Path) -> None:
        self.path = path
        found = from_bytes(self._sample(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if found is None:
            raise self._not_text()
        self._encoding = found.encoding

    def __iter__(self) -> Iterator[str]:
        return self.pieces(-1)

    def pieces(self, longest: int) -> Iterator[str]:
        """Lines end at CR and LF alone, not at U+0085 or U+2028, which texts may hold."""
        try:
            with self.path.open(encoding=self._encoding) as file:
                for line in iter(partial(file.readline, longest), ""):
                    if _BINARY.search(line):
                        raise self._not_text()
                    yield line.lstrip("\ufeff")
        except UnicodeError:
            raise self._not_text() from None

    def _sample(self) -> bytes:
        """The first block that says anything of the encoding, without half a character."""
        with self.path.open("rb") as file:
            blocks = iter(partial(file.read, _BLOCK), b"")
            block = bytearray(next((block for block in blocks if not block.isascii()), b""))
            while block[-1:] > b"\x7f" and (more := file.read(2)):
                block += more
        return bytes(block)

    def _not_text(self) -> ScrError:
        return ScrError(
            f"{self.path}: the file is binary, holds NUL bytes, or is not in UTF-8, UTF-16 or "
            "Windows-1252. Save it as UTF-8 text or CSV, JSON, xlsx or Parquet."
        )
