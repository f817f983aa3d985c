"""`run` and `record`: the commands that spend model calls."""

import shlex
from contextlib import suppress
from dataclasses import replace

from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks import reference, uncommitted
from evalbot.gate.report import render_gate
from evalbot.gate.result import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.github.bot.context import MAX_CALLS, Context, Reply
from evalbot.github.consent import CommentConsent
from evalbot.github.results import outputs_for
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.project import Project
from evalbot.report import COMMENT_CHARACTERS
from evalbot.report.escaping import block, prose


def run(context: Context) -> Reply:
    """Its report is a reply: without `python` judges and product traces, it must not replace the check's."""
    job, project, pull = context.job, context.project(), context.pull
    consent = CommentConsent(job, pull)
    request = GateRequest(committed_only=True, base=context.base(), consent=consent, verify=job.inputs.verify)
    # The fork's own check has no key. What it finds missing is worked out first, from the untouched files.
    judges, lacking = _recorded_judges(project), None
    if judges and (pull.from_fork or pull.user.type != "User"):
        with suppress(InputError):
            lacking = run_gate(project, replace(request, judges=judges)).missing
    result = run_gate(project, request, job.inputs.caller(MAX_CALLS))
    job.runner.set_outputs(outputs_for(result))
    preface = f"The bot's own run on {context.head}, which gates nothing. {context.rerun_check()}\n\n"
    vouched = (judge for judge in result.judges if judge.name in judges and judge.gate)
    if lacking and not lacking.accepted_by and all(_holds(judge, result) for judge in vouched):
        preface += (
            "Fresh answers bear out all that the check could not, since it has no key here. A maintainer "
            f"lets it pass on this evidence with:\n\n{block(f'/evalbot accept {lacking.code}')}\n\n"
            "A check that also judges product traces lacks more, so take the code from its own report.\n\n"
        )
    # The bot keeps no record. Nor does it lack what the check lacks, so its own code would let nothing pass.
    accepted = result.missing if result.missing and result.missing.accepted_by else None
    result = result.model_copy(update={"missing": accepted, "records_written": []})
    report = render_gate(result, job.destination(pull), "markdown", limit=COMMENT_CHARACTERS - len(preface))
    return Reply(preface + report, result.status)


def record(context: Context) -> Reply:
    command = f"evalbot run --config {shlex.quote(context.job.inputs.config)}"
    by_hand = f"By hand: run `{command}` with a key, and commit `.evalbot/records/`."
    caller, project = context.caller_for_a_commit(by_hand), context.project()
    if not (judges := _recorded_judges(project)):
        return Reply("No judge here asks a model, so there is nothing to record.")
    request = GateRequest(judges=judges, previous=context.base(), verify=context.job.inputs.verify)
    result = run_gate(project, request, caller)
    recorded = [judge for judge in result.judges if judge.name in judges]
    lacking = sum(judge.stale + judge.errors for judge in recorded)
    checked = [judge.verification for judge in recorded if judge.verification]
    committed = context.commit("Record the judges' verdicts", by_hand) if result.records_written else ""
    said = []
    if not committed and not lacking:
        said.append(
            f"The record is current at {context.head}. If the check finds it stale, "
            "the base has changed since: merge it into this branch, and ask again."
        )
    if overturned := [id for verification in checked for id in verification.overturned]:
        said.append(f"Fresh answers overturned the verdict on {listed(overturned)}.")
    if unverified := sum(verification.unverified for verification in checked):
        said.append(f"{pluralize(unverified, 'verdict')} could not be verified. {caller.stopped or ''}")
    if lacking:
        cause = caller.stopped or next((f"{p.cause}." for judge in recorded for p in judge.problems), "")
        left = pluralize(lacking, "verdict is", "verdicts are")
        said.append(f"Still, {left} missing: {cause} `/evalbot record` asks only for those.")
    words = prose(" ".join([*said, result.usage.in_words]))
    return Reply(f"{committed} {words}".strip(), "undecided" if lacking or unverified else "pass")


def _holds(judge: JudgeResult, result: GateResult) -> bool:
    """It would pass, if the verdicts that were asked for now were committed."""
    return all(
        finding.kind in (uncommitted.KIND, reference.UNDECIDED) for finding in result.findings_on(judge.name)
    )


def _recorded_judges(project: Project) -> list[str]:
    judges = project.config.judges
    asking = {name for name, judge in judges.items() if judge.prompt or judge.stages}
    return [name for name in project.select() if name in asking or judges[name].reference in asking]
