"""Keeps what must wait for the rest of the input on disk, so that memory does not grow with it.

An item is stored a little after it is added, so it must not be changed from then on.
"""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Generic, TypeVar

from evalbot.core.batches import Batch

Item = TypeVar("Item")

_SETTINGS = """
    PRAGMA journal_mode = OFF;   -- Nothing is ever rolled back.
    PRAGMA page_size = 16384;    -- Many items would overflow a smaller page.
    PRAGMA cache_size = -16000;  -- 16 MB, so that the index of random ids stays in memory.
"""


@contextmanager
def temporary_database() -> Iterator[sqlite3.Connection]:
    # The empty name is a private temporary file, which SQLite itself removes.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.executescript(_SETTINGS)
        yield database


class Spool(Generic[Item]):
    """A list that is filled first, and can then be read from its start any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._length = 0
        self._stored_batches = 0
        self._latest: Batch[Item] = Batch()

    def add(self, item: Item) -> None:
        self._length += 1
        if self._latest.add(item):
            pickle.dump(self._latest.items, self._file)
            self._stored_batches += 1
            self._latest = Batch()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._stored_batches):
            yield from pickle.load(self._file)
        yield from self._latest.items


class Groups(Generic[Item]):
    """Lists of items by key."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        """`name` is that of a table, which starts empty."""
        self._database = database
        self._name = name
        self.was_used = False
        self._latest: Batch[tuple[str, Item]] = Batch()
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(f"CREATE TABLE {name} (key, items)")
        database.execute(f"CREATE INDEX {name}_by_key ON {name} (key)")

    def add(self, key: str, item: Item) -> None:
        self.was_used = True
        if self._latest.add((key, item)):
            self._store_latest()

    def get(self, key: str) -> list[Item]:
        if not self.was_used:
            return []
        self._store_latest()
        rows = self._database.execute(f"SELECT items FROM {self._name} WHERE key = ? ORDER BY rowid", (key,))
        return [item for (items,) in rows for item in pickle.loads(items)]

    def pop(self, key: str) -> list[Item]:
        items = self.get(key)
        if items:
            self._database.execute(f"DELETE FROM {self._name} WHERE key = ?", (key,))
        return items

    def __iter__(self) -> Iterator[list[Item]]:
        """Each key's items, in the order in which the keys first came."""
        self._store_latest()
        keys = self._database.execute(f"SELECT key FROM {self._name} GROUP BY key ORDER BY min(rowid)")
        for (key,) in keys:
            yield self.get(key)

    def _store_latest(self) -> None:
        if not self._latest.items:
            return
        by_key: dict[str, list[Item]] = {}
        for key, item in self._latest.items:
            by_key.setdefault(key, []).append(item)
        rows = [(key, pickle.dumps(items)) for key, items in by_key.items()]
        self._database.executemany(f"INSERT INTO {self._name} VALUES (?, ?)", rows)
        self._latest = Batch()
