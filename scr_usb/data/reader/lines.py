"""A text file's lines, read from the disk afresh each time that they are gone through."""

import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import islice
from typing import Any

import chardet

from scr_usb.data.reader.source import Source
from scr_usb.errors import ScrError, first_line

_WITHOUT_ASKING = ["utf-8", "utf-16", "cp1252"]
_BINARY = re.compile(r"\x00|[\x01-\x08]{2}")
_UNDECODED = re.compile("[\udc80-\udcff]")
# Any bytes decode as Windows-1252. UTF-8 then shows as "Ã©" or "â€™", another script as a run of
# symbols, and Polish as "by³a".
_GARBLED = re.compile(r"[ÂÃ][\xa0-\xbf]|â[€‚]|[^\x00-\x7f\xa0…•–—¡¿£€°“”‘’«»]{4}|[a-z][³¹¿][a-z]")


class Lines:
    def __init__(self, source: Source, compressed: bool) -> None:
        self._source = source
        self._open: Any = partial(gzip.open if compressed else open, source.path, "rb")
        self._encoding = source.options.encoding or self._detected()
        self._is_guess = self._encoding == "Windows-1252" and not source.options.encoding
        if self._encoding != "utf-8":
            source.findings["encoding"] = self._encoding

    def __iter__(self) -> Iterator[str]:
        return self.pieces(-1)

    def pieces(self, longest: int) -> Iterator[str]:
        """Lines end at CR and LF alone, not at U+0085 or U+2028, which texts may hold."""
        for number, line in enumerate(self._read(self._encoding, longest), 1):
            garbled = self._is_guess and _GARBLED.search(line)
            is_odd = not line.rstrip("\r\n").isprintable()  # Far quicker than the patterns.
            if garbled or (is_odd and (_BINARY.search(line) or _UNDECODED.search(line))):
                raise self._unreadable(self._first_not_in_utf_8() if garbled else number)
            yield line.lstrip("\ufeff")

    def _first_not_in_utf_8(self) -> int:
        lines = enumerate(self._read("utf-8", -1), 1)
        return next((number for number, line in lines if _UNDECODED.search(line)), 1)

    def _unreadable(self, number: int) -> ScrError:
        options = self._source.options
        return self._source.error(
            f"line {number} is binary, or is not in {options.encoding or 'UTF-8'}. Save the whole "
            f"file as UTF-8 or, if it is all in another encoding, name that with "
            f"{options.flag('encoding')}, such as cp1252, cp1250, cp1251, cp932 or gbk."
        )

    def _read(self, encoding: str, longest: int) -> Iterator[str]:
        try:
            with self._open() as raw, TextIOWrapper(raw, encoding, "surrogateescape", "") as file:
                yield from iter(partial(file.readline, longest), "")
        except (LookupError, UnicodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self._source.error(
                f"it cannot be read ({first_line(error)}). Save it again, as UTF-8, or check "
                f"{self._source.options.flag('encoding')}."
            ) from error

    def _detected(self) -> str:
        """From the first lines that say anything of the encoding."""
        telling = islice((line for line in self._read("latin-1", 2**20) if not line.isascii()), 50)
        found = chardet.detect(
            "".join(telling).encode("latin-1"), include_encodings=_WITHOUT_ASKING
        )
        return found["encoding"] or "utf-8"
