"""One trace as the page gets it. Until it has all this rater's labels, nothing in it hints at an answer."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalbot.core.verdicts import Location
from evalbot.report.html.conversation import (
    MessageBlock,
    message_blocks,
    readable_texts,
    system_prompts,
    with_markdown,
)
from evalbot.report.html.marks import marks_of
from evalbot.review.items import LabelSlot, ReviewItem
from evalbot.review.modes import noted_trace
from evalbot.review.snapshot import TraceSnapshot

Json = dict[str, Any]

# How many traces are looked at to tell whether a system prompt repeats.
_COMPARED_TRACES = 20
# In characters. That is about a screenful on a phone.
_LONG_PROMPT = 1000


@dataclass(frozen=True)
class PagePosition:
    """Where on the page a trace is shown."""

    judge: str = ""
    """Blank when the page shows all judges."""
    queue: str = ""


def trace_view(snapshot: TraceSnapshot, id: str, position: PagePosition) -> Json:
    """The trace's text, its questions and this rater's answers."""
    item = snapshot.item(id, position.judge)
    blocks = blocks_of(snapshot, item)
    view = labels_view(snapshot, id, position)
    view["blocks"] = [with_markdown(block) for block in blocks]
    view["marks"] = [mark._asdict() for mark in marks_of(_disputed_locations(item), blocks)]
    return view


def blocks_of(snapshot: TraceSnapshot, item: ReviewItem) -> list[MessageBlock]:
    """The trace's text, laid out. A system prompt starts folded if it is long or other traces have it."""

    def is_folded(prompt: str) -> bool:
        if len(prompt) > _LONG_PROMPT:
            return True
        others = (other for other in snapshot.items().values() if other.id != item.id)
        compared = islice(others, _COMPARED_TRACES)
        return any(prompt in system_prompts(snapshot.content(other)) for other in compared)

    return message_blocks(snapshot.content(item), is_folded)


def labels_view(snapshot: TraceSnapshot, id: str, position: PagePosition) -> Json:
    """All but the trace's text, which a save leaves as it is."""
    item = snapshot.item(id, position.judge)
    # Anywhere else, a rater could read the others' labels and then undo their own to copy them.
    shows_raters = position.queue == "raters" and item.raters_split
    questions = []
    for slots in item.questions().values():
        questions.append(question_view(slots) | _answer(item, slots, shows_raters))
    new_in_files = [slot.trace.file for slot in item.slots if not slot.is_in_file]
    view = {
        "id": id,
        "version": snapshot.version(item),
        "place": "",
        "split": None,
        "added_to": list(dict.fromkeys(new_in_files)),
        "second_look": item.needs_second_look,
        "mode": "",
        "questions": questions,
    }
    if item.slots[0].is_in_file:
        view |= {"place": f"{item.trace.file}:{item.trace.line}", "split": item.trace.split}
    if item.is_labelled:
        view["mode"] = snapshot.mode(item)
    return view


def question_view(slots: list[LabelSlot]) -> Json:
    """What is asked, without any answer."""
    failures = dict.fromkeys(slot.criterion.config.failure for slot in slots)
    return {
        "judge": slots[0].judge,
        "names": [slot.judge for slot in slots],
        "failure": " Or: ".join(filter(None, failures)),
    }


def search(snapshot: TraceSnapshot, judge: str, words: str) -> list[str]:
    """The trace with that id, then those that have the words in their id, text or this rater's notes."""
    wanted = words.strip().casefold()
    found = []
    for item in snapshot.items(judge).values():
        searched = [item.id, noted_trace(item).note, snapshot.content(item)]
        if any(wanted in text.casefold() for text in readable_texts(searched)):
            found.append(item.id)
    return sorted(found, key=lambda id: id.casefold() != wanted)


def _disputed_locations(item: ReviewItem) -> list[Location]:
    """Where the rules that disagree with this rater's pass found a failure."""
    if not item.is_disputed:
        return []
    locations: list[Location] = []
    for slot in item.slots:
        verdict = slot.criterion.verdict(slot.trace)
        if verdict and slot.is_disputed:
            locations += verdict.locations or []
    return locations


def _answer(item: ReviewItem, slots: list[LabelSlot], shows_raters: bool) -> Json:
    first = slots[0]
    answer: Json = {
        "field": first.label_field,
        "label": first.label,
        "severity": first.severity or "",
        "note": first.note,
        "revealed": None,
    }
    if not first.label:
        # A note that this judge only falls back to was written about another.
        answer["note"] = first.text(first.rater.note.field(first.trace))
    elif item.is_labelled:
        answer["revealed"] = {
            "verdicts": [_verdict(slot) for slot in slots if slot.judge],
            "disputed": any(slot.is_disputed for slot in slots),
            "raters": [],
        }
        if shows_raters:
            answer["revealed"]["raters"] = _other_raters(first)
    return answer


def _other_raters(slot: LabelSlot) -> list[Json]:
    raters = []
    for rater in slot.other_raters:
        label = slot.label_by(rater)
        if label:
            name = rater.label.source(slot.trace)
            raters.append({"name": name, "label": label, "note": rater.note.read(slot.trace)})
    return raters


def _verdict(slot: LabelSlot) -> Json:
    view = {"judge": slot.judge, "verdict": None, "reasoning": None, "settled": ""}
    if slot.is_held_out:
        return view | {"held_out": True}
    verdict = slot.criterion.verdict(slot.trace)
    if verdict:
        view |= {"verdict": verdict.verdict, "reasoning": verdict.reasoning}
    return view | {"held_out": False, "settled": slot.settled_as}
