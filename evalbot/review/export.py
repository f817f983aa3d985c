"""`evalbot review --export`: the labelling page as one file, for a rater who has no checkout.

It holds the traces' text and the open questions, and no label, note or verdict.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.report.html import script_json
from evalbot.report.html.conversation import BlockTable, MessageBlock, with_markdown
from evalbot.review.answers import asked
from evalbot.review.items import ReviewItem
from evalbot.review.kept_offer import keep_offered
from evalbot.review.page import labelling_page
from evalbot.review.queues import queue
from evalbot.review.snapshot import TraceSnapshot
from evalbot.review.trace_view import Json, blocks_of, question_view

# Unless `--size` asks for more, a page stops here, so that it can be mailed and opens on a phone.
USUAL_MEGABYTES = 10


@dataclass(frozen=True)
class ExportedPage:
    html: str
    traces: int
    waiting: int
    """How many traces lack a label of this rater's, on the page or not."""
    answers_name: str
    """The name of the file that the page saves."""


def export_page(snapshot: TraceSnapshot, path: Path, size: int | None) -> ExportedPage:
    """A page with the first traces that lack a label of this rater's: `size` of them, or as many as fit."""
    waiting = _waiting_items(snapshot)
    if not waiting:
        fix = "To get a second opinion on them, name another rater with `--rater NAME`."
        raise InputError("There is nothing to export: this rater has labelled every trace.", fix=fix)
    contents = _Contents(snapshot)
    for item in waiting[:size]:
        contents.add(item)
        if size is None and contents.length > USUAL_MEGABYTES * 1_000_000:
            break
    exported = waiting[: len(contents.traces)]
    options = snapshot.scope.options
    answers_name = f"{path.stem}-answers.json"
    data = {
        "rater": options.rater,
        "judges": snapshot.scope.judges,
        "show": list(options.show),
        "offer": keep_offered(snapshot, exported),
        "answers_name": answers_name,
        "traces": contents.traces,
        "blocks": contents.blocks,
    }
    # The browser keeps answers under this id, so they never show up on another queue or another text.
    export_id = digest([options.rater, answers_name, contents.traces])
    html = labelling_page(
        "exported.html.j2", ["exported.js"], connects=False, export_id=export_id, data=script_json(data)
    )
    return ExportedPage(html, len(exported), len(waiting), answers_name)


@dataclass
class _Contents:
    """The traces of a page so far. Each refers to its blocks by index, so a repeated one is held once."""

    snapshot: TraceSnapshot
    traces: list[Json] = field(default_factory=list)
    blocks: list[MessageBlock] = field(default_factory=list)
    length: int = 0
    """Of all that, as JSON."""
    _table: BlockTable = field(default_factory=BlockTable)

    def add(self, item: ReviewItem) -> None:
        indexes = [self._table.index(block) for block in blocks_of(self.snapshot, item)]
        new_blocks = [with_markdown(block) for block in self._table.blocks[len(self.blocks) :]]
        trace = {"id": item.id, "questions": _open_questions(self.snapshot, item), "blocks": indexes}
        self.traces.append(trace)
        self.blocks += new_blocks
        self.length += len(
            json.dumps([trace, new_blocks], ensure_ascii=False, separators=(",", ":")).encode()
        )


def _waiting_items(snapshot: TraceSnapshot) -> list[ReviewItem]:
    """The traces that lack a label of this rater's, those most worth one first."""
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
