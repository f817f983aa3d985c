"""Keeps what a run offered for an exported page, until the page's answers come back.

Its product traces are in no golden file yet, and by then a later run may have replaced them.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evalbot.core.digest import digest
from evalbot.files.atomic import write_atomically
from evalbot.llm.cache import Cache
from evalbot.pipeline.project import Project
from evalbot.review.items import ReviewItem, SlotKey
from evalbot.review.scope import Scope
from evalbot.review.snapshot import OfferedTraces, TraceSnapshot
from evalbot.traces.trace import Fields


class _Kept(BaseModel):
    rows: dict[str, list[Fields]] = {}
    """The redacted product traces, by the path of the golden file that each would be added to."""
    changed_rows: list[SlotKey] = []


def keep_offered(snapshot: TraceSnapshot, items: Sequence[ReviewItem]) -> str:
    """Saves what a run offered of these items. Returns the key that finds it, or a blank if there is none."""
    project = snapshot.scope.project
    if project is None:
        return ""
    kept = _Kept()
    for item in items:
        new_in = {slot.path: slot.trace.fields for slot in item.slots if not slot.is_in_file}
        for path, fields in new_in.items():
            kept.rows.setdefault(_from_root(project, path), []).append(fields)
        kept.changed_rows += [slot.key for slot in item.slots if slot.key in snapshot.offered.changed_rows]
    if not kept.rows and not kept.changed_rows:
        return ""
    text = kept.model_dump_json()
    key = digest(text)
    # This also has git ignore the folder.
    with Cache(project.files.cache_folder).exclusive("export"):
        write_atomically(_file(project, key), text.encode())
    return key


def kept_offer(scope: Scope, key: str) -> OfferedTraces | None:
    """What was saved under this key, or None if this checkout does not have it."""
    if scope.project is None:
        return None
    try:
        kept = _Kept.model_validate_json(_file(scope.project, key).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    rows = {path: kept.rows.get(_from_root(scope.project, path), []) for path in scope.files}
    return OfferedTraces(rows, changed_rows=set(kept.changed_rows))


def _file(project: Project, key: str) -> Path:
    return project.files.cache_folder / f"exported-{key}.json"


def _from_root(project: Project, path: Path) -> str:
    return os.path.relpath(path, project.tree.root.resolve())
