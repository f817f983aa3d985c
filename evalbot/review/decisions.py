"""What a person decided about a trace, as new values for its fields."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Label, Severity
from evalbot.files.rewriting import Conflict
from evalbot.review.snapshot import Edits, LabelSlot, Reading, TraceSnapshot
from evalbot.traces.golden import RaterFields

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class PageRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Response(PageRequest):
    """To one judge's question. None leaves a field alone, and a blank removes it."""

    label: Label | None = None
    severity: Severity | Literal[""] | None = None
    note: Words | None = None
    settle: Literal["judge wrong", "label wrong", "new failure"] | None = None
    mode: Words | None = None

    def label_for(self, slot: LabelSlot) -> Label | None:
        if self.settle == "label wrong":
            return "pass" if slot.label == "fail" else "fail"
        # Another kind of failure is not this judge's, so for this judge the trace passes.
        return "pass" if self.settle == "new failure" else self.label or slot.label

    def edits(self, snapshot: TraceSnapshot, slot: LabelSlot) -> Edits:
        me, trace, label = slot.me, slot.trace, self.label_for(slot)
        wanted = snapshot.labelling(slot, label) | {me.settled: ""} if label and label != slot.label else {}
        if self.settle == "new failure":
            wanted |= {"failure_mode": self.mode, me.settled: self.settle}
        elif self.settle == "judge wrong" and slot.is_disputed:
            wanted[me.settled] = self.settle
        severity = me.severity.field(trace)
        if label == "pass" and (self.label or self.settle):
            wanted[severity] = ""
        elif label == "fail" and self.severity is not None:
            # With no severity of its own, the judge would fall back to one that was meant for another.
            falls_back = slot.judge and severity != me.severity.shared and slot.text(me.severity.shared)
            wanted[severity] = self.severity or (slot.subject.config.severity if falls_back else "")
        if self.note not in (None, slot.note):
            wanted[me.note.field(trace)] = self.note
        return slot.setting(wanted)


class Decision(PageRequest):
    id: str
    version: str
    judge: str = ""
    """The one judge that the page was showing, if it was not showing all."""
    responses: dict[str, Response] = {}
    """By question."""
    confirms: bool = False
    """The person has read the trace as it is now, and stands by its labels."""

    def edits(self, snapshot: TraceSnapshot) -> Edits:
        reading = snapshot.reading(self.id, self.judge)
        questions = reading.questions()
        if snapshot.version(reading) != self.version or not self.responses.keys() <= questions.keys():
            raise Conflict(f"`{self.id}` was changed elsewhere since you saw it.", fix="Look at it again.")
        edits: Edits = {}
        labels = {slot.key: slot.label for slot in snapshot.reading(self.id).slots}
        for name, response in self.responses.items():
            if response.settle and not any(slot.is_disputed for slot in questions[name]):
                raise Conflict(f"There is no disagreement about `{self.id}` to settle.")
            if response.settle == "new failure" and not response.mode:
                raise InputError("The new kind of failure has no name.", fix="Give it one.")
            for slot in questions[name]:
                edits |= response.edits(snapshot, slot)
                labels[slot.key] = response.label_for(slot)
        names_a_mode = any(response.mode for response in self.responses.values())
        for slot in reading.slots:
            is_corrected = slot.label == "fail" and labels[slot.key] == "pass" and not slot.me.suffix
            is_its_mode = slug(slot.text("failure_mode")) == slug(slot.judge)
            if is_corrected and not names_a_mode and (is_its_mode or "fail" not in labels.values()):
                edits[slot.key, "failure_mode"] = ""
            if self.confirms and slot.was_rewritten and _asks_every_judge(reading, slot):
                edits[slot.key, "second_look"] = ""
        return edits


def slug(name: str) -> str:
    """A failure mode belongs to the judge that has its name, whatever the spacing and letter case."""
    return "".join(filter(str.isalnum, name.casefold()))


def _asks_every_judge(reading: Reading, slot: LabelSlot) -> bool:
    """The mark is the trace's, so one judge's labels do not answer for another's."""
    readers = slot.subject.scope.readers(slot.path)
    names, asked = {each.judge for each in reading.slots}, {each.label_field for each in reading.slots}
    return all(
        name in names or RaterFields.of(name, judge, [*readers.values()]).label.field(slot.trace) in asked
        for name, judge in readers.items()
        if judge.is_binary and not judge.reference
    )
