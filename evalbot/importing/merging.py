"""Which incoming traces are new to the output, and which of its rows they change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, NamedTuple

from evalbot.files.editing.changes import REMOVE
from evalbot.files.rows import Row
from evalbot.importing.identity import cells, comparable, content_id, fingerprint, own_id, text_fields
from evalbot.importing.incoming import Incoming, IncomingTrace
from evalbot.importing.labels import LabelDifference, LabelFields, label_edit
from evalbot.importing.notes import Notes
from evalbot.importing.stored_rows import StoredRows
from evalbot.pipeline.redaction import Redaction, RedactionChanges
from evalbot.traces.conversation import Turn, as_turns
from evalbot.traces.fields import is_blank, without
from evalbot.traces.importers.rows import is_chat
from evalbot.traces.trace import CONTENT_FIELDS, Fields, without_bookkeeping
from evalbot.traces.values import unpacked

_OTHER_CONTENT = (
    "the output has this id with other content; `--update` reads it again, "
    "and `--id` can name fields that tell them apart"
)
_RENAMED = (
    "Renamed {count}: an earlier trace has the same id, so a hash was added to it. "
    "`--id` can name fields that tell them apart."
)


@dataclass(frozen=True)
class Updates:
    """What an import may change in the rows that the output has."""

    text: bool = False
    labels: bool = False


class StoredLabel(NamedTuple):
    """A label that differs from its source's, and the row that has it."""

    id: str
    line: int
    difference: LabelDifference


class Merge:
    """Sets incoming traces against stored rows. Its attributes are complete once `new_rows` has ended."""

    def __init__(
        self,
        incoming: Incoming,
        stored: StoredRows,
        redaction: Redaction,
        labels: LabelFields,
        updates: Updates,
    ) -> None:
        self._incoming = incoming
        self._stored = stored
        self._redaction = redaction
        self._labels = labels
        self._updates = updates
        self._matched: set[int] = set()
        self._new_ids: set[str] = set()
        self.notes = Notes()
        self.edits: dict[int, Fields] = {}
        """By `Row.index`."""
        self.updated = 0
        self.differing_labels: list[StoredLabel] = []
        self.redacted: list[tuple[str, RedactionChanges]] = []
        """What redaction changed in the traces that are written, by id."""

    @property
    def added(self) -> int:
        return len(self._new_ids)

    def unmatched(self) -> Iterator[Row]:
        return (row for row in self._stored if row.index not in self._matched)

    def new_rows(self) -> Iterator[Fields]:
        """Each trace that the output lacks, with an id that no other has as its first field."""
        seen = set()
        for trace in self._incoming:
            is_repeat = trace.fingerprint in seen
            seen.add(trace.fingerprint)
            if self._stored and self._merge_into_row(trace, is_repeat):
                continue
            if is_repeat:
                after_redaction = ", once both are redacted" if trace.changes else ""
                self.notes.skip(trace.skipped(f"a repeat of an earlier trace{after_redaction}"))
                continue
            id = self._free_id(trace)
            self._new_ids.add(id)
            self._count_redaction(id, trace)
            yield {"id": id} | trace.fields | {"id": id}

    def _free_id(self, trace: IncomingTrace) -> str:
        if self._is_free(trace.id):
            return trace.id
        id = next(filter(self._is_free, _longer_ids(trace)))
        self.notes.add(_RENAMED, trace._replace(id=id).skipped("").place)
        return id

    def _is_free(self, id: str) -> bool:
        return id not in self._new_ids and id not in self._stored

    def _merge_into_row(self, trace: IncomingTrace, is_repeat: bool) -> bool:
        """Finds the row that stands for a trace and compares them. False if there is none."""
        for row in self._candidates(trace):
            if row.index not in self._matched and self._has_same_text(row.fields, trace):
                self._compare(row, trace, has_same_text=True)
                return True
        for row in self._stored.with_ids([trace.id, *trace.other_ids]):
            belongs_to_another = row.index in self._matched or self._incoming.has_text_of(row.fields)
            if not is_repeat and not belongs_to_another:
                self._compare(row, trace, has_same_text=False)
                return True
        return False

    def _candidates(self, trace: IncomingTrace) -> Iterator[Row]:
        yield from self._stored.with_ids([trace.id, *trace.other_ids])
        if not self._is_free(trace.id):
            yield from self._stored.with_ids(takewhile(self._stored.__contains__, _longer_ids(trace)))
        if not own_id(trace.fields):
            yield from self._stored.equal_after_redaction(trace.fields)

    def _has_same_text(self, stored: Fields, trace: IncomingTrace) -> bool:
        """Whether the row's text is the trace's, apart from redaction and the layout of messages."""
        names = list(text_fields(trace.fields, self._labels))
        if trace.id in self._incoming.repeated_ids:
            # Any field may be what tells the traces with this id apart.
            others = self._labels.removed_from(trace.fields)
            names += [name for name in others if name not in names and not is_blank(stored.get(name))]
        if fingerprint(cells({name: stored.get(name) for name in names})) in trace.text_fingerprints:
            return True
        # A table holds as JSON text what the trace has as values.
        values = stored | {
            name: unpacked(stored.get(name)) for name in names if not isinstance(trace.fields[name], str)
        }
        redacted, _ = self._redaction.redact(values)
        old = self._renumbered({name: redacted.get(name) for name in names})
        new = self._renumbered({name: trace.fields[name] for name in names})
        return not _changed_fields(old, new)

    def _renumbered(self, fields: Fields) -> Fields:
        """The fields with their made-up values numbered from 1, whatever stood before them in their row."""
        return self._redaction.redactor.redact(fields).fields

    def _compare(self, row: Row, trace: IncomingTrace, *, has_same_text: bool) -> None:
        self._matched.add(row.index)
        if not has_same_text and not self._updates.text:
            self.notes.skip(trace.skipped(_OTHER_CONTENT))
            return
        id = own_id(row.fields) or trace.id
        edit = {}
        if self._updates.text:
            edit = _missing_fields(row.fields, trace.fields)
            if not has_same_text:
                edit |= _text_edit(row.fields, trace.fields)
        if edit:
            self.updated += 1
            self._count_redaction(id, trace)
        differences = list(self._labels.differences(row.fields | edit, trace.fields))
        self.differing_labels += [StoredLabel(id, row.line, each) for each in differences]
        if self._updates.labels:
            edit |= label_edit(row.fields, differences)
        if edit:
            self.edits[row.index] = edit
        else:
            self.notes.skip(trace.skipped("already in the output"))

    def _count_redaction(self, id: str, trace: IncomingTrace) -> None:
        if trace.changes:
            self.redacted.append((id, trace.changes))


def _longer_ids(trace: IncomingTrace) -> Iterator[str]:
    """The ids for a trace whose own is taken. They come from its content, so the next import finds them."""
    longer = f"{trace.id}-{content_id(trace.fields)[:8]}"
    yield longer
    for number in count(2):
        yield f"{longer}-{number}"


def _missing_fields(old: Fields, new: Fields) -> Fields:
    """The fields beside the text that the row lacks. One that it has stays: a person may have edited it."""
    others = without(without_bookkeeping(new), CONTENT_FIELDS)
    return {
        name: value for name, value in others.items() if comparable(value) and not comparable(old.get(name))
    }


def _text_edit(old: Fields, new: Fields) -> Fields:
    edit = _changed_fields(old, {name: new[name] for name in CONTENT_FIELDS if name in new})
    if "messages" in edit and is_blank(old.get("messages")):
        for name in ("input", "output"):
            if name not in new and not is_blank(old.get(name)):
                edit[name] = REMOVE
    if edit:
        edit["second_look"] = True
    return edit


def _changed_fields(old: Fields, new: Fields) -> Fields:
    changed = {name: value for name, value in new.items() if comparable(value) != comparable(old.get(name))}
    if "messages" in changed and _say_the_same(old.get("messages"), new["messages"]):
        del changed["messages"]
    return changed


def _say_the_same(old: Any, new: Any) -> bool:
    """Whether chat messages differ only in ids, names or the layout of JSON, which no label turns on."""
    before = [_essentials(turn) for turn in as_turns(old) or ()]
    after = [_essentials(turn) for turn in as_turns(new) or ()]
    return bool(before) and is_chat(old) and before == after


def _essentials(turn: Turn) -> object:
    calls = [(call.name, unpacked(call.arguments)) for call in turn.calls]
    return turn.role, turn.parts, calls, turn.reasoning, turn.extras
