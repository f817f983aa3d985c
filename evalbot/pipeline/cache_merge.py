"""Joins two cache folders, as a pull request does with its own and the one that main stored."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from evalbot.llm.cache import Cache
from evalbot.product.store import FILE_NAME, TrialStore

_ANSWERS_FILE = "answers.sqlite"
_ADD_ANSWERS = "INSERT OR IGNORE INTO scoped_answers SELECT * FROM other.scoped_answers"
_ADD_TRIALS = """
    INSERT INTO trials SELECT * FROM other.trials
    WHERE (product, case_key) NOT IN (SELECT product, case_key FROM main.trials) ORDER BY rowid
"""


def merge_cache(into: Path, other: Path) -> None:
    """Adds only what `into` lacks, so that no answer is redrawn. A damaged `other` adds nothing."""
    with closing(Cache(into)) as answers:
        answers.open()
    TrialStore(into / FILE_NAME).close()
    for name, statement in ((_ANSWERS_FILE, _ADD_ANSWERS), (FILE_NAME, _ADD_TRIALS)):
        if (other / name).is_file():
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(into / name)) as database, database:
                database.execute("ATTACH DATABASE ? AS other", [str(other / name)])
                database.execute(statement)
