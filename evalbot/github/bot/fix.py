"""`fix` proposes an edit to a judge, and `apply` commits it.

Any workflow can write or change the bot's comments and artifacts, so nothing is kept between the two. The
`apply` command spells out the whole edit in a person's own comment, and its record is asked for afresh.
"""

import json
from dataclasses import asdict
from functools import cache

from pydantic import TypeAdapter, ValidationError

from evalbot.align.aligning import DEFAULT_MAX_CALLS, align
from evalbot.align.looks import Looks
from evalbot.align.proposal import EditableJudge, Proposal
from evalbot.align.report import outline
from evalbot.core.digest import digest
from evalbot.core.disclosure import may_quote
from evalbot.core.errors import InputError, listed
from evalbot.gate.result.gate import judge_named
from evalbot.github.api import WRITERS
from evalbot.github.authors import request_line
from evalbot.github.bot.committing import commit
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.github.comments import read_comments
from evalbot.pipeline.gating import run_gate
from evalbot.pipeline.looks import LOOKS
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.report import render
from evalbot.report.blocks import Code, Paragraph
from evalbot.report.escaping import prose


def fix(context: Context) -> Reply:
    name, rest = context.command.split(1)
    if not name or rest:
        raise misused("fix JUDGE")
    by_hand = _by_hand(context, name)
    caller = context.caller_for_a_commit(by_hand, DEFAULT_MAX_CALLS)
    project = _with_looks_of_base(context)
    if not may_quote(project.config.quote, golden=True):
        cause = "A proposed edit can repeat golden traces, which `quote: none` keeps off GitHub."
        raise InputError(cause, fix=by_hand)

    editable = EditableJudge(project, name)
    earlier_requests = _fix_requests(context, name)[:-1]
    result = align(project, name, caller, earlier_looks=earlier_requests)
    proposal = Proposal(tuple(result.rules), tuple(result.examples))

    edit = json.dumps(asdict(proposal), ensure_ascii=False)
    warning = "A model wrote this after reading traces, so read it first."
    how_to_apply = (
        Paragraph(f"{warning} To commit it with its record, comment:"),
        Code(f"/evalbot apply `{name}` {_code(editable, proposal)} {edit}"),
    )
    result = result.model_copy(update={"files_written": []})
    quote = project.config.quote
    report = render(lambda shown: outline(shown, how_to_apply), result, "markdown", quote=quote)
    return Reply(report, result.status)


def apply(context: Context) -> Reply:
    name, code, edit = context.command.split(2)
    proposal = _parse_proposal(edit)
    by_hand = _by_hand(context, name)
    caller = context.caller_for_a_commit(by_hand, DEFAULT_MAX_CALLS)
    editable = EditableJudge(context.project(), name)
    if not proposal or code != _code(editable, proposal):
        cause = f"This is not what was proposed for `{name}` as it is at {context.head}."
        raise InputError(cause, fix=f"If the judge has changed since, comment `/evalbot fix {name}` again.")
    objection = editable.objection(proposal)
    if objection:
        raise InputError(f"The edit is refused, since {objection.rstrip('.')}.")

    for path, data in editable.files(proposal).items():
        context.files.write(path, data)
    project = context.project()
    result = run_gate(project, GateRequest(judges=[name]), caller)
    judge = judge_named(result, name)
    reasons = "; ".join(judge.reasons)
    unwaived_errors = [problem for problem in judge.problems if problem.id not in editable.config.waivers]
    if judge.stale or unwaived_errors:
        cause = f"Nothing was committed, since some traces got no verdict: {reasons}."
        stopped = context.job.runner.mask(caller.stopped or "")
        return Reply(prose(f"{cause} {stopped} {result.usage.in_words}"), "undecided")

    looks = Looks(project, name)
    for comment_id in _fix_requests(context, name):
        looks.note(comment_id)
    message = f"Align the judge {name}\n\n{request_line(context.login, context.pull)}"
    committed = commit(context, message, by_hand)

    state = f"still blocked: {reasons}" if judge.status == "blocked" else "within its budget"
    sentences = [f"On fresh verdicts, `{name}` is {state}."]
    dependents = editable.others_changed(proposal)
    if dependents:
        sentences.append(f"These judges use it, so comment `/evalbot record` for them: {listed(dependents)}.")
    sentences.append(result.usage.in_words)
    return Reply(f"{committed} {prose(' '.join(sentences))}", judge.status)


def _parse_proposal(edit: str) -> Proposal:
    try:
        return TypeAdapter(Proposal).validate_json(edit)
    except ValidationError:
        advice = "Copy the whole line that `/evalbot fix` gave."
        raise InputError("The proposal in this command is incomplete.", fix=advice) from None


def _with_looks_of_base(context: Context) -> Project:
    """The head's project, with the base's looks at `test`. So removing one gains a pull request nothing."""
    revisions = context.job.revisions
    on_base = revisions.files(context.pull.base.sha).blobs
    looks = {path: blob for path, blob in on_base.items() if f"{LOOKS}/" in path}
    return context.project(revisions.snapshot({**context.files.blobs, **looks}))


def _code(editable: EditableJudge, proposal: Proposal) -> str:
    """A checksum that ties the edit to the judge on which it was measured."""
    return digest([editable.judge(Proposal()).settings, asdict(proposal)], 8)


def _by_hand(context: Context, name: str) -> str:
    command = context.job.inputs.command("align", name, "--apply")
    return f"By hand: run `{command}` with a key, and commit what it writes."


def _fix_requests(context: Context, name: str) -> list[int]:
    """The ids of the comments that ran `fix` on this judge.

    `fix` commits nothing, so until `apply` does, each of them stands for one look at `test`.
    """
    api = context.job.api
    permission = cache(api.permission)
    ids = []
    for comment in read_comments(api, context.pull.number):
        command = comment.command
        asks_for_fix = command is not None and command.name == "fix" and command.split(1) == [name, ""]
        if asks_for_fix and permission(comment.user.login) in WRITERS:
            ids.append(comment.id)
    return ids
