"""On `workflow_run`: posts the comment that a fork's read-only token could not. The result is untrusted."""

from contextlib import suppress

from pydantic import ValidationError

from evalbot.core.disclosure import stricter_quote
from evalbot.core.errors import InputError
from evalbot.gate.decide import status_from
from evalbot.gate.report import render_gate
from evalbot.gate.result.gate import overall_severity
from evalbot.github.api import Api, ApiError
from evalbot.github.artifacts import json_files
from evalbot.github.base import PullFiles
from evalbot.github.events import WorkflowRun
from evalbot.github.job import Answer, Job
from evalbot.github.results import SavedResult
from evalbot.pipeline.base_quote import quote_on_base
from evalbot.report.destination import Destination

_PROVENANCE = "<sub>Relayed from the pull request's own run, which its author controls.</sub>"
_MOST_MEGABYTES = 32


def relay(job: Job) -> int:
    """Posts a finished run's result. It exits 0 whatever that says, since the other run is the check."""
    run = job.event(WorkflowRun, "workflow_run")
    if _is_dependabots(job, run):
        job.runner.log("Nothing to post: Dependabot's run has commented by itself.")
        return 0
    numbers = _pulls_of(job.api, run)
    if not numbers:
        job.runner.log("Nothing to post: this is no finished run on the head of an open pull request.")
        return 0
    try:
        result = _read_result(job, run)
        numbers = [_owner_of(result, run, numbers)]
        _require_consistent(result, run)
        pull = job.api.pull(numbers[0])
        destination = job.destination(pull, result.bot_installed, run.id)
        answer = Answer(0, _render(_with_base_quote(result, PullFiles(job, pull)), destination))
        job.runner.summarize(answer.markdown)
    except (InputError, ApiError) as error:
        explanation = job.explain("The run's result cannot be shown", error, run.id)
        answer = Answer(job.fail(error).exit_code, explanation)
    for number in numbers:
        job.post_report(number, run.head_sha, answer.markdown)
    return answer.exit_code


def _is_dependabots(job: Job, run: WorkflowRun) -> bool:
    """Whether the run is Dependabot's. Unlike a fork's token, its token obeys `permissions`."""
    return run.repository == job.api.repository and run.actor is not None and run.actor.is_dependabot


def _pulls_of(api: Api, run: WorkflowRun) -> list[int]:
    """The open pull requests whose head the run has checked. Its own `pull_requests` is empty for a fork."""
    # A run that waits for a maintainer's approval is `completed` too.
    has_run = run.conclusion not in (None, "action_required")
    if run.event != "pull_request" or not has_run or run.repository is None:
        return []
    owner = run.repository.partition("/")[0]
    numbers = []
    with api.trying("find the pull request") as repo:
        for pull in repo.get_pulls(state="open", head=f"{owner}:{run.head_branch}"):
            head = pull.head
            if head.sha == run.head_sha and head.repo and head.repo.full_name == run.repository:
                numbers.append(pull.number)
    return numbers


def _read_result(job: Job, run: WorkflowRun) -> SavedResult:
    """The result for the config that the relay's workflow names, so that a fork opens no other comment."""
    name = job.inputs.artifact
    files = json_files(job.api, run.id, name, _MOST_MEGABYTES)
    if files is None:
        raise InputError(f"The run left no artifact `{name}`.", fix="Its log says why.")
    for data in files:
        with suppress(ValidationError):
            result = SavedResult.model_validate_json(data)
            if result.config == job.inputs.config:
                return result
    raise InputError(f"The artifact `{name}` holds no valid result for `{job.inputs.config}`.")


def _owner_of(result: SavedResult, run: WorkflowRun, numbers: list[int]) -> int:
    """Which of these pull requests the result is for. One branch can have them into several bases."""
    origin = result.pull_request
    if origin is None and len(numbers) == 1:
        return numbers[0]
    if origin is None or origin.head_sha != run.head_sha or origin.number not in numbers:
        raise InputError("The result is for another pull request or commit.")
    return origin.number


def _require_consistent(result: SavedResult, run: WorkflowRun) -> None:
    """Refuses a `pass` that the run, or the rest of the result, contradicts."""
    if result.status != "pass":
        return
    if run.conclusion != "success":
        raise InputError(f"The result says pass, but the run ended in `{run.conclusion}`.")
    with suppress(KeyError):
        if status_from(result.findings) == "pass" and not overall_severity(result.judges)["FATAL"]:
            return
    raise InputError("The result says pass, but its own findings do not.")


def _with_base_quote(result: SavedResult, pull: PullFiles) -> SavedResult:
    """The result under the stricter of its own `quote` and the base's."""
    quote = stricter_quote(result.quote, quote_on_base(pull.base_tip, result.config))
    return result.model_copy(update={"quote": quote})


def _render(result: SavedResult, destination: Destination) -> str:
    try:
        return f"{_PROVENANCE}\n\n{render_gate(result, destination, 'markdown')}"
    except (LookupError, ValueError, ArithmeticError, TypeError):
        raise InputError("The result holds counts that evalbot never writes.") from None
