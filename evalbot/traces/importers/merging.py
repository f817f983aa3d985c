"""Which imported traces are new to a file, which rows they update, and the ids that tell."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, listed
from evalbot.files.editing.changes import REMOVE, cell_text
from evalbot.files.rows import Row
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.fields import as_text, is_blank, trace_id, without
from evalbot.traces.importers.rows import is_chat
from evalbot.traces.importers.source import Skipped, SourceTrace
from evalbot.traces.importers.steps import Step
from evalbot.traces.importers.stream import contents
from evalbot.traces.trace import CONTENT_FIELDS, Fields, bookkeeping, without_bookkeeping
from evalbot.traces.values import unpacked

# Stored ids are hashes of a trace without these fields, so the list cannot grow.
_ADDED_BY_PEOPLE = ("label", "labels", "severity", "note", "split")
COLUMNS = ("id", *CONTENT_FIELDS, *_ADDED_BY_PEOPLE)
_TELL_APART = "`--id` can name fields that tell them apart"


class Merge:
    """Imported traces, set against the rows that a file already has."""

    def __init__(self, present: Iterable[Row], id_fields: Sequence[str], *, update: bool = False) -> None:
        self._id_fields, self._update = id_fields, update
        self._rows = list(present)
        self._by_id = {_own_id(row.fields): row for row in reversed(self._rows)}
        for row in sorted(self._rows, key=lambda row: not _is_labelled(row.fields)):
            # `review` may have added to a row that has no id of its own.
            if is_blank(row.fields.get("id")):
                self._by_id.setdefault(_own_id(without_bookkeeping(row.fields)), row)
            # A row that is still in its source's envelope stands for the trace that it is part of.
            held = contents(SourceTrace(without(row.fields, ["messages"]), "", row.line)) or ()
            if len(runs := {each.run for each in held if isinstance(each, Step)}) == 1:
                self._by_id.setdefault(runs.pop(), row)
        self._matched: set[int] = set()
        # The rest is complete once `new_traces` has ended.
        self.added = 0
        self.skipped: list[Skipped] = []
        self.edits: dict[int, Fields] = {}
        """By `Row.index`."""

    @property
    def unmatched(self) -> list[Row]:
        return [row for row in self._rows if row.index not in self._matched]

    def new_traces(self, traces: Iterable[SourceTrace]) -> Iterator[Fields]:
        """Each trace whose id is not yet taken, with that id as its first field."""
        seen: dict[str, int] = {}
        for trace in traces:
            key = _joined_id(trace, self._id_fields) if self._id_fields else _own_id(trace.fields)
            content, reason = _content(trace.fields), None
            if key in seen:
                other = f"an earlier trace has this id with other content; {_TELL_APART}"
                reason = "a repeat of an earlier trace" if seen[key] == content else other
            elif row := self._by_id and self._row_of(key, trace):
                reason = self._compare(row, trace, content)
            else:
                self.added += 1
                yield {"id": key} | trace.fields | {"id": key}
            seen.setdefault(key, content)
            if reason:
                self.skipped.append(trace.skipped(reason, key))

    def _row_of(self, key: str, trace: SourceTrace) -> Row | None:
        row = self._by_id.get(key) or (self._by_id.get(_own_id(trace.row)) if trace.row else None)
        return None if row is None or row.index in self._matched else row

    def _compare(self, row: Row, trace: SourceTrace, content: int) -> str | None:
        """Why the trace is skipped, unless it updates the row."""
        self._matched.add(row.index)
        edit = _edit(row.fields, trace.fields)
        if self._update and edit:
            self.edits[row.index] = edit
            return None
        has_text = not trace.fields.keys().isdisjoint(CONTENT_FIELDS)
        if "second_look" not in edit if has_text else _content(row.fields) == content:
            return "already in the output"
        return f"the output has this id with other content; `--update` reads it again, and {_TELL_APART}"


def _is_labelled(fields: Fields) -> bool:
    return any(name.startswith("label") for name in _cells(bookkeeping(fields)))


def _edit(old: Fields, new: Fields) -> Fields:
    """The text is replaced. Any other field is only added, since a person may have changed it."""
    text: Fields = {n: new[n] for n in CONTENT_FIELDS if n in new and _cell(new[n]) != _cell(old.get(n))}
    if "messages" in text and _says_the_same(old.get("messages"), new["messages"]):
        del text["messages"]
    if "messages" in text and is_blank(old.get("messages")):
        text |= {n: REMOVE for n in ("input", "output") if n not in new and not is_blank(old.get(n))}
    others = without(without_bookkeeping(new), CONTENT_FIELDS)
    added = {name: value for name, value in others.items() if _cell(value) and not _cell(old.get(name))}
    return added | text | ({"second_look": True} if text else {})


def _says_the_same(old: Any, new: Any) -> bool:
    """Chat messages that differ only in ids, names or the layout of JSON need no new verdict or label."""
    before, after = as_turns(old) or [], as_turns(new) or []

    def gist(turn: Turn) -> object:
        calls = [(call.name, unpacked(call.arguments)) for call in turn.calls]
        return turn.role, turn.parts, calls, turn.reasoning, turn.extras

    return bool(before) and is_chat(old) and [*map(gist, before)] == [*map(gist, after)]


def _own_id(fields: Fields) -> str:
    """Labelling a trace that has no id must not change the one that it gets."""
    return as_text(fields.get("id")).strip() or digest(_cells(without(fields, _ADDED_BY_PEOPLE)))


def _joined_id(trace: SourceTrace, id_fields: Sequence[str]) -> str:
    if blank := next((field for field in id_fields if not trace_id(trace.fields, [field])), None):
        cause = f"The trace has nothing in `{blank}`, which `--id` names."
        raise InputError(cause, fix=f"It has {listed(trace.fields, 12)}.", file=trace.file, line=trace.line)
    return trace_id(trace.fields, id_fields)


def _content(fields: Fields) -> int:
    """Only for comparing traces within this process."""
    shown = {name: fields[name] for name in CONTENT_FIELDS if name in fields}
    return hash(frozenset(_cells(shown or without_bookkeeping(fields)).items()))


def _cells(fields: Fields) -> dict[str, str]:
    return {name: cell_text(value) for name, value in fields.items() if not is_blank(value)}


def _cell(value: Any) -> str:
    """A value as a table holds it, so that a trace is the same in every file format."""
    return cell_text(value).replace("\r\n", "\n").strip()
