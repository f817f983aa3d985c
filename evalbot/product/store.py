"""Trials, each stored the moment it ends, so that a killed run repeats only those that were under way."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalbot.core.errors import InputError
from evalbot.product.trial import Trial

LIFETIME_SECONDS = 7 * 24 * 3600
"""A provider can change under a product, so no trial stands for it longer than this."""
FILE_NAME = "trials.sqlite"

_SET_UP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS trials (
    product TEXT, case_key TEXT, comparison TEXT, is_follow_up INT, round INT, started REAL, trial TEXT
);
CREATE INDEX IF NOT EXISTS by_case ON trials (product, case_key);
CREATE INDEX IF NOT EXISTS by_age ON trials (started);
"""


@dataclass(frozen=True)
class StoredTrial:
    """A trial, with what it was run for."""

    product: str
    """The key of the product's content, command and variables."""
    case_key: str
    comparison: str
    """The key of the head and base for which it was run."""
    is_follow_up: bool
    round: int
    started: float
    """When its batch began, in seconds since 1970."""
    trial: Trial


class TrialStore:
    """The database of trials. With no file, they last as long as the store."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        with self._explaining_errors():
            self._connection = sqlite3.connect(file or ":memory:", timeout=60)
            self._connection.executescript(_SET_UP)

    def load(self, product: str, now: float) -> list[StoredTrial]:
        """The product's trials that have not expired, oldest first."""
        query = "SELECT * FROM trials WHERE product = ? ORDER BY rowid"
        with self._transaction() as database:
            database.execute("DELETE FROM trials WHERE started <= ?", [now - LIFETIME_SECONDS])
            rows = database.execute(query, [product]).fetchall()
        return list(map(_from_row, rows))

    def newest(self, limit: int) -> list[StoredTrial]:
        """The trials that were run last, of any product, newest first."""
        query = "SELECT * FROM trials ORDER BY started DESC, rowid DESC LIMIT ?"
        with self._transaction() as database:
            rows = database.execute(query, [limit]).fetchall()
        return list(map(_from_row, rows))

    def add(self, stored: StoredTrial) -> None:
        statement = """
            INSERT INTO trials
            VALUES (:product, :case_key, :comparison, :is_follow_up, :round, :started, :trial)
        """
        with self._transaction() as database:
            database.execute(statement, vars(stored) | {"trial": json.dumps(vars(stored.trial))})

    def remove(self, trials: Iterable[StoredTrial]) -> None:
        statement = """
            DELETE FROM trials WHERE product = :product AND case_key = :case_key AND comparison = :comparison
            AND is_follow_up = :is_follow_up AND round = :round AND started = :started
        """
        with self._transaction() as database:
            database.executemany(statement, map(vars, trials))

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explaining_errors(), self._connection:
            yield self._connection

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            fix = "Free some space if the disk is full. A damaged store can be deleted."
            raise InputError(
                f"The stored trials cannot be used: {error}.", fix=fix, file=str(self._file)
            ) from None


def _from_row(row: tuple[Any, ...]) -> StoredTrial:
    product, case_key, comparison, is_follow_up, round, started, printed = row
    trial = Trial(**json.loads(printed))
    return StoredTrial(product, case_key, comparison, bool(is_follow_up), round, started, trial)
