"""`explain` and `label`: the commands on one golden trace, named as `ID` or `JUDGE:ID`. They make no call."""

from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

from evalbot.core.disclosure import is_held_out
from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Failure, Stale
from evalbot.core.vocabulary import CELL_NAMES, Label
from evalbot.files.editing import set_fields
from evalbot.gate.cases import quotation
from evalbot.gate.evidence import Evidence
from evalbot.gate.report.items import place_of
from evalbot.gate.result.parts import Part, Quoted
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import readers
from evalbot.report import COMMENT_CHARACTERS, render
from evalbot.report.blocks import Block, Bullets, Code, Outline, Paragraph, Section
from evalbot.report.escaping import block, clip, one_line, prose, wrapped
from evalbot.report.excerpts import excerpt
from evalbot.traces.fields import as_text
from evalbot.traces.golden import RaterFields, spelling
from evalbot.traces.trace import GoldenTrace

Found = tuple[Evidence, GoldenTrace]


class JudgeView(Quoted):
    finding: str
    held_out: bool


class Explanation(Part):
    is_golden: ClassVar[bool] = True

    views: list[JudgeView]


def explain(context: Context) -> Reply:
    wanted, _ = context.command.split(1)
    if not wanted:
        raise misused("explain ID")

    def outline(shown: Explanation) -> Outline:
        # Golden files may share an id.
        by_place: dict[tuple[str | None, str | None], list[JudgeView]] = {}
        for view in shown.views:
            by_place.setdefault(place_of(view, context.job.destination(context.pull)), []).append(view)
        # Wrapping adds to the text, and the judges' reasoning needs room too.
        room = COMMENT_CHARACTERS // 4 // len(by_place)
        sections = [Section(f"`{at}`", [*_blocks(by_place[at, url], room)], url=url) for at, url in by_place]
        return Outline(f"The golden trace `{shown.views[0].id}`", body=sections)

    project = context.project()
    explanation = Explanation(views=[_view(*found) for found in _find(project, wanted)])
    return Reply(render(outline, explanation, "markdown", quote=project.config.quote))


def label(context: Context) -> Reply:
    """The judge was right, so the trace gets the other label, and the reason as its note."""
    wanted, word, reason = context.command.split(2)
    if not reason or word.lower() not in ("pass", "fail"):
        raise misused("label ID pass|fail REASON")
    new: Label = "pass" if word.lower() == "pass" else "fail"
    project = context.project()
    judge, trace = _choose(project, _find(project, wanted), new)
    file, fields = trace.file or "", judge.config.label.field
    if trace.label == new:
        return Reply(prose(f"Nothing to commit: `{trace.id}` is labelled {new} already."))
    if len(fields) > 1:
        fix = f"By hand: change your own rating in `{file}`, line {trace.line}."
        raise InputError(f"This label is the majority of {listed(fields)}.", fix=fix)
    value = spelling(new, judge.config, judge.traces)
    rater = _rater(project, judge, trace)
    label_field, note_field = rater.label.field(trace), rater.note.field(trace)
    change = f"`{label_field}` to `{as_text(value)}` in `{file}`, line {trace.line}"
    by_hand = f"By hand: set {change}, and put the reason in `{note_field}`."
    context.require_pushable(by_hand)

    note = " | ".join(filter(None, [trace.note, reason]))
    edits = {trace.index: {label_field: value, note_field: note}}
    context.files.write(file, set_fields(context.files.read(file) or b"", file, edits, project.columns))
    # Reading it back refuses, before the commit, a label that would leave the judge unmeasurable.
    after = Measurement(context.project(), judge.name).evidence()
    subject = f"Label {clip(one_line(trace.id), 50)} as {new}"
    said = [prose(f"Set {change}."), context.commit(f"{subject}\n\n{reason}", by_hand)]
    if any(isinstance(outcome, Stale) for outcome in after.outcomes.values()):
        said.append("The record lacks verdicts, which `/evalbot record` adds.")
    with suppress(InputError):
        if (moved := context.moved_goalposts()).reasons:
            how = f":\n\n{block(f'/evalbot accept {moved.code}')}" if moved.code else " the check's code."
            what = "; ".join(moved.reasons[:5])
            said.append(prose(f"The goalposts have moved: {what}. A second person accepts that with") + how)
    return Reply(" ".join(said))


def _find(project: Project, wanted: str) -> list[Found]:
    """One for each judge that has it."""
    traces = [(name, trace) for name in project.select() for trace in project.golden(name)]
    matches = [(name, trace) for name, trace in traces if wanted in (trace.id, f"{name}:{trace.id}")]
    if not matches:
        # The id may be a product trace's, so a golden id that looks like it is no help.
        fix = "The bot sees only golden traces. For one of the product's, see the check's comment."
        raise InputError(f"There is no golden trace `{wanted[:80]}`.", fix=fix)
    return [(Measurement(project, name).evidence(), trace) for name, trace in matches]


def _choose(project: Project, matches: list[Found], new: Label) -> Found:
    """Where judges keep separate labels for one id, it is the one that the new label proves right."""
    if not (labelled := [(judge, trace) for judge, trace in matches if not judge.config.reference]):
        raise InputError("This trace takes its label from a reference judge, not from a file.")
    candidates = [
        (judge, t) for judge, t in labelled if t.id in judge.mistakes and t.label != new
    ] or labelled
    if len({(t.file, t.index, _rater(project, judge, t).label.field(t)) for judge, t in candidates}) > 1:
        names = listed(f"{judge.name}:{trace.id}" for judge, trace in candidates)
        raise InputError("Several judges have a label for this id.", fix=f"Name one of {names}.")
    return candidates[0]


def _rater(project: Project, judge: Evidence, trace: GoldenTrace) -> RaterFields:
    """Where the label and its note go depends on the other judges that read the file."""
    beside = readers(project, (project.tree.root / (trace.file or "")).resolve())
    return RaterFields.of(judge.name, judge.config, [project.config.judges[name] for name in beside])


def _view(judge: Evidence, trace: GoldenTrace) -> JudgeView:
    id, severity = trace.id, judge.mistakes.get(trace.id)
    held_out, verdict = is_held_out(trace.split, severity), judge.verdicts.get(id)
    if (outcome := judge.outcomes.get(id)) is None:
        finding = "not judged, as it is " + ("in `train`" if trace.split == "train" else "unlabelled")
    elif not (verdict and id in judge.cells):
        finding = outcome.cause if isinstance(outcome, Failure) else "its verdict is stale"
    else:
        waiver = severity and judge.config.waivers.get(id)
        words = [CELL_NAMES[judge.cells[id]], severity, waiver and f"waived: {waiver}"]
        words += [] if held_out else [f"fails `{check}`" for check in verdict.failed_checks or ()]
        sides = f"labelled {judge.counted[id].label}, judged {verdict.verdict}"
        finding = f"{sides}: {', '.join(filter(None, words))}"
    shown = quotation(trace, {}, None) if held_out else quotation(trace, judge.content(trace), verdict)
    return JudgeView(**shown, finding=f"`{judge.name}`: {finding}", held_out=held_out)


def _blocks(views: list[JudgeView], room: int) -> Iterator[Block]:
    yield Bullets([f"{view.finding}. {clip(view.reasoning or '', 700)}" for view in views])
    if fields := {name: text for view in views for name, text in view.text.items()}:
        texts = (f"{name}: {excerpt(text, room // len(fields), whole=True)}" for name, text in fields.items())
        yield Code(wrapped("\n".join(texts)))
    elif all(view.held_out for view in views):
        yield Paragraph("Its text is withheld so that nobody tunes on the `test` split.")
    else:
        yield Paragraph("Its text is withheld by `quote: none`.")
