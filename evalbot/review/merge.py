"""`evalbot review --merge`: applies the answers that an exported page saved, and overwrites nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.review.answers import Answer, AnswersFile, asked
from evalbot.review.decisions import Response
from evalbot.review.items import Edits, LabelSlot, SlotKey
from evalbot.review.kept_offer import kept_offer
from evalbot.review.opening import Say, add_product_traces
from evalbot.review.options import ReviewOptions
from evalbot.review.snapshot import TraceSnapshot
from evalbot.review.store import TraceStore


@dataclass(frozen=True)
class LeftOut:
    """An answer that was not written, and why."""

    answer: Answer
    reason: str


@dataclass
class MergeResult:
    """What became of each answer."""

    options: ReviewOptions
    uncounted_fields: list[str]
    """The rater's label fields that the config does not list."""
    merged: list[Answer] = field(default_factory=list)
    already_there: list[Answer] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    against_other_raters: list[Answer] = field(default_factory=list)
    """Merged answers from which another rater's label differs."""
    added: dict[str, set[str]] = field(default_factory=dict)
    """The ids of the product traces that were added, by file."""


def merge_answers(options: ReviewOptions, file: AnswersFile, say: Say) -> MergeResult:
    """Writes every answer whose trace and question are still as the rater saw them."""
    store = TraceStore(options)
    scope = store.snapshot().scope
    if file.offer:
        kept = kept_offer(scope, file.offer)
        if kept:
            store.offer(kept)
        else:
            add_product_traces(store, say)
    result = MergeResult(options, scope.uncounted_fields)

    def plan(snapshot: TraceSnapshot) -> Edits:
        edits: Edits = {}
        for answer in file.answers:
            slot = snapshot.slots.get(SlotKey(answer.judge, answer.id))
            if slot:
                edits |= _merge_one(snapshot, slot, answer, file.show, result)
            else:
                result.left_out.append(LeftOut(answer, _why_not_found(snapshot, answer)))
        return edits

    store.save(plan)
    return result


def merge_in_words(result: MergeResult) -> str:
    """The report of a merge, for a terminal."""
    rater = "the first rater"
    if result.options.rater:
        rater = f"`{result.options.rater}`"
    lines = [f"Merged {pluralize(len(result.merged), 'answer')} as {rater}."]
    if result.already_there:
        lines[0] += f" {pluralize(len(result.already_there), 'was', 'were')} there already."
    for file, ids in result.added.items():
        traces = pluralize(len(ids), "product trace")
        lines.append(f"Added {traces} to {file}. Redaction leaves people's names in, so read the diff.")
    if result.against_other_raters:
        disputed = dict.fromkeys(answer.id for answer in result.against_other_raters)
        traces = pluralize(len(disputed), "trace")
        lines.append(f"Another rater labelled {traces} otherwise: {listed(disputed, len(disputed))}.")
        lines.append(
            f'Both labels are kept. To compare them, open "Raters split" in: {result.options.command()}'
        )
    if result.left_out:
        lines.append(f"Left out {pluralize(len(result.left_out), 'answer')}:")
        lines += [f"  {_name_of(each.answer)}: {each.reason}." for each in result.left_out]
        lines.append(f"To label one yourself, run: {result.options.command('--trace', 'ID')}")
    if result.merged and result.uncounted_fields:
        fields = listed(result.uncounted_fields, len(result.uncounted_fields))
        lines.append(f"The gate ignores these labels until `label` in the config also lists {fields}.")
    return "\n".join(lines)


def _name_of(answer: Answer) -> str:
    if not answer.judge:
        return f"`{answer.id}`"
    return f"`{answer.id}` for `{answer.judge}`"


def _why_not_found(snapshot: TraceSnapshot, answer: Answer) -> str:
    if answer.judge not in [criterion.name for criterion in snapshot.scope.criteria]:
        return "this command does not review that question, so name the files and judges of the export"
    if answer.id.startswith("product-"):
        return "this checkout does not have that product trace, so name its file with `--traces`"
    return "the trace is no longer in its file"


def _merge_one(
    snapshot: TraceSnapshot, slot: LabelSlot, answer: Answer, show: Sequence[str], result: MergeResult
) -> Edits:
    """The edits for one answer. It notes in `result` what became of it."""
    reason = _obstacle(snapshot, slot, answer, show)
    if reason:
        result.left_out.append(LeftOut(answer, reason))
        return {}
    edits = _response(slot, answer).edits(snapshot, slot)
    if all(slot.text(place.field) == value for place, value in edits.items()):
        result.already_there.append(answer)
        return {}
    result.merged.append(answer)
    if not slot.is_in_file:
        result.added.setdefault(snapshot.files[slot.path].name, set()).add(snapshot.item_of(slot).id)
    if answer.label and slot.other_labels - {answer.label}:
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
