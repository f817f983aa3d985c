"""Free notes, grouped and counted as failure modes. Each rater has their own grouping."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Severity, severity_rank
from evalbot.files.rewriting import Conflict
from evalbot.review.decisions import PageRequest, TypedText, judge_of_mode
from evalbot.review.items import Edits, LabelSlot, ReviewItem
from evalbot.review.snapshot import TraceSnapshot
from evalbot.traces.golden import RaterFields


@dataclass(frozen=True)
class NotedTrace:
    """One row of the list of notes."""

    id: str
    note: str
    severity: Severity | None
    """The worst that this rater gave it."""


def noted_traces(snapshot: TraceSnapshot, judge: str = "") -> dict[str, list[NotedTrace]]:
    """The failures and notes by mode, the commonest first. Those with none come last, under a blank name."""
    by_mode = defaultdict(list)
    for item in snapshot.items(judge).values():
        if not item.is_failed and (is_cleared(item) or not _visible_slots(item)):
            continue
        noted = noted_trace(item)
        mode = snapshot.mode(item)
        if item.is_failed or noted.note or mode:
            by_mode[mode].append(noted)
    for traces in by_mode.values():
        traces.sort(key=lambda trace: (not trace.note, trace.note.casefold()))
    order = sorted(by_mode, key=lambda mode: (not mode, -len(by_mode[mode]), mode))
    return {mode: by_mode[mode] for mode in order}


def noted_trace(item: ReviewItem) -> NotedTrace:
    notes = dict.fromkeys(slot.note for slot in _visible_slots(item) if slot.note)
    worst = min((slot.severity for slot in item.slots), key=severity_rank)
    return NotedTrace(item.id, " | ".join(notes), worst)


def is_cleared(item: ReviewItem) -> bool:
    """Whether this rater was asked if anything at all is wrong with it, and said no.

    A pass for a judge says nothing about any other failure, so it clears nothing.
    """
    if item.is_failed or any(slot.settled_as == "new failure" for slot in item.slots):
        return False
    return any(slot.label == "pass" and not slot.judge for slot in item.slots)


def carried_over(item: ReviewItem, slot: LabelSlot, rater: RaterFields) -> dict[str, Any]:
    """The note and severity that a judge takes on with a grouped trace, where it would read none."""
    noted = noted_trace(item)
    values: dict[str, Any] = {}
    if noted.note and not rater.note.read(slot.trace):
        values[rater.note.field(slot.trace)] = noted.note
    if noted.severity and not rater.severity.read(slot.trace):
        values[rater.severity.field(slot.trace)] = noted.severity
    return values


class Grouping(PageRequest):
    """Moves traces into a failure mode or, with a blank name, out of theirs."""

    traces: dict[str, str]
    """Each id, with the mode that the page saw it in."""
    mode: TypedText

    def edits(self, snapshot: TraceSnapshot) -> Edits:
        edits: Edits = {}
        for id, old_mode in self.traces.items():
            item = snapshot.item(id)
            if snapshot.mode(item) != old_mode:
                raise Conflict(f"`{id}` was regrouped elsewhere since you saw it.", fix="Look at it again.")
            if old_mode != self.mode:
                edits |= self._move(snapshot, item, old_mode)
        return edits

    def _move(self, snapshot: TraceSnapshot, item: ReviewItem, old_mode: str) -> Edits:
        """The edits that move one trace. Joining or leaving a mode that has a judge changes that label."""
        new_judge = judge_of_mode(snapshot.scope, self.mode)
        old_judge = judge_of_mode(snapshot.scope, old_mode)
        if new_judge and not item.for_judge(new_judge):
            cause = (
                f"`{self.mode}` is the judge `{new_judge}`, which this page does not ask about `{item.id}`."
            )
            raise InputError(cause, fix="Choose another name.")
        edits: Edits = {}
        for slot in item.slots:
            values: dict[str, Any] = {snapshot.scope.mode_field: self.mode}
            if slot.judge and slot.judge == new_judge:
                values |= carried_over(item, slot, slot.rater)
                values |= snapshot.label_values(slot, "fail")
            elif slot.judge and slot.judge == old_judge and slot.label == "fail":
                values[slot.label_field] = ""
            edits |= slot.edits(values)
        return edits


def _visible_slots(item: ReviewItem) -> list[LabelSlot]:
    """The slots whose notes may be listed. Beside a judge or a rater, a note would give a label away."""
    return [slot for slot in item.slots if slot.label or not (slot.judge or slot.other_raters)]
