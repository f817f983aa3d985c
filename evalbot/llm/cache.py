"""Model answers, each stored the moment it arrives, so that a killed run repeats only what was in flight."""

import json
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from evalbot.core.errors import InputError
from evalbot.files.atomic import write_atomically
from evalbot.llm.question import Answer

if TYPE_CHECKING:
    import sqlite3

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS scoped_answers (
    scope TEXT, question TEXT, answer TEXT NOT NULL, PRIMARY KEY (scope, question)
) WITHOUT ROWID;
"""


class Cache:
    """Keeps answers in named scopes. With no folder they last as long as the process."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._file = folder / "answers.sqlite" if folder else Path(":memory:")
        self._connection: sqlite3.Connection | None = None

    def get(self, scope: str, question: str) -> Answer | None:
        if self._connection is None and not (self.folder and self._file.exists()):
            return None
        with self._database() as database:
            query = "SELECT answer FROM scoped_answers WHERE scope = ? AND question = ?"
            row = database.execute(query, (scope, question)).fetchone()
        if row is None:
            return None
        return Answer(*json.loads(row[0]))

    def put(self, scope: str, question: str, answer: Answer) -> None:
        with self._database() as database:
            row = (scope, question, json.dumps(answer))
            database.execute("INSERT OR REPLACE INTO scoped_answers VALUES (?, ?, ?)", row)

    def clear(self, scopes: Iterable[str]) -> None:
        with self._database() as database:
            for scope in scopes:
                database.execute("DELETE FROM scoped_answers WHERE scope = ?", (scope,))

    def open(self) -> None:
        """Opens the database, so that a full disk shows before any answer is paid for."""
        with self._database():
            pass

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def exclusive(self, purpose: str) -> AbstractContextManager[object]:
        """Makes another process with the same purpose wait."""
        if self.folder is None:
            return nullcontext()
        from filelock import FileLock

        ignore = self.folder / ".gitignore"
        if not ignore.exists():
            write_atomically(ignore, b"*\n")
        return FileLock(self.folder / f"{purpose}.lock")

    @contextmanager
    def _database(self) -> "Iterator[sqlite3.Connection]":
        import sqlite3

        try:
            if self._connection is None:
                # SQLite does not wait for another process that is switching the file to WAL.
                with self.exclusive("opening"):
                    self._connection = sqlite3.connect(self._file, timeout=60, check_same_thread=False)
                    self._connection.executescript(_SET_UP)
            with self._connection:
                yield self._connection
        except sqlite3.Error as error:
            fix = "Free some space if the disk is full. A damaged cache can be deleted."
            raise InputError(f"The cache cannot be used: {error}.", fix=fix, file=str(self._file)) from None
