"""What a rater decided about a trace, as new values for its fields."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Label, Severity
from evalbot.files.rewriting import Conflict
from evalbot.review.items import Edits, LabelSlot, ReviewItem, SlotKey
from evalbot.review.scope import Scope
from evalbot.review.snapshot import TraceSnapshot
from evalbot.traces.drawn import CHANGED_BY_EDIT, mark_of
from evalbot.traces.golden import RaterFields

TypedText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]

_OPPOSITE: dict[Label | None, Label] = {"fail": "pass", "pass": "fail"}


class PageRequest(BaseModel):
    """The body of a request from the page."""

    model_config = ConfigDict(extra="forbid")


class Response(PageRequest):
    """The answer to one question. None leaves a field alone, and a blank removes it."""

    label: Label | None = None
    severity: Severity | Literal[""] | None = None
    note: TypedText | None = None
    settle: Literal["judge wrong", "label wrong", "new failure"] | None = None
    mode: TypedText | None = None
    """The name of a new failure."""

    def label_for(self, slot: LabelSlot) -> Label | None:
        """The label that the slot has after this response."""
        if self.settle == "label wrong":
            return _OPPOSITE[slot.label]
        # Another kind of failure is not this judge's, so for this judge the trace passes.
        if self.settle == "new failure":
            return "pass"
        return self.label or slot.label

    def edits(self, snapshot: TraceSnapshot, slot: LabelSlot) -> Edits:
        label = self.label_for(slot)
        values: dict[str, Any] = {}
        if label and label != slot.label:
            values |= snapshot.label_values(slot, label)
            values[slot.rater.settled] = ""
            values |= _mark_if_picked(snapshot, slot)
        if self.settle == "new failure":
            values[snapshot.scope.mode_field] = self.mode
            values[slot.rater.settled] = self.settle
        elif self.settle == "judge wrong" and slot.is_disputed:
            values[slot.rater.settled] = self.settle
        severity_field = slot.rater.severity.field(slot.trace)
        if label == "pass" and (self.label or self.settle):
            values[severity_field] = ""
        elif label == "fail" and self.severity is not None:
            values[severity_field] = self.severity or _usual_severity(slot)
        if self.note not in (None, slot.note):
            values[slot.rater.note.field(slot.trace)] = self.note
        return slot.edits(values)


class Decision(PageRequest):
    """A rater's answers about one trace."""

    id: str
    version: str
    """The trace's version when the page showed it. Nothing is saved over a later one."""
    judge: str = ""
    """The one judge that the page was showing, if it was not showing all."""
    responses: dict[str, Response] = {}
    """By question."""
    confirms: bool = False
    """The rater has read the trace as it is now, and stands by its labels."""

    def edits(self, snapshot: TraceSnapshot) -> Edits:
        item = snapshot.item(self.id, self.judge)
        questions = item.questions()
        if snapshot.version(item) != self.version or not self.responses.keys() <= questions.keys():
            raise Conflict(f"`{self.id}` was changed elsewhere since you saw it.", fix="Look at it again.")
        edits: Edits = {}
        new_labels = {slot.key: slot.label for slot in snapshot.item(self.id).slots}
        for name, response in self.responses.items():
            self._check(response, questions[name], snapshot.scope)
            for slot in questions[name]:
                edits |= response.edits(snapshot, slot)
                new_labels[slot.key] = response.label_for(slot)
        names_a_mode = any(response.settle == "new failure" for response in self.responses.values())
        if not names_a_mode and _contradicts_mode(snapshot, item, new_labels):
            for slot in snapshot.item(self.id).slots:
                edits |= slot.edits({snapshot.scope.mode_field: ""})
        for slot in item.slots:
            if self.confirms and slot.was_rewritten and _asks_every_judge(item, slot):
                edits |= slot.edits({"second_look": ""})
        return edits

    def _check(self, response: Response, slots: list[LabelSlot], scope: Scope) -> None:
        if response.settle and not any(slot.is_disputed for slot in slots):
            raise Conflict(f"There is no disagreement about `{self.id}` to settle.")
        if response.settle != "new failure":
            return
        if not response.mode:
            raise InputError("The new kind of failure has no name.", fix="Give it one.")
        judge = judge_of_mode(scope, response.mode)
        if judge:
            cause = f"`{response.mode}` is not a new kind of failure: the judge `{judge}` looks for it."
            raise InputError(cause, fix=f"Fail the trace for `{judge}`, or choose another name.")


def judge_of_mode(scope: Scope, mode: str) -> str:
    """The judge that has this failure mode's name, or a blank."""
    return next((judge for judge in scope.declared.configs if is_same_name(judge, mode)), "")


def is_same_name(one: str, other: str) -> bool:
    """Whether two names are equal, whatever their spacing, punctuation and letter case."""
    letters = [list(filter(str.isalnum, name.casefold())) for name in (one, other)]
    return bool(letters[0]) and letters[0] == letters[1]


def _mark_if_picked(snapshot: TraceSnapshot, slot: LabelSlot) -> dict[str, Any]:
    """The mark for a row that led the queue because of its verdicts, and so must not tighten a bound."""
    if mark_of(slot.trace) or not snapshot.was_changed_by_edit(snapshot.item_of(slot)):
        return {}
    return {"drawn": {"by": "verdict", "why": CHANGED_BY_EDIT}}


def _usual_severity(slot: LabelSlot) -> str:
    """The value that means "the judge's own severity".

    That is usually a blank. Where a blank would fall back to a shared field, it is spelled out.
    """
    severity = slot.rater.severity
    if slot.judge and severity.field(slot.trace) != severity.shared and slot.text(severity.shared):
        return slot.criterion.config.severity
    return ""


def _contradicts_mode(
    snapshot: TraceSnapshot, item: ReviewItem, new_labels: dict[SlotKey, Label | None]
) -> bool:
    """Whether a new pass says that the trace does not show the failure mode that it is grouped in."""
    for slot in item.slots:
        if slot.label == "pass" or new_labels[slot.key] != "pass":
            continue
        if is_same_name(snapshot.mode(item), slot.judge):
            return True
        if slot.label == "fail" and "fail" not in new_labels.values():
            return True
    return False


def _asks_every_judge(item: ReviewItem, slot: LabelSlot) -> bool:
    """Whether the page asked about all the file's judges. The `second_look` mark is for all of them."""
    readers = slot.criterion.declared.reading(slot.path)
    asked_judges = {each.judge for each in item.slots}
    asked_fields = {each.label_field for each in item.slots}
    for name, judge in readers.items():
        if name in asked_judges or judge.reference or not judge.is_binary:
            continue
        rater = RaterFields.of(name, judge, list(readers.values()))
        if rater.label.field(slot.trace) not in asked_fields:
            return False
    return True
