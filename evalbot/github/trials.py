"""Brings the trials that the workflow's first job made to the gate in its second."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.github.api import ApiError
from evalbot.github.artifacts import json_files
from evalbot.github.base import base_at, checked_out_commit, files_at
from evalbot.github.job import Job
from evalbot.pipeline.handover import with_trials
from evalbot.pipeline.project import Project
from evalbot.pipeline.request import GateRequest

_MOST_MEGABYTES = 500


def trials_name(config: str) -> str:
    """The artifact that holds one config's trials. The keys of its caches start with this too."""
    return f"evalbot-trials-{digest(config, 8)}"


def is_idle_schedule(job: Job, project: Project) -> bool:
    """Whether this is a scheduled run with no `baseline` to compare with. It should cost nothing."""
    product = project.config.product
    return job.event_name == "schedule" and product is not None and product.baseline is None


def with_trials_of_run(job: Job, project: Project, request: GateRequest) -> GateRequest:
    """The request, with the trials from the input `trials`, or else from this run's artifact."""
    commit = checked_out_commit(job)
    if is_idle_schedule(job, project):
        request = replace(request, previous=base_at(job, commit))
    with TemporaryDirectory() as folder:
        if job.inputs.trials:
            file: Path | None = job.workspace.locate(job.inputs.trials)
        else:
            file = _download(job, Path(folder))
        return with_trials(request, project, file, commit, partial(files_at, job))


def _download(job: Job, folder: Path) -> Path | None:
    """The file of trials, or None. Whether the gate can do without it is the gate's to decide."""
    try:
        files = json_files(job.api, job.run_id, trials_name(job.inputs.config), _MOST_MEGABYTES)
    except ApiError as error:
        advice = "Run this job again." if error.is_temporary else "The job needs `actions: read`."
        job.runner.warn(f"{error} {advice}")
        return None
    except InputError as error:
        job.runner.warn(error.cause)
        return None
    if not files:
        job.runner.warn(
            "This run has no trials of the product. If the workflow has no `trial` job, `evalbot init` "
            "writes one that has. Otherwise, that job's log says what went wrong."
        )
        return None
    file = folder / "trials.json"
    file.write_bytes(files[0])
    return file
