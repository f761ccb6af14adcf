"""Examples on the disk, with under 100 bytes of each in memory, and their batches."""

import json
from array import array
from collections import Counter
from collections.abc import Iterable
from typing import IO

import numpy as np
import xxhash

from scr_usb.data.duplicates import text_key
from scr_usb.dialog.examples import OBJECTIVES, Example, Pair
from scr_usb.dialog.settings import PretrainSettings
from scr_usb.errors import ScrError

_BATCHES_SORTED_TOGETHER = 50


class Store:
    def __init__(self, pairs: Iterable[Pair], settings: PretrainSettings, file: IO[bytes]) -> None:
        self._file, self.settings = file, settings
        self.characters: Counter[str] = Counter()
        """Of both sides whatever the objective, so that all objectives share a vocabulary."""
        starts, lengths, keys = array("Q"), array("I"), array("Q")
        checksum, longest = xxhash.xxh3_64(), settings.max_length
        by_text = settings.objective == "emoticon"
        for pair in pairs:
            self.characters.update(pair.message[:longest] + pair.reply[:longest])
            for source, target in OBJECTIVES[settings.objective](pair):
                # One character more than fits shows that the text was cut, and has no end.
                source, target = source and source[:longest], target[: longest + 1]
                line = f"{json.dumps([source, target], ensure_ascii=False)}\n".encode()
                starts.append(file.tell())
                lengths.append(len(source or "") + len(target) * (not by_text))
                owner = str(source) if by_text else pair.message
                keys.append(xxhash.xxh3_64_intdigest(text_key(owner).encode()))
                file.write(line)
                checksum.update(line)
        self._starts, self._lengths = np.asarray(starts), np.asarray(lengths)
        self.fingerprint = f"{len(starts)} with hash {checksum.hexdigest()}"
        self.train, self.validation = self._split(np.asarray(keys), distinct=by_text)

    def _split(self, keys: np.ndarray, distinct: bool) -> tuple[np.ndarray, np.ndarray]:
        """By message, since a message has many replies."""
        rows = np.unique(keys, return_index=True)[1] if distinct else keys.argsort(kind="stable")
        if not len(rows) or keys[rows[0]] == keys[rows[-1]]:
            kind = "texts with an emoticon" if distinct else "messages with a reply"
            raise ScrError(f"The pairs hold fewer than two different {kind}. Give more pairs.")
        if most := self.settings.max_replies:
            rows = rows[np.arange(len(rows)) - keys[rows].searchsorted(keys[rows]) < most]
        wanted = max(1, min(self.settings.num_validation, len(rows) // 10))
        ordered = keys[rows]
        end = min(
            ordered.searchsorted(ordered[wanted - 1], "right"), ordered.searchsorted(ordered[-1])
        )
        train = np.random.default_rng(0).permutation(rows[end:])[: self.settings.max_examples]
        return train, rows[:end]

    def read(self, rows: Iterable[int]) -> list[Example]:
        found = []
        for row in rows:
            self._file.seek(int(self._starts[row]))
            found.append(Example(*json.loads(self._file.readline())))
        return found

    def batches(self, rows: np.ndarray, epoch: int) -> list[np.ndarray]:
        """Of like length, in a random order that follows from the seed and the epoch."""
        size = self.settings.batch_size
        rng = np.random.default_rng([self.settings.seed, epoch])
        rows = rng.permutation(rows)
        pool = size * _BATCHES_SORTED_TOGETHER
        for start in range(0, len(rows), pool):
            part = rows[start : start + pool]
            part[:] = part[self._lengths[part].argsort(kind="stable")]
        return [rows[start : start + size] for start in rng.permutation(range(0, len(rows), size))]
