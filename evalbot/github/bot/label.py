"""`label`: the judge was right, so the golden trace gets the other label, and the reason as its note."""

from contextlib import suppress

from evalbot.core.errors import InputError, listed
from evalbot.core.verdicts import Stale, Verdict
from evalbot.core.vocabulary import Label
from evalbot.files.editing import set_fields
from evalbot.github.bot.commit import commit_written, require_pushable
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.github.bot.lookup import Found, find_trace
from evalbot.pipeline.base import moved_goalposts
from evalbot.pipeline.project import Project
from evalbot.pipeline.undeclared import first_rater
from evalbot.report.escaping import block, clip, one_line, prose
from evalbot.traces.fields import as_text
from evalbot.traces.golden import spelling


def label(context: Context) -> Reply:
    wanted, word, reason = context.command.split(2)
    if not reason or word.lower() not in ("pass", "fail"):
        raise misused("label ID pass|fail REASON")
    new: Label = "pass" if word.lower() == "pass" else "fail"
    project = context.project()
    found = _choose(project, find_trace(project, wanted), new)
    measurement, trace = found
    file, fields = trace.file or "", measurement.config.label.field
    if trace.label == new:
        return Reply(prose(f"Nothing to commit: `{trace.id}` is labelled {new} already."))
    if len(fields) > 1:
        fix = f"By hand: change your own rating in `{file}`, line {trace.line}."
        raise InputError(f"This label is the majority of {listed(fields)}.", fix=fix)
    value = spelling(new, measurement.config, measurement.golden)
    rater = first_rater(project, measurement.name, file)
    label_field, note_field = rater.label.field(trace), rater.note.field(trace)
    change = f"`{label_field}` to `{as_text(value)}` in `{file}`, line {trace.line}"
    by_hand = f"By hand: set {change}, and put the reason in `{note_field}`."
    require_pushable(context, by_hand)

    note = " | ".join(filter(None, [trace.note, reason]))
    edits = {trace.index: {label_field: value, note_field: note}}
    context.files.write(file, set_fields(context.files.read(file) or b"", file, edits, project.columns))
    # Reading it back refuses, before the commit, a label that would leave the judge unmeasurable.
    after = find_trace(context.project(), f"{measurement.name}:{trace.id}")[0]
    subject = f"Label {clip(one_line(trace.id), 50)} as {new}"
    said = [prose(f"Set {change}."), commit_written(context, f"{subject}\n\n{reason}", by_hand)]
    if any(isinstance(outcome, Stale) for outcome in after.measurement.evidence().outcomes.values()):
        said.append("The record lacks verdicts, which `/evalbot record` adds.")
    with suppress(InputError):
        if (moved := moved_goalposts(context.project(), context.base())).code:
            what = "; ".join(moved.reasons[:5])
            said.append(prose(f"The goalposts have moved: {what}. A second person accepts that with:"))
            return Reply(f"{' '.join(said)}\n\n{block(f'/evalbot accept {moved.code}')}")
    return Reply(" ".join(said))


def _choose(project: Project, matches: list[Found], new: Label) -> Found:
    """Where judges keep separate labels for one id, it is the one that the new label proves right."""
    labelled = [found for found in matches if not found.measurement.config.reference]
    if not labelled:
        raise InputError("This trace takes its label from a reference judge, not from a file.")
    vindicated = [
        found
        for found in labelled
        if isinstance(outcome := found.outcome, Verdict) and outcome.verdict == new != found.trace.label
    ]
    candidates = vindicated or labelled
    places = {
        (trace.file, trace.index, first_rater(project, measurement.name, trace.file or "").label.field(trace))
        for measurement, trace in candidates
    }
    if len(places) > 1:
        names = listed(f"{found.measurement.name}:{found.trace.id}" for found in candidates)
        raise InputError("Several judges have a label for this id.", fix=f"Name one of {names}.")
    return candidates[0]
