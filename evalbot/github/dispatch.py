"""From the event that started the job to what it calls for."""

from collections.abc import Callable, Mapping

from evalbot.core.errors import InputError, listed
from evalbot.github.bot.handler import answer_comment
from evalbot.github.gate import gate_branch, gate_merge_group, gate_pull_request
from evalbot.github.job import Job
from evalbot.github.relay import relay
from evalbot.github.trial_job import prepare_trial, run_trial

_HANDLERS: dict[str, Callable[[Job], int]] = {
    "pull_request": gate_pull_request,
    "merge_group": gate_merge_group,
    "push": gate_branch,
    "schedule": gate_branch,
    "workflow_dispatch": gate_branch,
    "workflow_run": relay,
    "issue_comment": answer_comment,
}
_TRIAL_STEPS: dict[str, Callable[[Job], int]] = {"prepare-trial": prepare_trial, "trial": run_trial}


def run_action(environ: Mapping[str, str], step: str | None = None) -> int:
    """Handles the job's event, or takes one step of the composite action. Returns the exit code."""
    job = Job(environ)
    handler = _TRIAL_STEPS[step] if step else _HANDLERS.get(job.event_name, _refuse)
    try:
        return handler(job)
    except Exception as error:
        return job.fail(error).exit_code


def _refuse(job: Job) -> int:
    if job.event_name == "pull_request_target":
        raise InputError(
            "`pull_request_target` would check the base, or else give a fork's files your secrets.",
            fix="Use `pull_request`, and the `workflow_run` relay to comment on forks.",
        )
    raise InputError(f"evalbot does not run on `{job.event_name}`.", fix=f"Use {listed(_HANDLERS, 10)}.")
