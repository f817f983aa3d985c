"""`evalbot review --export`: the labelling page as one file, for a rater who has no checkout.

It holds the traces' text and the open questions, and no label, note or verdict.
"""

from dataclasses import dataclass
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.report.html import script_json
from evalbot.report.html.conversation import BlockTable, message_blocks, with_markdown
from evalbot.review.answers import asked
from evalbot.review.items import ReviewItem
from evalbot.review.page import labelling_page
from evalbot.review.queues import queue
from evalbot.review.snapshot import TraceSnapshot
from evalbot.review.trace_view import Json, question_view, repeated_prompts


@dataclass(frozen=True)
class ExportedPage:
    html: str
    traces: int
    answers_name: str
    """The name of the file that the page saves."""


def export_page(snapshot: TraceSnapshot, path: Path, size: int | None) -> ExportedPage:
    """A page with the traces that lack a label of this rater's, or with the first `size` of them."""
    items = _waiting_items(snapshot)[:size]
    if not items:
        fix = "To get a second opinion on them, name another rater with `--rater NAME`."
        raise InputError("There is nothing to export: this rater has labelled every trace.", fix=fix)
    prompts = repeated_prompts(snapshot, items)
    shared = BlockTable()
    traces: list[Json] = []
    for item in items:
        blocks = message_blocks(snapshot.content(item), prompts.__contains__)
        indexes = [shared.index(block) for block in blocks]
        traces.append({"id": item.id, "questions": _open_questions(snapshot, item), "blocks": indexes})
    options = snapshot.scope.options
    answers_name = f"{path.stem}-answers.json"
    data = {
        "rater": options.rater,
        "judges": snapshot.scope.judges,
        "show": list(options.show),
        "answers_name": answers_name,
        "traces": traces,
        "blocks": [with_markdown(block) for block in shared.blocks],
    }
    # The browser keeps answers under this id, so they never show up on another queue or another text.
    export_id = digest([options.rater, answers_name, traces])
    html = labelling_page(
        "exported.html.j2", ["exported.js"], connects=False, export_id=export_id, data=script_json(data)
    )
    return ExportedPage(html, len(items), answers_name)


def _waiting_items(snapshot: TraceSnapshot) -> list[ReviewItem]:
    waiting: dict[str, ReviewItem] = {}
    for name in ("changed", "product", "drawn", "unlabelled"):
        for item in queue(snapshot, name):
            waiting.setdefault(item.id, item)
    return list(waiting.values())


def _open_questions(snapshot: TraceSnapshot, item: ReviewItem) -> list[Json]:
    """The questions that this rater has not answered.

    "Nothing else is wrong" clears a trace of every failure, so it is asked only beside all the others.
    """
    is_untouched = not any(slot.label for slot in item.slots)
    questions = []
    for judge, slots in item.questions().items():
        if not slots[0].label and (judge or is_untouched):
            origin = asked(snapshot, slots, snapshot.scope.options.show)
            questions.append(question_view(slots) | {"asked": origin.model_dump()})
    return questions
