"""Every reply that a model has given, in SQLite.

Replies are stored raw and filtered on reading, so better filters need no new generation.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from scr_usb.augment.llm.backends.base import Reply
from scr_usb.errors import ScrError, refuse_newer
from scr_usb.storage import files

FORMAT_VERSION = 1
_TABLE = """
CREATE TABLE IF NOT EXISTS replies (
    recipe BLOB, text BLOB, sample INTEGER, reply TEXT NOT NULL, finished INTEGER NOT NULL,
    PRIMARY KEY (recipe, text, sample)
) WITHOUT ROWID
"""


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


class ReplyCache:
    """The replies for one recipe: a model, a prompt and sampling settings."""

    def __init__(self, recipe: Mapping[str, object]) -> None:
        self.path = files.cache_dir() / "rewrites.sqlite"
        self.recipe = digest(json.dumps(recipe, sort_keys=True))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer(version, FORMAT_VERSION, self.path)
            if version == 0:
                database.execute(_TABLE)
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def read(self, texts: Iterable[str]) -> dict[str, list[Reply]]:
        query = "SELECT reply, finished FROM replies WHERE recipe = ? AND text = ? ORDER BY sample"
        with self._transaction() as database:
            return {
                text: [
                    Reply(reply, bool(finished))
                    for reply, finished in database.execute(query, (self.recipe, digest(text)))
                ]
                for text in texts
            }

    def add(self, samples: Iterable[tuple[str, int, Reply]]) -> None:
        """Store (text, sample number, reply). Of two writers of one sample, the first wins."""
        rows = [(self.recipe, digest(text), n, r.text, r.finished) for text, n, r in samples]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # The default rollback journal, unlike WAL, also works in a cluster's network home folder.
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                yield database
        except sqlite3.OperationalError as error:
            raise ScrError(
                f"{self.path}: {error}. Stored rewrites are kept. Free some space or set "
                "SCR_USB_CACHE to a writable folder, then run the command again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ScrError(
                f"{self.path}: the cache is damaged ({error}). Move it away to start a new one."
            ) from error
