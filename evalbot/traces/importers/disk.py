"""Keeps what must wait for the rest of the input on disk, so that memory does not grow with it."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Generic, TypeVar

Item = TypeVar("Item")


@contextmanager
def temporary_database() -> Iterator[sqlite3.Connection]:
    # The empty name is a private temporary file, which SQLite itself removes.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        yield database


class Spool(Generic[Item]):
    """A list that is filled first, and can then be read from its start any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._length = 0

    def add(self, item: Item) -> None:
        self._file.write(pickle.dumps(item))
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._length):
            yield pickle.load(self._file)


class Groups(Generic[Item]):
    """Lists of items by key."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        """`name` is that of a table, which starts empty."""
        self._database = database
        self._name = name
        self._is_empty = True
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(f"CREATE TABLE {name} (key, item)")
        database.execute(f"CREATE INDEX {name}_by_key ON {name} (key)")

    def add(self, key: str, item: Item) -> None:
        self._is_empty = False
        self._database.execute(f"INSERT INTO {self._name} VALUES (?, ?)", (key, pickle.dumps(item)))

    def get(self, key: str) -> list[Item]:
        if self._is_empty:
            return []
        rows = self._database.execute(f"SELECT item FROM {self._name} WHERE key = ? ORDER BY rowid", (key,))
        return [pickle.loads(item) for (item,) in rows]

    def pop(self, key: str) -> list[Item]:
        items = self.get(key)
        if items:
            self._database.execute(f"DELETE FROM {self._name} WHERE key = ?", (key,))
        return items

    def __iter__(self) -> Iterator[list[Item]]:
        """Each key's items, in the order in which the keys first came."""
        for (key,) in self._database.execute(
            f"SELECT key FROM {self._name} GROUP BY key ORDER BY min(rowid)"
        ):
            yield self.get(key)
