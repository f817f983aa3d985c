"""Saves to the files under review, undoes saves, and notices when something else has changed a file."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from evalbot.files.editing import REMOVE
from evalbot.files.formats import format_of
from evalbot.files.limits import read_whole
from evalbot.files.rewriting import Conflict, rewrite
from evalbot.review.added_rows import row_remover
from evalbot.review.items import Edits, LabelSlot
from evalbot.review.options import ReviewOptions
from evalbot.review.scope import Scope
from evalbot.review.snapshot import OfferedTraces, TraceSnapshot, product_key
from evalbot.review.trace_file import EditedFile, TraceFile
from evalbot.traces.fields import as_text, lookup
from evalbot.traces.trace import Fields

# Works out edits from the files as they are at the moment of saving.
Plan = Callable[[TraceSnapshot], Edits]
# Takes one change back, or raises Conflict.
Revert = Callable[[], object]


class _FileStamp(NamedTuple):
    """What changes whenever a file is saved."""

    inode: int
    modified: int
    size: int


@dataclass
class _Attempt:
    """What one attempt to rewrite a file made of it."""

    edited: EditedFile
    revert: Revert


class TraceStore:
    """The files under review. It is safe to use from several threads."""

    def __init__(self, options: ReviewOptions) -> None:
        self.options = options
        self.lock = RLock()
        self._offered = OfferedTraces()
        self._reverts: dict[str, Revert | None] = {}
        """By token. None stands for a change that has been undone."""
        self._load()

    def snapshot(self) -> TraceSnapshot:
        """The files as they are. It waits for a save only if they have changed, so reading is not held up."""
        if self._has_changed():
            with self.lock:
                if self._has_changed():
                    self._load()
        return self._snapshot

    def offer(self, offered: OfferedTraces) -> None:
        """Puts product traces under review, beside those in the files."""
        with self.lock:
            current = self.snapshot()
            self._offered = offered
            self._snapshot = TraceSnapshot(current.scope, current.files, offered)

    def reopen(self, options: ReviewOptions) -> None:
        """Reads the config and the files again, under other options."""
        with self.lock:
            self.options = options
            self._load()

    def save(self, plan: Plan) -> Revert | None:
        """Applies `plan`, and returns what takes it back. That is None if nothing changed."""
        with self.lock:
            snapshot = self.snapshot()
            old: Edits = {}
            new: Edits = {}
            for place, value in plan(snapshot).items():
                slot = snapshot.slot(place.slot)
                if value != slot.text(place.field):
                    old[place] = _stored_value(slot, place.field)
                    new[place] = REMOVE if value == "" else value
            if not new:
                return None
            return self._write_files(old, new)

    def undo_token(self, revert: Revert | None) -> str | None:
        """Keeps a way back, and returns the token that `undo` takes."""
        if revert is None:
            return None
        token = secrets.token_hex(8)
        self._reverts[token] = revert
        return token

    def undo(self, token: str) -> None:
        """Takes a change back. Asking twice does no harm, since the page may not have heard the answer."""
        with self.lock:
            if token not in self._reverts:
                cause = "That change cannot be undone, because `evalbot review` was restarted after it."
                raise Conflict(cause, fix="Open the trace, and label it again.")
            revert = self._reverts[token]
            if revert:
                revert()
            self._reverts[token] = None

    def _has_changed(self) -> bool:
        stamps = self._stamps
        return stamps != _stamps(stamps)

    def _load(self, known_data: Mapping[Path, bytes] | None = None) -> None:
        """Reads everything again. `known_data` is what some files held when the caller locked them."""
        known_data = known_data or {}
        scope = Scope(self.options)
        stamps = _stamps(scope.source_files()) | dict.fromkeys(known_data)
        files = {}
        for path, name in scope.files.items():
            data = known_data.get(path) or read_whole(path, name)
            files[path] = TraceFile.parse(data, name, scope.columns)
        self._snapshot = TraceSnapshot(scope, files, self._offered)
        self._stamps = stamps

    def _write_files(self, old: Edits, new: Edits) -> Revert:
        """Replaces the values in `old` with those in `new`, in all the files or in none."""
        snapshot = self.snapshot()
        _require_unchanged(snapshot, old)
        by_path: dict[Path, Edits] = {}
        for place, value in old.items():
            by_path.setdefault(snapshot.slot(place.slot).path, {})[place] = value
        reverts: list[Revert] = []

        def revert_all() -> None:
            while reverts:
                reverts[-1]()
                reverts.pop()

        try:
            for path, old_here in by_path.items():
                reverts.append(self._write_file(path, old_here, {place: new[place] for place in old_here}))
        except Exception:
            revert_all()
            raise
        return revert_all

    def _write_file(self, path: Path, old: Edits, new: Edits) -> Revert:
        attempts: list[_Attempt] = []

        def change(data: bytes) -> bytes:
            # The file may have been saved since the edits were planned.
            if not self._snapshot.files[path].was_read_from(data):
                self._load({path: data})
            _require_unchanged(self._snapshot, old)
            edited = _edited(self._snapshot, path, data, new)
            revert: Revert = partial(self._write_files, new, old)
            if not all(self._snapshot.slot(place.slot).is_in_file for place in new):
                remover = row_remover(self._snapshot.files[path].name, data, edited.data)
                revert = partial(rewrite, path, remover)
            attempts.append(_Attempt(edited, revert))
            return edited.data

        rewrite(path, change)
        self._snapshot = self._snapshot.after_saving(path, attempts[-1].edited)
        revert = attempts[-1].revert
        attempts.clear()
        stamp = _stamps([path])
        # Unless somebody else saved in that instant, there is no need to parse the file again.
        if self._snapshot.files[path].was_read_from(read_whole(path)):
            self._stamps = self._stamps | stamp
        return revert


def with_judge_included(options: ReviewOptions, judge: str) -> ReviewOptions:
    """The options with a new judge, where `--judge` limited the review to some."""
    if not options.judges:
        return options
    return replace(options, judges=[*options.judges, judge])


def _edited(snapshot: TraceSnapshot, path: Path, data: bytes, edits: Edits) -> EditedFile:
    """The file with these edits, and with the product traces that they are the first to touch."""
    file = snapshot.files[path]
    added: list[Fields] = []
    new_indexes: dict[str, int] = {}
    by_row: dict[int, dict[str, Any]] = {}
    for place, value in edits.items():
        slot = snapshot.slot(place.slot)
        index = slot.trace.index
        if not slot.is_in_file:
            key = product_key(slot.trace)
            if key not in new_indexes:
                new_indexes[key] = len(file.rows) + len(added)
                added.append(slot.trace.fields)
            index = new_indexes[key]
        by_row.setdefault(index, {})[place.field] = value
    return file.edit(data, by_row, added)


def _stamps(paths: Iterable[Path]) -> dict[Path, _FileStamp | None]:
    stamps: dict[Path, _FileStamp | None] = dict.fromkeys(paths)
    for path in stamps:
        if path.exists():
            status = path.stat()
            stamps[path] = _FileStamp(status.st_ino, status.st_mtime_ns, status.st_size)
    return stamps


def _require_unchanged(snapshot: TraceSnapshot, expected: Edits) -> None:
    for place, value in expected.items():
        text = ""
        if value is not REMOVE:
            text = as_text(value).strip()
        if snapshot.slot(place.slot).text(place.field) != text:
            cause = f"`{place.field}` of `{place.slot.trace_id}` was changed elsewhere, so it was left alone."
            raise Conflict(cause, fix="Look at the trace again.")


def _stored_value(slot: LabelSlot, field: str) -> Any:
    """The value that puts the field back as it is now. JSON tells null, blank and absent apart."""
    fields = slot.trace.fields
    value = lookup(fields, field)
    if value not in (None, ""):
        return value
    if format_of(slot.trace.file or "") not in ("json", "jsonl"):
        return REMOVE
    parent, _, key = field.rpartition(".")
    holder = lookup(fields, parent)
    if field in fields or (isinstance(holder, dict) and key in holder):
        return value
    return REMOVE
