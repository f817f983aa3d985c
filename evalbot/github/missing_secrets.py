"""Explains a product that was not tried because its job lacks a secret, as on a fork."""

from evalbot.core.errors import listed
from evalbot.gate.result.trial import TrialSummary
from evalbot.github.events import Pull
from evalbot.github.job import Job
from evalbot.pipeline.project import Project
from evalbot.pipeline.trial_plan import require_definition

_ON_A_FORK = "A fork's run gets no secrets. To have the product run, push the branch to this repository."
_FOR_DEPENDABOT = (
    "Dependabot's runs get only Dependabot's own secrets, so add it under "
    "Settings → Secrets and variables → Dependabot."
)
_OTHERWISE = "Check that the secret exists, and that the workflow passes it to the `trial` step."


def why_not_tried(trial: TrialSummary, job: Job, project: Project) -> str | None:
    """The summary's `not_run`, with any secret that may be its cause and how the job can get that."""
    if trial.stopped_by == "no_key" and not job.inputs.has_key:
        return f"The job got no key for the judges. {_remedy(job)}"
    named = require_definition(project).config.env
    environ = job.inputs.product_environ(named)
    unset = [name for name in named if name not in environ]
    if unset and trial.stopped_by in ("setup", "crash"):
        return f"{trial.not_run} The job has no value for {listed(unset)}. {_remedy(job)}"
    return trial.not_run


def _remedy(job: Job) -> str:
    if job.event_name != "pull_request":
        return _OTHERWISE
    pull = job.event(Pull, "pull_request")
    if pull.from_fork:
        return _ON_A_FORK
    if pull.user.is_dependabot:
        return _FOR_DEPENDABOT
    return _OTHERWISE
