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
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.gate.result import judge_named
from evalbot.github.bot.commit import commit_written, require_pushable
from evalbot.github.bot.context import Context, Reply, misused
from evalbot.github.commands import Command
from evalbot.github.consent import can_write
from evalbot.pipeline.asking import Asker
from evalbot.pipeline.base import Base, BaseSource, lost_looks
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.project import Project
from evalbot.report import render
from evalbot.report.blocks import Code, Paragraph
from evalbot.report.escaping import prose


def fix(context: Context) -> Reply:
    name, rest = context.command.split(1)
    if not name or rest:
        raise misused("fix JUDGE")
    project, asker = context.project(), _asker(context, name)
    if not may_quote(project.config.quote, golden=True):
        cause = (
            "An edit can repeat the traces that its writer read, and `quote: none` keeps those off GitHub."
        )
        raise InputError(cause, fix=_by_hand(context, name))
    editable = EditableJudge(project, name)
    _restore_looks(context, project)
    result = align(project, name, asker, earlier_looks=_fix_comments(context, name)[:-1])
    proposal = Proposal(tuple(result.rules), tuple(result.examples))
    edit = json.dumps(asdict(proposal), ensure_ascii=False)
    command = f"/evalbot apply `{name}` {_code(editable, proposal)} {edit}"
    advice = (
        "A model wrote this after reading traces, so read it first. To commit it with its record, comment:"
    )
    how = (Paragraph(advice), Code(command))
    result = result.model_copy(update={"files_written": []})
    report = render(lambda shown: outline(shown, how), result, "markdown", quote=project.config.quote)
    return Reply(report, EXIT_CODES[result.status])


def apply(context: Context) -> Reply:
    name, code, edit = context.command.split(2)
    try:
        proposal = TypeAdapter(Proposal).validate_json(edit)
    except ValidationError:
        raise InputError(
            "This is no whole proposal.", fix="Copy the line that `/evalbot fix` gave."
        ) from None
    asker, editable = _asker(context, name), EditableJudge(context.project(), name)
    if not proposal or code != _code(editable, proposal):
        cause = f"This is not what was proposed for `{name}` as it is at {context.head}."
        raise InputError(cause, fix=f"If the judge has changed since, comment `/evalbot fix {name}` again.")
    if objection := editable.objection(proposal):
        raise InputError(f"The edit is refused, since {objection.rstrip('.')}.")
    for path, data in editable.files(proposal).items():
        context.files.write(path, data)
    project = context.project()
    result = run_gate(project, GateRequest(judges=[name]), asker)
    judge = judge_named(result, name)
    reasons, spent = "; ".join(judge.reasons), result.usage.in_words
    if judge.stale or any(problem.id not in editable.config.waivers for problem in judge.problems):
        said = (
            f"Nothing was committed, since the record is not whole: {reasons}. {asker.stopped or ''} {spent}"
        )
        return Reply(prose(said), EXIT_CODES["undecided"])
    looks = Looks(project, name)
    for comment in _fix_comments(context, name):
        looks.note(comment)
    committed = commit_written(context, f"Align the judge {name}", _by_hand(context, name))
    state = f"still blocked: {reasons}" if judge.status == "blocked" else "within its budget"
    said = f"Asked afresh, `{name}` is {state}."
    if others := editable.others_changed(proposal):
        said += f" Built on this change, and in need of `/evalbot record`: {listed(others)}."
    return Reply(f"{committed} {prose(f'{said} {spent}')}", EXIT_CODES[judge.status])


def _code(editable: EditableJudge, proposal: Proposal) -> str:
    """Ties the edit to the judge that it was proven against."""
    return digest([editable.judge(Proposal()).settings, asdict(proposal)], 8)


def _asker(context: Context, name: str) -> Asker:
    """Refuses before any call is spent on a proposal that could not be committed."""
    require_pushable(context, _by_hand(context, name))
    if (asker := context.job.inputs.asker(DEFAULT_MAX_CALLS)) is None:
        raise InputError("The bot has no key: its input `api-key` is empty.", fix=_by_hand(context, name))
    return asker


def _by_hand(context: Context, name: str) -> str:
    command = shlex.join(["evalbot", "align", name, "--config", context.job.inputs.config, "--apply"])
    return f"By hand: run `{command}` with a key, and commit what it writes."


def _restore_looks(context: Context, project: Project) -> None:
    """The base's looks at `test` count as they are there, so a pull request gains nothing by removing one."""
    base = Base(BaseSource("", lambda: context.files_at(context.pull.base.sha)), project, ())
    for path, data in lost_looks(base.looks, project).items():
        context.files.write(project.resolve(path), data)


def _fix_comments(context: Context, name: str) -> list[int]:
    """`fix` commits nothing, so until `apply` does, each of these stands for a look at `test`."""
    api = context.job.api
    with api.trying("read the comments") as repo:
        asked = [
            (comment.id, comment.user.login)
            for comment in repo.get_issue(context.pull.number).get_comments()
            if (command := Command.parse(comment.body)) and comment.user and comment.user.type == "User"
            if command.name == "fix" and command.split(1) == [name, ""]
        ]
    writers = {login for login in {login for _, login in asked} if can_write(api, login)}
    return [id for id, login in asked if login in writers]
