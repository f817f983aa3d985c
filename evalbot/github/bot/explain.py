"""`explain`: shows one golden trace with each judge's recorded verdict. It calls no model."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from evalbot.core.disclosure import is_held_out
from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import CELL_NAMES
from evalbot.gate.cases import quotation
from evalbot.gate.report.items import place_of
from evalbot.gate.result.parts import Part, Quoted
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.github.bot.lookup import Match, find_golden
from evalbot.report import COMMENT_CHARACTERS, render
from evalbot.report.blocks import Block, Bullets, Code, Outline, Paragraph, Section
from evalbot.report.destination import Destination
from evalbot.report.escaping import clip, wrapped
from evalbot.report.excerpts import excerpt

# Wrapping adds to the text, and the judges' reasoning needs room too.
_CHARACTERS_FOR_TRACES = COMMENT_CHARACTERS // 4
_CHARACTERS_FOR_A_REASONING = 700


class JudgeView(Quoted):
    """The trace as one judge saw it."""

    outcome: str
    held_out: bool


class Explanation(Part):
    is_golden: ClassVar[bool] = True

    views: list[JudgeView]


def explain(context: Context) -> Reply:
    wanted, _ = context.command.split(1)
    if not wanted:
        raise misused("explain ID")
    project = context.project()
    explanation = Explanation(views=[_view(match) for match in find_golden(project, wanted)])
    outline = partial(_outline, destination=context.destination)
    return Reply(render(outline, explanation, "markdown", quote=project.config.quote))


def _view(match: Match) -> JudgeView:
    judge = match.judge
    trace = match.trace
    held_out = is_held_out(trace.split, judge.mistakes.get(trace.id))
    if held_out:
        shown = quotation(trace, {}, None)
    else:
        shown = quotation(trace, judge.content(trace), judge.verdicts.get(trace.id))
    outcome = f"`{judge.name}`: {_outcome_in_words(match, held_out)}"
    return JudgeView(**shown, outcome=outcome, held_out=held_out)


def _outcome_in_words(match: Match, held_out: bool) -> str:
    judge = match.judge
    id = match.trace.id
    outcome = judge.outcomes.get(id)
    if outcome is None and match.trace.split == "train":
        return "not judged, as it is in `train`"
    if outcome is None:
        return "not judged, as it is unlabelled"
    if isinstance(outcome, Failure):
        return outcome.cause
    verdict = judge.verdicts.get(id)
    if verdict is None or id not in judge.cells:
        return "the record has no current verdict on it"

    remarks = [CELL_NAMES[judge.cells[id]]]
    severity = judge.mistakes.get(id)
    if severity:
        remarks.append(severity)
    if severity and judge.config.waivers.get(id):
        remarks.append(f"waived: {judge.config.waivers[id]}")
    if not held_out:
        remarks += [f"fails `{check}`" for check in verdict.failed_checks or ()]
    return f"labelled {judge.counted[id].label}, judged {verdict.verdict}: {', '.join(remarks)}"


def _outline(explanation: Explanation, destination: Destination) -> Outline:
    """A section for each line that has the id, since golden files may share one."""
    by_line = defaultdict(list)
    for view in explanation.views:
        by_line[view.file, view.line].append(view)
    room = _CHARACTERS_FOR_TRACES // len(by_line)
    sections = []
    for views in by_line.values():
        place, url = place_of(views[0], destination)
        sections.append(Section(f"`{place}`", list(_blocks(views, room)), url=url))
    return Outline(f"The golden trace `{explanation.views[0].id}`", body=sections)


def _blocks(views: list[JudgeView], room: int) -> Iterator[Block]:
    """Each judge's outcome, and then the trace's text, once."""
    outcomes = []
    fields: dict[str, str] = {}
    for view in views:
        outcomes.append(f"{view.outcome}. {clip(view.reasoning or '', _CHARACTERS_FOR_A_REASONING)}")
        fields.update(view.text)
    yield Bullets(outcomes)
    if fields:
        room_for_each = room // len(fields)
        lines = [f"{name}: {excerpt(text, room_for_each, whole=True)}" for name, text in fields.items()]
        yield Code(wrapped("\n".join(lines)))
    elif all(view.held_out for view in views):
        yield Paragraph("Its text is withheld so that nobody tunes on the `test` split.")
    else:
        yield Paragraph("Its text is withheld by `quote: none`.")
