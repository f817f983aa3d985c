"""`fix` proposes an edit to a judge, and `apply` commits it.

Any workflow can write or change the bot's comments and artifacts, so nothing is kept between the two. The
`apply` command spells out the whole edit in a person's own comment, and its record is asked for afresh.
"""

import json
import shlex
from dataclasses import asdict

from pydantic import TypeAdapter, ValidationError

from evalbot.align.mending import DEFAULT_MAX_CALLS, align
from evalbot.align.proof import Looks
from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.report import outline
from evalbot.core.digest import digest
from evalbot.core.disclosure import may_quote
from evalbot.core.errors import InputError, listed
from evalbot.gate.result import judge_named
from evalbot.github.api import WRITERS
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.project import LOOKS
from evalbot.report import render
from evalbot.report.blocks import Code, Paragraph
from evalbot.report.escaping import prose


def fix(context: Context) -> Reply:
    name, rest = context.command.split(1)
    if not name or rest:
        raise misused("fix JUDGE")
    by_hand, api = _by_hand(context, name), context.job.api
    caller = context.caller_for_a_commit(by_hand, DEFAULT_MAX_CALLS)
    # The base's looks at `test` count, so a pull request gains nothing by removing one.
    on_base = api.files(context.pull.base.sha).blobs
    looks = {path: blob for path, blob in on_base.items() if f"{LOOKS}/" in path}
    project = context.project(api.snapshot({**context.files.blobs, **looks}))
    if not may_quote(project.config.quote, golden=True):
        cause = "An edit can repeat the traces that its writer read, which `quote: none` keeps off GitHub."
        raise InputError(cause, fix=by_hand)
    editable = EditableJudge(project, name)
    result = align(project, name, caller, earlier_looks=_fix_comments(context, name)[:-1])
    proposal = Proposal(tuple(result.rules), tuple(result.examples))
    edit = json.dumps(asdict(proposal), ensure_ascii=False)
    command = f"/evalbot apply `{name}` {_code(editable, proposal)} {edit}"
    warning = "A model wrote this after reading traces, so read it first."
    how = (Paragraph(f"{warning} To commit it with its record, comment:"), Code(command))
    result = result.model_copy(update={"files_written": []})
    report = render(lambda shown: outline(shown, how), result, "markdown", quote=project.config.quote)
    return Reply(report, result.status)


def apply(context: Context) -> Reply:
    name, code, edit = context.command.split(2)
    try:
        proposal = TypeAdapter(Proposal).validate_json(edit)
    except ValidationError:
        advice = "Copy the line that `/evalbot fix` gave."
        raise InputError("This is no whole proposal.", fix=advice) from None
    caller = context.caller_for_a_commit(_by_hand(context, name), DEFAULT_MAX_CALLS)
    editable = EditableJudge(context.project(), name)
    if not proposal or code != _code(editable, proposal):
        cause = f"This is not what was proposed for `{name}` as it is at {context.head}."
        raise InputError(cause, fix=f"If the judge has changed since, comment `/evalbot fix {name}` again.")
    if objection := editable.objection(proposal):
        raise InputError(f"The edit is refused, since {objection.rstrip('.')}.")
    for path, data in editable.files(proposal).items():
        context.files.write(path, data)
    project = context.project()
    result = run_gate(project, GateRequest(judges=[name]), caller)
    judge = judge_named(result, name)
    reasons, spent = "; ".join(judge.reasons), result.usage.in_words
    if judge.stale or any(problem.id not in editable.config.waivers for problem in judge.problems):
        said = f"Nothing was committed, since the record is not whole: {reasons}. {caller.stopped or ''}"
        return Reply(prose(f"{said} {spent}"), "undecided")
    looks = Looks(project, name)
    for comment in _fix_comments(context, name):
        looks.note(comment)
    committed = context.commit(f"Align the judge {name}", _by_hand(context, name))
    state = f"still blocked: {reasons}" if judge.status == "blocked" else "within its budget"
    said = f"Asked afresh, `{name}` is {state}."
    if others := editable.others_changed(proposal):
        said += f" Built on this change, and in need of `/evalbot record`: {listed(others)}."
    return Reply(f"{committed} {prose(f'{said} {spent}')}", judge.status)


def _code(editable: EditableJudge, proposal: Proposal) -> str:
    """Ties the edit to the judge that it was proven against."""
    return digest([editable.judge(Proposal()).settings, asdict(proposal)], 8)


def _by_hand(context: Context, name: str) -> str:
    command = shlex.join(["evalbot", "align", name, "--config", context.job.inputs.config, "--apply"])
    return f"By hand: run `{command}` with a key, and commit what it writes."


def _fix_comments(context: Context, name: str) -> list[int]:
    """`fix` commits nothing, so until `apply` does, each of these stands for a look at `test`."""
    api, comments = context.job.api, context.job.api.comments(context.pull.number)
    asked = [c for c in comments if c.command and (c.command.name, *c.command.split(1)) == ("fix", name, "")]
    writers = {login for login in {c.user.login for c in asked} if api.permission(login) in WRITERS}
    return [comment.id for comment in asked if comment.user.login in writers]
