"""A trace under review (an item), with a place (a slot) for each of the rater's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalbot.core.disclosure import is_held_out
from evalbot.core.vocabulary import SEVERITIES, Label, Severity
from evalbot.gate.evidence import mistake_severity
from evalbot.review.criterion import Criterion
from evalbot.traces.drawn import mark_of
from evalbot.traces.golden import RaterFields, text_at
from evalbot.traces.trace import Fields, GoldenTrace


class SlotKey(NamedTuple):
    """Identifies a slot. Unlike a row's number, it survives other people's edits."""

    judge: str
    trace_id: str


class SlotField(NamedTuple):
    """One field of a slot's row."""

    slot: SlotKey
    field: str


# New values. A blank one removes its field.
Edits = dict[SlotField, Any]


@dataclass(slots=True)
class LabelSlot:
    """The place for this rater's answer on one trace, for one judge."""

    criterion: Criterion
    path: Path
    trace: GoldenTrace
    rater: RaterFields
    other_raters: Sequence[RaterFields]
    label: Label | None = field(init=False)

    def __post_init__(self) -> None:
        self.label = self.label_by(self.rater)

    def label_by(self, rater: RaterFields) -> Label | None:
        return self.criterion.labels.rating(self.trace, rater.label.source(self.trace))

    def text(self, field: str) -> str:
        return text_at(self.trace, field)

    def edits(self, values: Mapping[str, Any]) -> Edits:
        """The edits that give this trace's fields those values."""
        return {SlotField(self.key, field): value for field, value in values.items()}

    @property
    def judge(self) -> str:
        """Blank for the open question."""
        return self.criterion.name

    @property
    def key(self) -> SlotKey:
        return SlotKey(self.criterion.name, self.trace.id)

    @property
    def is_in_file(self) -> bool:
        """False for a product trace that no label has added to the file yet."""
        return bool(self.trace.line)

    @property
    def label_field(self) -> str:
        return self.rater.label.field(self.trace)

    @property
    def other_labels(self) -> set[Label]:
        """The labels that other raters gave."""
        return set(filter(None, map(self.label_by, self.other_raters)))

    @property
    def note(self) -> str:
        return self.rater.note.read(self.trace)

    @property
    def severity(self) -> Severity | None:
        if self.label != "fail":
            return None
        chosen = self.rater.severity.choice(self.trace)
        return next((severity for severity in SEVERITIES if severity == chosen), None)

    @property
    def settled_as(self) -> str:
        return self.text(self.rater.settled)

    @property
    def was_rewritten(self) -> bool:
        """Whether `import --update` changed its text. Only the first rater is asked to look again."""
        return not self.rater.suffix and self.text("second_look").lower() not in ("", "false")

    def as_rated(self) -> GoldenTrace:
        """The trace with this rater's label and severity, in place of those that the gate counts."""
        if not self.other_raters:
            return self.trace
        return replace(self.trace, label=self.label, severity=self.severity)

    @property
    def mistake_severity(self) -> Severity | None:
        """The severity of the judge's mistake, by this rater's label alone. None if the two agree."""
        if self.label is None:
            return None
        verdict = self.criterion.verdict(self.trace)
        if verdict is None or verdict.verdict == self.label:
            return None
        return mistake_severity(self.as_rated(), self.criterion.config)

    @property
    def is_held_out(self) -> bool:
        show_test = self.criterion.options.show_test
        return is_held_out(self.trace.split, self.mistake_severity, show_test=show_test)

    @property
    def is_disputed(self) -> bool:
        """Whether the judge differs from this rater, who has not settled that yet."""
        if self.trace.split == "train" or self.mistake_severity is None:
            return False
        return not self.is_held_out and not self.settled_as


@dataclass
class ReviewItem:
    """One trace, with a slot for each judge, in whichever file that judge keeps it.

    Its properties are cached, because the queues read them for every item after every save.
    """

    id: str
    slots: list[LabelSlot]

    @property
    def trace(self) -> GoldenTrace:
        return self.slots[0].trace

    @cached_property
    def mark(self) -> Fields:
        """How it was picked for labelling."""
        return mark_of(self.trace)

    @cached_property
    def is_labelled(self) -> bool:
        """Whether it has all this rater's labels. Beside judges, the open question needs no answer."""
        return all(slot.label for slot in self.main_slots)

    @cached_property
    def is_failed(self) -> bool:
        return any(slot.label == "fail" for slot in self.slots)

    @cached_property
    def needs_second_look(self) -> bool:
        return any(slot.label and slot.was_rewritten for slot in self.slots)

    @cached_property
    def is_disputed(self) -> bool:
        return self.is_labelled and any(slot.is_disputed for slot in self.slots)

    @property
    def main_slots(self) -> list[LabelSlot]:
        """The judges' slots or, where there is no judge, that of the open question."""
        return [slot for slot in self.slots if slot.judge] or self.slots

    @property
    def raters_split(self) -> bool:
        """Whether another rater's label differs from this rater's."""
        if not self.is_labelled:
            return False
        return any(slot.label and slot.other_labels - {slot.label} for slot in self.slots)

    def questions(self) -> dict[str, list[LabelSlot]]:
        """The slots of each question. Judges that share a label ask one, under the first one's name."""
        by_place: dict[object, list[LabelSlot]] = {}
        for slot in self.slots:
            by_place.setdefault((slot.path, slot.label_field), []).append(slot)
        return {slots[0].judge: slots for slots in by_place.values()}

    def for_judge(self, judge: str) -> "ReviewItem | None":
        """The item with only that judge's slot, or with all for a blank name."""
        if not judge:
            return self
        slots = [slot for slot in self.slots if slot.judge == judge]
        if not slots:
            return None
        return ReviewItem(self.id, slots)
