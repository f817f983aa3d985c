"""Saving to the files under review, and noticing when something else has."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Any

from evalbot.files.editing import REMOVE, set_fields
from evalbot.files.formats import format_of
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import Conflict, rewrite
from evalbot.review.scope import Choices, Scope
from evalbot.review.snapshot import Edits, LabelSlot, TraceSnapshot
from evalbot.traces.fields import as_text, lookup


class TraceStore:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._lock = RLock()
        self._undoable: dict[str, tuple[Edits, Edits]] = {}
        self._load()

    def _load(self, known: dict[Path, bytes] | None = None) -> None:
        scope = Scope(self._choices)
        seen = _stamps(scope.sources) | dict.fromkeys(known or ())
        data = {path: read_whole(path, name) for path, name in scope.files.items()}
        self._snapshot, self._stamps = TraceSnapshot(scope, data | (known or {})), seen

    def snapshot(self) -> TraceSnapshot:
        """It waits for a save only if the files have changed, so reading on is never held up."""
        if self._stamps != _stamps(self._stamps):
            with self._lock:
                if self._stamps != _stamps(self._stamps):
                    self._load()
        return self._snapshot

    def include(self, judge: str) -> None:
        """Adds a new judge to a review that was limited to some."""
        with self._lock:
            if self._choices.judges:
                self._choices = replace(self._choices, judges=[*self._choices.judges, judge])
            self._load()

    def save(self, plan: Callable[[TraceSnapshot], Edits]) -> str | None:
        """Applies `plan` to the files as they are now. Returns what `undo` takes, if anything changed."""
        with self._lock:
            now = self.snapshot()
            edits = {
                (key, field): REMOVE if new == "" else new
                for (key, field), new in plan(now).items()
                if new != now.slot(key).text(field)
            }
            if not edits:
                return None
            old = {(key, field): _as_saved(now.slot(key), field) for key, field in edits}
            self._replace(old, edits)
            token = secrets.token_hex(8)
            self._undoable[token] = edits, old
            return token

    def undo(self, token: str) -> None:
        with self._lock:
            if token not in self._undoable:
                raise Conflict("That change can no longer be undone.")
            self._replace(*self._undoable[token])
            del self._undoable[token]

    def _replace(self, old: Edits, new: Edits) -> None:
        snapshot = self.snapshot()
        _require(snapshot, old)
        for path in dict.fromkeys(snapshot.slot(key).path for key, _ in new):
            places = [place for place in new if snapshot.slot(place[0]).path == path]
            self._write(path, {place: old[place] for place in places}, new)

    def _write(self, path: Path, old: Edits, new: Edits) -> None:
        def change(data: bytes) -> bytes:
            # The file may have been saved since the edits were planned.
            if data != self._snapshot.data[path]:
                self._load({path: data})
            snapshot = self._snapshot
            _require(snapshot, old)
            rows: dict[int, dict[str, Any]] = {}
            for key, field in old:
                rows.setdefault(snapshot.slot(key).trace.index, {})[field] = new[key, field]
            return set_fields(data, snapshot.scope.files[path], rows, snapshot.scope.columns)

        data = rewrite(path, change)
        stamp = _stamps([path])
        if read_whole(path) == data:
            self._stamps = self._stamps | stamp
        self._snapshot = self._snapshot.after_saving(path, data)


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int, int] | None]:
    stats = {path: path.stat() if path.exists() else None for path in paths}
    return {path: stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size) for path, stat in stats.items()}


def _require(snapshot: TraceSnapshot, expected: Edits) -> None:
    for (key, field), value in expected.items():
        if snapshot.slot(key).text(field) != ("" if value is REMOVE else as_text(value).strip()):
            raise Conflict(f"`{field}` of `{key[1]}` was changed elsewhere, so it was left alone.")


def _as_saved(slot: LabelSlot, field: str) -> Any:
    """The value that puts the field back as it is. JSON tells null, blank and absent apart."""
    fields = slot.trace.fields
    if (value := lookup(fields, field)) not in (None, ""):
        return value
    parent, _, key = field.rpartition(".")
    holder = lookup(fields, parent) if parent else None
    is_present = field in fields or (isinstance(holder, dict) and key in holder)
    return value if is_present and format_of(slot.trace.file or "") in ("json", "jsonl") else REMOVE
