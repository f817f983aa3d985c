"""The traces under review as they were at one moment. It never changes, so reading it takes no lock."""

import io
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from evalbot.core.digest import digest
from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, suggest
from evalbot.core.vocabulary import Label, Severity
from evalbot.files.rewriting import Conflict
from evalbot.files.rows import Row, read_rows
from evalbot.gate.evidence import mistake_severity
from evalbot.judges.base import fields_hint
from evalbot.review.scope import Scope, Subject
from evalbot.traces.conversation import as_turns
from evalbot.traces.drawn import mark_of
from evalbot.traces.fields import without
from evalbot.traces.golden import RaterFields, golden_traces, spelling, text_at
from evalbot.traces.trace import Fields, GoldenTrace, Trace, without_bookkeeping

# A judge's name and a trace's id. Unlike a row's number, it survives other people's edits.
SlotKey = tuple[str, str]
# New values, by slot and field. A blank removes its field.
Edits = dict[tuple[SlotKey, str], Any]


@dataclass
class LabelSlot:
    """The place for this rater's answer on one trace, for one judge."""

    subject: Subject
    path: Path
    trace: GoldenTrace
    me: RaterFields
    others: Sequence[RaterFields]

    def __post_init__(self) -> None:
        self.judge, self.label = self.subject.name, self.label_by(self.me)
        self.key: SlotKey = self.judge, self.trace.id

    def label_by(self, rater: RaterFields) -> Label | None:
        return self.subject.labels.rating(self.trace, rater.label.source(self.trace))

    def text(self, field: str) -> str:
        return text_at(self.trace, field)

    def setting(self, values: Mapping[str, Any]) -> Edits:
        return {(self.key, field): value for field, value in values.items()}

    @property
    def label_field(self) -> str:
        return self.me.label.field(self.trace)

    @property
    def note(self) -> str:
        return self.me.note.read(self.trace)

    @property
    def severity(self) -> str:
        return self.me.severity.choice(self.trace) if self.label == "fail" else ""

    @property
    def settled(self) -> str:
        return self.text(self.me.settled)

    @property
    def was_rewritten(self) -> bool:
        """`import --update` changed its text, and it is for the first rater to answer for that."""
        return self.text("second_look").lower() not in ("", "false") and not self.me.suffix

    @property
    def cost(self) -> Severity | None:
        """Of the judge's mistake, if it differs from the label that counts."""
        verdict = self.trace.label and self.subject.verdict(self.trace)
        is_mistake = verdict and verdict.verdict != self.trace.label
        return mistake_severity(self.trace, self.subject.config) if is_mistake else None

    @property
    def is_held_out(self) -> bool:
        return is_held_out(self.trace.split, self.cost, show_test=self.subject.scope.choices.show_test)

    @property
    def is_disputed(self) -> bool:
        """The judge differs from this rater and from the label that counts, and nobody has settled it."""
        counts = self.label == self.trace.label and self.trace.counts
        return bool(counts and self.cost and not self.is_held_out and not self.settled)


@dataclass
class Reading:
    """One trace as a person meets it, with a slot for each judge, in whichever file that judge keeps it.

    The queues ask about every reading after every save, so the answers are kept.
    """

    id: str
    slots: list[LabelSlot]

    @property
    def trace(self) -> GoldenTrace:
        return self.slots[0].trace

    @cached_property
    def mark(self) -> Fields:
        """How it was drawn."""
        return mark_of(self.trace)

    @cached_property
    def is_labelled(self) -> bool:
        """Beside judges, the question whether anything else is wrong may stay open."""
        return all(slot.label for slot in self.slots if slot.judge or len(self.slots) == 1)

    @cached_property
    def is_failed(self) -> bool:
        return any(slot.label == "fail" for slot in self.slots)

    @cached_property
    def needs_second_look(self) -> bool:
        return any(slot.label and slot.was_rewritten for slot in self.slots)

    @cached_property
    def disputed(self) -> list[LabelSlot]:
        return [slot for slot in self.slots if self.is_labelled and slot.is_disputed]

    @cached_property
    def raters_split(self) -> bool:
        labels = ((slot.label, slot.label_by(rater)) for slot in self.slots for rater in slot.others)
        return self.is_labelled and any(mine and theirs and mine != theirs for mine, theirs in labels)

    @property
    def mode(self) -> str:
        return next(filter(None, (slot.text("failure_mode") for slot in self.slots)), "")

    def questions(self) -> dict[str, list[LabelSlot]]:
        """Judges that share one label ask one question, which goes by the first one's name."""
        by_place: dict[object, list[LabelSlot]] = {}
        for slot in self.slots:
            by_place.setdefault((slot.path, slot.label_field), []).append(slot)
        return {slots[0].judge: slots for slots in by_place.values()}


class TraceSnapshot:
    def __init__(self, scope: Scope, data: Mapping[Path, bytes]) -> None:
        self.scope, self.data = scope, data
        self._rows = {path: self._parse(path, data[path]) for path in scope.files}
        self._unseen = {"verdict"}
        self._spellings: dict[tuple[str, Label], Any] = {}
        self.slots = {slot.key: slot for subject in scope.subjects for slot in self._slots(subject)}
        self._readings = self._gather()

    def after_saving(self, path: Path, data: bytes) -> "TraceSnapshot":
        """A save adds no trace and changes no id, so only the rows that differ need new slots."""
        new = copy(self)
        new.data, new._rows = {**self.data, path: data}, {**self._rows, path: self._parse(path, data)}
        new.slots, new._readings = dict(self.slots), dict(self._readings)
        rows = [row for row, old in zip(new._rows[path], self._rows[path], strict=True) if row != old]
        for subject in (subject for subject in self.scope.subjects if rows and path in subject.files):
            for trace in golden_traces({subject.files[path]: rows}, subject.config, subject.name):
                new.slots[subject.name, trace.id] = replace(self.slots[subject.name, trace.id], trace=trace)
        edited = {row.index for row in rows}
        for id, reading in self._readings.items():
            if any(slot.trace.index in edited for slot in reading.slots):
                new._readings[id] = Reading(id, [new.slots[slot.key] for slot in reading.slots])
        return new

    def readings(self, judge: str = "") -> dict[str, Reading]:
        """With one judge's slots only, or by default with all."""
        if not judge:
            return self._readings
        if judge not in (names := [subject.name for subject in self.scope.subjects]):
            raise InputError(f"There is no judge `{judge}` to review.", fix=suggest(judge, names))
        return {
            id: Reading(id, slots)
            for id, reading in self._readings.items()
            if (slots := [slot for slot in reading.slots if slot.judge == judge])
        }

    def reading(self, id: str, judge: str = "") -> Reading:
        known = self._readings[id].slots if id in self._readings else []
        if not (slots := [slot for slot in known if judge in ("", slot.judge)]):
            raise Conflict(f"There is no trace `{id}` in the files{f' of `{judge}`' if judge else ''}.")
        return Reading(id, slots)

    def slot(self, key: SlotKey) -> LabelSlot:
        if key not in self.slots:
            raise Conflict(f"The trace `{key[1]}` is no longer in the file.")
        return self.slots[key]

    def content(self, reading: Reading) -> Fields:
        """What a person may read before labelling: all that its judges see, and no verdict or label."""
        shown: Fields = {}
        for slot in [slot for slot in reading.slots if slot.judge] or reading.slots:
            blind, judge = Trace(reading.id, self._blind(slot.trace)), slot.subject.judge
            if chosen := self.scope.choices.show:
                shown |= judge.pick(blind, chosen)
            else:
                shown |= judge.pick(blind, judge.shown) or _talk_first(blind.fields)
        return shown

    def require_shown_fields(self) -> None:
        for path in self.scope.choices.show:
            if not any(path in self.content(reading) for reading in self._readings.values()):
                hint = fields_hint([slot.trace for slot in self.slots.values()])
                raise InputError(f"No trace has a field `{path}` that may be shown.", fix=hint)

    def version(self, reading: Reading) -> str:
        """Changes with what was read and what may be overwritten, and not with another rater's work."""
        mine = [[s.label, s.note, s.me.severity.read(s.trace), s.settled] for s in reading.slots]
        return digest([self.content(reading), mine, reading.mode])

    def labelling(self, slot: LabelSlot, label: Label) -> dict[str, Any]:
        """The value that gives the slot this label, spelled as the judge's files do."""
        if (key := (slot.judge, label)) not in self._spellings:
            traces = (each.trace for each in self.slots.values() if each.judge == slot.judge)
            self._spellings[key] = spelling(label, slot.subject.config, traces)
        return {} if slot.label == label else {slot.label_field: self._spellings[key]}

    def _parse(self, path: Path, data: bytes) -> list[Row]:
        return list(read_rows(io.BytesIO(data), self.scope.files[path], self.scope.columns))

    def _slots(self, subject: Subject) -> Iterator[LabelSlot]:
        rows = {name: self._rows[path] for path, name in subject.files.items()}
        traces = golden_traces(rows, subject.config, subject.name)
        for path, name in subject.files.items():
            here = [trace for trace in traces if trace.file == name]
            me, others = subject.rater(path), subject.other_raters(path, here)
            self._unseen.update(subject.config.id, subject.foreign_fields)
            self._unseen.update(rater.label.shared for rater in (me, *others))
            for_samples = subject.rater(path, is_sample=True)
            is_apart = for_samples.label.writes_own and not me.label.writes_own
            for trace in here:
                is_sample = is_apart and (mark := mark_of(trace)) and "pool" not in mark
                yield LabelSlot(subject, path, trace, for_samples if is_sample else me, others)

    def _gather(self) -> dict[str, Reading]:
        readings: dict[str, Reading] = {}
        by_row: dict[tuple[Path, int], Reading] = {}
        for slot in self.slots.values():
            row, id = (slot.path, slot.trace.index), slot.trace.id
            if row not in by_row:
                # The same id in another judge's file is the same trace only if the rest is the same too.
                if id in readings and self._blind(readings[id].trace) != self._blind(slot.trace):
                    id = f"{slot.judge}:{id}"
                by_row[row] = readings.setdefault(id, Reading(id, []))
            by_row[row].slots.append(slot)
        return readings

    def _blind(self, trace: Trace) -> Fields:
        return without(without_bookkeeping(trace.fields), self._unseen)


def _talk_first(fields: Fields) -> Fields:
    return dict(sorted(fields.items(), key=lambda field: as_turns(field[1]) is None))
