"""The rows that the output already has, by every id that an earlier import may have given their traces."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property

from evalbot.files.rows import Row
from evalbot.importing.identity import content_id, id_of, own_id
from evalbot.importing.labels import LabelFields
from evalbot.pipeline.redaction import Redaction
from evalbot.traces.fields import is_blank, without
from evalbot.traces.importers import SourceTrace
from evalbot.traces.importers.disk import Groups
from evalbot.traces.importers.formats import contents
from evalbot.traces.importers.spans import Span
from evalbot.traces.importers.steps import Step
from evalbot.traces.trace import Fields, bookkeeping, without_bookkeeping

_CONTENT_ID = re.compile(r"[0-9a-f]{16}")


class StoredRows:
    def __init__(
        self, rows: Iterable[Row], database: sqlite3.Connection, redaction: Redaction, labels: LabelFields
    ) -> None:
        self._labels = labels
        self._rows: Groups[Row] = Groups(database, "stored_rows")
        self._redaction = redaction
        self._indexes: dict[str, int] = {}
        self._without_own_id: list[int] = []
        other_ids: dict[str, int] = {}
        for row in rows:
            self._rows.add(str(row.index), row)
            id = id_of(row.fields)
            self._indexes.setdefault(id, row.index)
            if _CONTENT_ID.fullmatch(id):
                self._without_own_id.append(row.index)
            for other_id in _other_ids(row.fields):
                if other_id not in other_ids or _is_labelled(row.fields):
                    other_ids[other_id] = row.index
        self._indexes = other_ids | self._indexes

    def __bool__(self) -> bool:
        return bool(self._indexes)

    def __contains__(self, id: str) -> bool:
        return id in self._indexes

    def __iter__(self) -> Iterator[Row]:
        return (row for (row,) in self._rows)

    def with_ids(self, ids: Iterable[str]) -> list[Row]:
        indexes = dict.fromkeys(self._indexes[id] for id in ids if id in self._indexes)
        return [self._row(index) for index in indexes]

    def equal_after_redaction(self, fields: Fields) -> list[Row]:
        """The rows with no id of their own that differ from these fields only by redaction and labels."""
        indexes = self._by_redacted_content.get(content_id(self._labels.removed_from(fields)), [])
        return [self._row(index) for index in indexes]

    @cached_property
    def _by_redacted_content(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index in self._without_own_id:
            fields, _ = self._redaction.redact(self._row(index).fields)
            indexes.setdefault(content_id(self._labels.removed_from(fields)), []).append(index)
        return indexes

    def _row(self, index: int) -> Row:
        return self._rows.get(str(index))[0]


def _other_ids(fields: Fields) -> Iterator[str]:
    if not own_id(fields):
        yield content_id(without_bookkeeping(fields))  # `review` may have added to it.
    # A span that was stored unconverted stands for the trace that it is a part of.
    held = contents(SourceTrace(without(fields, ["messages"]), "", 1)) or ()
    runs = {each.run for each in held if isinstance(each, Step | Span)}
    if len(runs) == 1:
        yield from runs


def _is_labelled(fields: Fields) -> bool:
    return any(
        name.startswith("label") and not is_blank(value) for name, value in bookkeeping(fields).items()
    )
