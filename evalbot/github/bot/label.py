"""`label`: commits a golden trace's new label, with the reason as its note. It calls no model."""

from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Stale
from evalbot.core.vocabulary import Label
from evalbot.files.editing import set_fields
from evalbot.github.authors import request_line
from evalbot.github.bot.committing import commit
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.github.bot.lookup import Match, find_golden
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import readers
from evalbot.report.escaping import block, clip, one_line, prose
from evalbot.traces.fields import as_text
from evalbot.traces.golden import RaterFields, spelling

_LABELS: dict[str, Label] = {"pass": "pass", "fail": "fail"}


def label(context: Context) -> Reply:
    wanted, word, reason = context.command.split(2)
    new_label = _LABELS.get(word.lower())
    if not reason or new_label is None:
        raise misused("label ID pass|fail REASON")
    project = context.project()
    match = _choose(project, find_golden(project, wanted), new_label)
    judge = match.judge
    trace = match.trace
    file = trace.file or ""
    if trace.label == new_label:
        return Reply(prose(f"Nothing to commit: `{trace.id}` is labelled {new_label} already."))
    if len(judge.config.label.field) > 1:
        fix = f"By hand: change your own rating in `{file}`, line {trace.line}."
        raise InputError(f"This label is the majority of {listed(judge.config.label.field)}.", fix=fix)

    value = spelling(new_label, judge.config, judge.traces)
    fields = _rater_fields(project, match)
    label_field = fields.label.field(trace)
    note_field = fields.note.field(trace)
    change = f"`{label_field}` to `{as_text(value)}` in `{file}`, line {trace.line}"
    by_hand = f"By hand: set {change}, and put the reason in `{note_field}`."
    context.require_pushable(by_hand)

    note = f"{trace.note} | {reason}" if trace.note else reason
    edits = {trace.index: {label_field: value, note_field: note}}
    context.files.write(file, set_fields(context.files.read(file) or b"", file, edits, project.columns))
    # Reading it back refuses, before the commit, a label that would leave the judge unmeasurable.
    relabelled = measure(context.project(), judge.name).evidence()

    subject = f"Label {clip(one_line(trace.id), 50)} as {new_label}"
    message = f"{subject}\n\n{reason}\n\n{request_line(context.login, context.pull)}"
    sentences = [prose(f"Set {change}."), commit(context, message, by_hand)]
    if any(isinstance(outcome, Stale) for outcome in relabelled.outcomes.values()):
        sentences.append("The record lacks verdicts, which `/evalbot record` adds.")
    sentences.append(_how_to_accept(context))
    return Reply(" ".join(sentences).strip())


def _how_to_accept(context: Context) -> str:
    """Markdown on the goalposts that the pull request moves by now. It is empty if there are none."""
    try:
        moved = context.moved_goalposts()
    except InputError:
        return ""
    if not moved.reasons:
        return ""
    what = f"The goalposts have moved: {'; '.join(moved.reasons[:5])}."
    who = "Someone with write access, other than you and the pull request's author, accepts that with"
    if context.login == context.pull.user.login:
        who = "A second person with write access accepts that with"
    if moved.code is None:
        return prose(f"{what} {who} the check's code.")
    return f"{prose(f'{what} {who}:')}\n\n{block(f'/evalbot accept {moved.code}')}"


def _choose(project: Project, matches: list[Match], new_label: Label) -> Match:
    """The label to change. Where judges keep their own for one id, it is that of the judge who was right."""
    labelled = [match for match in matches if not match.judge.config.reference]
    if not labelled:
        raise InputError("This trace takes its label from a reference judge, not from a file.")
    disputed = [match for match in labelled if _is_disputed(match, new_label)]
    candidates = disputed or labelled
    cells = set()
    for match in candidates:
        field = _rater_fields(project, match).label.field(match.trace)
        cells.add((match.trace.file, match.trace.index, field))
    if len(cells) > 1:
        names = listed(match.judge.name for match in candidates)
        fix = "Write `JUDGE:ID` in place of the id, with the judge whose label should change."
        raise InputError(f"Several judges have a label of their own for this id: {names}.", fix=fix)
    return candidates[0]


def _is_disputed(match: Match, new_label: Label) -> bool:
    """Whether the judge's verdict is a mistake now, and would be right under the new label."""
    return match.trace.id in match.judge.mistakes and match.trace.label != new_label


def _rater_fields(project: Project, match: Match) -> RaterFields:
    """The fields for the label and its note. They depend on which other judges read the file."""
    file = (project.tree.root / (match.trace.file or "")).resolve()
    configs = [project.config.judges[name] for name in readers(project, file)]
    return RaterFields.of(match.judge.name, match.judge.config, configs)
