"""`evalbot review --merge`: applies the answers that an exported page saved, and overwrites nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from evalbot.core.digest import digest
from evalbot.core.errors import InputError, describe_invalid
from evalbot.core.vocabulary import Label, Severity
from evalbot.files.blocks import read_text
from evalbot.files.json_values import parse
from evalbot.review.decisions import Response, TypedText
from evalbot.review.items import Edits, LabelSlot, SlotKey
from evalbot.review.snapshot import TraceSnapshot
from evalbot.review.store import TraceStore


class Asked(BaseModel):
    """What a rater was shown. The page returns it with the answer."""

    id: str
    text: str
    """A digest of the trace's text."""
    question: str
    """A digest of the failure that the rater was asked about."""


class Answer(Asked):
    judge: str
    label: Label | None
    severity: Severity | Literal[""] = ""
    note: TypedText = ""


class AnswersFile(BaseModel):
    evalbot_answers: Literal[1]
    """The version of this format."""
    rater: str | None
    show: list[str]
    answers: list[Answer]


@dataclass(frozen=True)
class LeftOut:
    answer: Answer
    reason: str


@dataclass
class MergeResult:
    merged: list[Answer] = field(default_factory=list)
    already_there: list[Answer] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    against_other_raters: list[Answer] = field(default_factory=list)
    """Merged answers from which another rater's label differs."""


def asked(snapshot: TraceSnapshot, slots: list[LabelSlot], show: Sequence[str]) -> Asked:
    first = slots[0]
    text = digest(snapshot.content_for(first, show))
    return Asked(id=first.trace.id, text=text, question=digest(first.criterion.config.failure, 8))


def read_answers(path: Path) -> AnswersFile:
    fix = 'Name the file that the exported page saved under "Save answers".'
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        raise InputError("This is not a file of answers.", fix=fix, file=str(path))
    try:
        answers = AnswersFile.model_validate(parse(text, str(path), 1))
    except ValidationError as error:
        cause = f"This is not a file of answers as evalbot writes them. {describe_invalid(error)}."
        raise InputError(cause, fix=fix, file=str(path)) from None
    seen = set()
    for answer in answers.answers:
        if (answer.judge, answer.id) in seen:
            raise InputError(
                f"There are two answers to one question on `{answer.id}`.", fix=fix, file=str(path)
            )
        seen.add((answer.judge, answer.id))
    return answers


def merge_answers(store: TraceStore, file: AnswersFile) -> MergeResult:
    result = MergeResult()

    def plan(snapshot: TraceSnapshot) -> Edits:
        edits: Edits = {}
        for answer in file.answers:
            edits |= _merge_one(snapshot, answer, file.show, result)
        return edits

    store.save(plan)
    return result


def _merge_one(snapshot: TraceSnapshot, answer: Answer, show: Sequence[str], result: MergeResult) -> Edits:
    slot = snapshot.slots.get(SlotKey(answer.judge, answer.id))
    if slot is None:
        result.left_out.append(LeftOut(answer, "the files under review do not ask this of that trace"))
        return {}
    reason = _obstacle(snapshot, slot, answer, show)
    if reason:
        result.left_out.append(LeftOut(answer, reason))
        return {}
    edits = _response(slot, answer).edits(snapshot, slot)
    if all(slot.text(place.field) == value for place, value in edits.items()):
        result.already_there.append(answer)
        return {}
    result.merged.append(answer)
    if answer.label and {slot.label_by(rater) for rater in slot.other_raters} - {answer.label, None}:
        result.against_other_raters.append(answer)
    return edits


def _obstacle(snapshot: TraceSnapshot, slot: LabelSlot, answer: Answer, show: Sequence[str]) -> str:
    """Why the answer must not be written, or a blank."""
    now = asked(snapshot, [slot], show)
    if now.text != answer.text:
        return "its text has changed since the export"
    if now.question != answer.question:
        return "the judge's `failure` sentence has changed since the export"
    if answer.label and slot.label not in (None, answer.label):
        return f"it has been labelled {slot.label} meanwhile, and the answer is {answer.label}"
    if answer.severity and slot.severity not in (None, answer.severity):
        return f"it has been rated {slot.severity} meanwhile, and the answer is {answer.severity}"
    return ""


def _response(slot: LabelSlot, answer: Answer) -> Response:
    """The answer as the page would have sent it. A note that is there already stays, above the new one."""
    response = Response()
    if answer.label != slot.label:
        response.label = answer.label
        response.severity = answer.severity
    elif answer.severity:
        response.severity = answer.severity
    old_note = slot.text(slot.rater.note.field(slot.trace))
    if answer.note.startswith(old_note) and answer.note:
        response.note = answer.note
    elif answer.note not in old_note:
        response.note = f"{old_note}\n{answer.note}"
    return response
