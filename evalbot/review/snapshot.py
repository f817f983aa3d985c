"""The traces under review as they were at one moment. It never changes, so reading it takes no lock."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import Label
from evalbot.files.rewriting import Conflict
from evalbot.files.rows import Row
from evalbot.judges.base import fields_hint
from evalbot.review.criterion import Criterion
from evalbot.review.items import LabelSlot, ReviewItem, SlotKey
from evalbot.review.scope import Scope
from evalbot.review.trace_file import EditedFile, TraceFile
from evalbot.traces.conversation import as_turns
from evalbot.traces.drawn import CHANGED_BY_EDIT, mark_of
from evalbot.traces.fields import as_text, without
from evalbot.traces.golden import golden_traces, spelling
from evalbot.traces.trace import Fields, Trace, without_bookkeeping


@dataclass(frozen=True)
class OfferedTraces:
    """Product traces that are in no golden file yet. Each is added to its file by its first label."""

    rows: Mapping[Path, Sequence[Fields]] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)
    """The place of each in the queue, by its `product_key`."""
    changed_rows: Collection[SlotKey] = frozenset()
    """The unlabelled golden rows whose verdict an edit to the judge changed."""


def product_key(trace: Trace) -> str:
    """What identifies a product trace in every golden file. It is blank for any other trace."""
    return as_text(mark_of(trace).get("trace"))


class TraceSnapshot:
    """Every slot and item of the files in a scope, with the offered product traces after the files' own."""

    def __init__(self, scope: Scope, files: Mapping[Path, TraceFile], offered: OfferedTraces) -> None:
        self.scope = scope
        self.files = files
        self.offered = offered
        self._hidden_fields = {"verdict"}
        self._spellings: dict[tuple[str, Label], Any] = {}
        self.slots: dict[SlotKey, LabelSlot] = {}
        for criterion in scope.criteria:
            self.slots.update((slot.key, slot) for slot in self._read_slots(criterion))
        self._items_by_judge = {"": self._gather_items()}

    def after_saving(self, path: Path, edited: EditedFile) -> "TraceSnapshot":
        """The snapshot after an edit. Only the rows that changed are read again."""
        saved = copy(self)
        saved.files = {**self.files, path: self.files[path].after(edited)}
        saved.slots = dict(self.slots)
        saved._items_by_judge = {judge: dict(items) for judge, items in dict(self._items_by_judge).items()}
        for criterion in self.scope.criteria:
            if path not in criterion.files or not edited.changed_rows:
                continue
            rows = {criterion.files[path]: edited.changed_rows}
            for trace in golden_traces(rows, criterion.config, criterion.name):
                saved._replace_slot(replace(self.slots[SlotKey(criterion.name, trace.id)], trace=trace))
        return saved

    def items(self, judge: str = "") -> dict[str, ReviewItem]:
        """The items by id, with one judge's slots only, or by default with all."""
        if judge not in self._items_by_judge:
            if judge not in self.scope.judges:
                fix = suggest(judge, self.scope.judges)
                raise InputError(f"There is no judge `{judge}` to review.", fix=fix)
            narrowed = (item.for_judge(judge) for item in self.items().values())
            self._items_by_judge[judge] = {item.id: item for item in narrowed if item}
        return self._items_by_judge[judge]

    def item(self, id: str, judge: str = "") -> ReviewItem:
        if id not in self.items(judge):
            raise Conflict(f"There is no trace `{id}` in the files under review.")
        return self.items(judge)[id]

    def item_of(self, slot: LabelSlot) -> ReviewItem:
        return self.items()[self._item_ids.get(slot.key, slot.trace.id)]

    def slot(self, key: SlotKey) -> LabelSlot:
        if key not in self.slots:
            raise Conflict(f"The trace `{key.trace_id}` is no longer in the file.")
        return self.slots[key]

    def was_changed_by_edit(self, item: ReviewItem) -> bool:
        """Whether an edited judge and its old version differ on it."""
        if item.mark.get("why") == CHANGED_BY_EDIT:
            return True
        rows = self.offered.changed_rows
        return bool(rows) and any(slot.key in rows for slot in item.slots)

    def mode(self, item: ReviewItem) -> str:
        """The failure mode in which this rater has grouped it, or a blank."""
        modes = (slot.text(self.scope.mode_field) for slot in item.slots)
        return next(filter(None, modes), "")

    def content(self, item: ReviewItem) -> Fields:
        """What a person may read before labelling: all that its judges see, and no verdict or label."""
        shown: Fields = {}
        for slot in item.main_slots:
            shown |= self.content_for(slot, self.scope.options.show)
        return shown

    def content_for(self, slot: LabelSlot, show: Sequence[str]) -> Fields:
        """The fields in `show`, or else those that the slot's judge sees."""
        blind = Trace(slot.trace.id, self._blind_fields(slot.trace))
        judge = slot.criterion.judge
        if show:
            return judge.pick(blind, show)
        return judge.pick(blind, judge.shown) or _conversations_first(blind.fields)

    def require_shown_fields(self) -> None:
        for path in self.scope.options.show:
            if not any(path in self.content(item) for item in self.items().values()):
                hint = fields_hint([slot.trace for slot in self.slots.values()])
                raise InputError(f"No trace has a field `{path}` that may be shown.", fix=hint)

    def version(self, item: ReviewItem) -> str:
        """A digest of what this rater read and may overwrite. Another rater's work does not change it."""
        own_work = [
            [slot.label, slot.note, slot.rater.severity.read(slot.trace), slot.settled_as]
            for slot in item.slots
        ]
        return digest([self.content(item), own_work, self.mode(item)])

    def label_values(self, slot: LabelSlot, label: Label) -> dict[str, Any]:
        """The field and value that give the slot this label, spelled as the judge's files do."""
        if slot.label == label:
            return {}
        if (slot.judge, label) not in self._spellings:
            traces = (other.trace for other in self.slots.values() if other.judge == slot.judge)
            self._spellings[slot.judge, label] = spelling(label, slot.criterion.config, traces)
        return {slot.label_field: self._spellings[slot.judge, label]}

    def _replace_slot(self, slot: LabelSlot) -> None:
        self.slots[slot.key] = slot
        old = self.item_of(slot)
        new = ReviewItem(old.id, [self.slots[each.key] for each in old.slots])
        for judge, items in self._items_by_judge.items():
            narrowed = new.for_judge(judge)
            if narrowed:
                items[new.id] = narrowed

    def _rows_with_offered(self, path: Path) -> list[Row]:
        rows = list(self.files[path].rows)
        if path not in self.offered.rows:
            return rows
        added = {product_key(Trace("", row.fields)) for row in rows}
        for fields in self.offered.rows[path]:
            if product_key(Trace("", fields)) not in added:
                rows.append(Row(fields, line=0, index=len(rows)))
        return rows

    def _read_slots(self, criterion: Criterion) -> Iterator[LabelSlot]:
        rows = {name: self._rows_with_offered(path) for path, name in criterion.files.items()}
        all_traces = golden_traces(rows, criterion.config, criterion.name)
        self._hidden_fields.update(criterion.config.id, criterion.foreign_fields)
        for path, name in criterion.files.items():
            traces = [trace for trace in all_traces if trace.file == name]
            rater = criterion.rater(path)
            rater_of_samples = criterion.rater(path, is_sample=True)
            others = criterion.other_raters(path, traces)
            self._hidden_fields.update(each.label.shared for each in (rater, *others))
            samples_differ = rater_of_samples.label != rater.label
            for trace in traces:
                if samples_differ and _is_monitor_sample(trace):
                    yield LabelSlot(criterion, path, trace, rater_of_samples, others)
                else:
                    yield LabelSlot(criterion, path, trace, rater, others)

    def _gather_items(self) -> dict[str, ReviewItem]:
        items: dict[str, ReviewItem] = {}
        by_row: dict[Path, dict[int, ReviewItem]] = {path: {} for path in self.files}
        self._item_ids: dict[SlotKey, str] = {}
        """For the few slots whose item does not have their trace's id."""
        for slot in self.slots.values():
            item = by_row[slot.path].get(slot.trace.index)
            if item is None:
                id = slot.trace.id
                if id in items and not self._is_same_trace(items[id].trace, slot.trace):
                    id = f"{slot.judge}:{id}"
                item = items.setdefault(id, ReviewItem(id, []))
                by_row[slot.path][slot.trace.index] = item
            item.slots.append(slot)
            if item.id != slot.trace.id:
                self._item_ids[slot.key] = item.id
        return items

    def _is_same_trace(self, one: Trace, other: Trace) -> bool:
        """For two traces with one id, in two judges' files."""
        if product_key(one):
            return product_key(one) == product_key(other)
        return self._blind_fields(one) == self._blind_fields(other)

    def _blind_fields(self, trace: Trace) -> Fields:
        return without(without_bookkeeping(trace.fields), self._hidden_fields)


def _is_monitor_sample(trace: Trace) -> bool:
    mark = mark_of(trace)
    if mark.get("why") == CHANGED_BY_EDIT:
        return False
    return bool(mark) and "pool" not in mark and "trace" not in mark


def _conversations_first(fields: Fields) -> Fields:
    conversations = {name: value for name, value in fields.items() if as_turns(value) is not None}
    return conversations | fields
