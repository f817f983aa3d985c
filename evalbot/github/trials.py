"""Brings the trials that the workflow's first job made to the gate in its second."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from evalbot.core.errors import InputError
from evalbot.gate.report.withheld import trials_name
from evalbot.github.api import ApiError
from evalbot.github.artifacts import json_files
from evalbot.github.base import base_at, checked_out_commit, files_at
from evalbot.github.job import Job
from evalbot.pipeline.handover import with_trials
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest

_MOST_MEGABYTES = 500


def is_idle_schedule(job: Job, project: Project) -> bool:
    """Whether this is a scheduled run with no `baseline` to compare with. It should cost nothing."""
    product = project.config.product
    return job.event_name == "schedule" and product is not None and product.baseline is None


def with_trials_of_run(job: Job, project: Project, request: GateRequest) -> GateRequest:
    """The request, with the trials from the input `trials`, or else from this run's artifact."""
    if job.inputs.trials == "none":
        return request
    commit = checked_out_commit(job)
    if is_idle_schedule(job, project):
        request = replace(request, previous=base_at(job, commit))
    files_of = partial(files_at, job)
    if job.inputs.trials:
        return with_trials(request, project, job.workspace.locate(job.inputs.trials), commit, files_of)
    with TemporaryDirectory() as folder:
        file = Path(folder, "trials.json")
        try:
            file.write_bytes(_download(job))
        except InputError as error:
            # An unchanged product needs no trials, so it is the gate that decides whether this matters.
            return with_trials(request, project, None, commit, files_of, why_absent=str(error))
        return with_trials(request, project, file, commit, files_of)


def _download(job: Job) -> bytes:
    """The file of trials in this run's artifact. Raises InputError."""
    try:
        files = json_files(job.api, job.run_id, trials_name(job.inputs.config), _MOST_MEGABYTES)
    except ApiError as error:
        fix = "Run this job again." if error.is_temporary else "Give this job `actions: read`."
        raise InputError(str(error), fix=fix) from None
    if not files:
        init = job.inputs.command("init", "--overwrite")
        fix = f"If the workflow has no such job, `{init}` writes one that has."
        raise InputError("The log of the `trial` job says why.", fix=fix)
    return files[0]
