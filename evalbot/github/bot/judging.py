"""`run` and `record`: the commands that ask the judges' models."""

from dataclasses import replace

from evalbot.core.errors import InputError, listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks import reference, uncommitted
from evalbot.gate.report import render_gate
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.github.bot.committing import commit
from evalbot.github.bot.context import MAX_CALLS, Context, Reply
from evalbot.github.bot.rerun import rerun_check
from evalbot.github.consent import CommentConsent
from evalbot.github.results import outputs_for
from evalbot.pipeline.gating import check_gate, run_gate
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest
from evalbot.report import COMMENT_CHARACTERS
from evalbot.report.escaping import block, prose

# The findings that would go away if the verdicts of the bot's run were committed.
_SETTLED_BY_A_COMMIT = (uncommitted.KIND, reference.UNDECIDED)


def run(context: Context) -> Reply:
    """Gates the head with the repository's key, and replies with the report.

    The report does not replace the check's, since it lacks `python` judges and the product's traces.
    """
    job = context.job
    project = context.project()
    consent = CommentConsent(job, context.pull)
    request = GateRequest(committed_only=True, base=context.base(), consent=consent, verify=job.inputs.verify)
    judges = _judges_with_a_record(project)
    # This comes first, while the records are as the check saw them.
    code = _code_of_keyless_check(context, project, replace(request, judges=judges))
    caller = job.inputs.caller(MAX_CALLS)
    result = run_gate(project, request, caller) if caller else check_gate(project, request)
    job.runner.set_outputs(outputs_for(result))

    # With a product, the first job runs too, and tries again the cases that have no finished trial.
    rerun = rerun_check(context, every_job=project.config.product is not None)
    preface = f"This is the bot's own run on {context.head}, and not the check. {rerun.markdown}\n\n"
    if code and all(_would_pass(result, name) for name in judges):
        preface += (
            "The check has no key here, so it could not confirm the changed verdicts. This run has confirmed "
            f"them all. A maintainer lets the check pass with:\n\n{block(f'/evalbot accept {code}')}\n\n"
            "If the check also judges the product, take the code from its own report instead.\n\n"
        )

    # The bot commits no record here. Nor does it lack what the check lacks, so its own code is of no use.
    result.records_written = []
    if result.missing and not result.missing.accepted_by:
        result.missing = None
    report = render_gate(result, context.destination, "markdown", limit=COMMENT_CHARACTERS - len(preface))
    return Reply(preface + report, result.status)


def record(context: Context) -> Reply:
    """Asks for the verdicts that the records lack, verifies the changed ones, and commits the records."""
    inputs = context.job.inputs
    by_hand = f"By hand: run `{inputs.command('run')}` with a key, and commit `.evalbot/records/`."
    caller = context.caller_for_a_commit(by_hand)
    project = context.project()
    names = _judges_with_a_record(project)
    if not names:
        return Reply("No judge here asks a model, so there is nothing to record.")

    request = GateRequest(judges=names, previous=context.base(), verify=inputs.verify)
    result = run_gate(project, request, caller)
    judges = [judge for judge in result.judges if judge.name in names]
    gaps = _gaps_in_words(judges, caller.stopped)

    committed = ""
    sentences = []
    if result.records_written:
        # A record holds the model's answers, which the check verifies. So asking for it makes no author.
        message = f"Record the judges' verdicts\n\n{context.login} ran this in #{context.pull.number}."
        committed = commit(context, message, by_hand)
    elif not any(map(_missing_verdicts, judges)):
        sentences.append(
            f"The record is current at {context.head}. If the check finds it stale, "
            "the base has changed since: merge it into this branch, and ask again."
        )
    overturned = []
    for judge in judges:
        if judge.verification:
            overturned += judge.verification.overturned
    if overturned:
        sentences.append(f"Fresh answers overturned the verdict on {listed(overturned)}.")
    sentences += map(context.job.runner.mask, gaps)
    words = prose(" ".join([*sentences, result.usage.in_words]))
    return Reply(f"{committed} {words}".strip(), "undecided" if gaps else "pass")


def _gaps_in_words(judges: list[JudgeResult], stopped: str | None) -> list[str]:
    """A sentence on the verdicts that are still unverified, and one on those that are still missing."""
    sentences = []
    unverified = sum(judge.verification.unverified for judge in judges if judge.verification)
    if unverified:
        sentences.append(f"{pluralize(unverified, 'verdict')} could not be verified. {stopped or ''}")
    missing = sum(map(_missing_verdicts, judges))
    if missing:
        causes = [f"{judge.problems[0].cause}." for judge in judges if judge.problems]
        cause = stopped or next(iter(causes), "The model gave no verdict under a probe.")
        count = pluralize(missing, "verdict is", "verdicts are")
        sentences.append(f"{count} still missing: {cause} `/evalbot record` asks only for those.")
    return sentences


def _missing_verdicts(judge: JudgeResult) -> int:
    """How many verdicts the judge's records lack, those of its probes included."""
    return judge.stale + judge.errors + sum(probe.unanswered for probe in judge.probes or ())


def _code_of_keyless_check(context: Context, project: Project, request: GateRequest) -> str | None:
    """The code for what the check lacks where it has no key, as on a fork. None if it is accepted."""
    pull = context.pull
    may_lack_key = pull.from_fork or pull.user.type != "User"
    if not may_lack_key or not request.judges:
        return None
    try:
        missing = check_gate(project, request).missing
    except InputError:
        return None
    if missing is None or missing.accepted_by:
        return None
    return missing.code


def _would_pass(result: GateResult, judge: str) -> bool:
    """Whether the judge would pass if this run's verdicts were committed."""
    return all(finding.kind in _SETTLED_BY_A_COMMIT for finding in result.findings_on(judge))


def _judges_with_a_record(project: Project) -> list[str]:
    """The judges that ask a model, and those whose reference does."""
    configs = project.config.judges
    asking = {name for name, config in configs.items() if config.asks_model}
    return [name for name in project.select() if name in asking or configs[name].reference in asking]
