"""The two steps of the composite action `trial`, which runs the product in the workflow's first job.

Only the first step gets the job's token. The second runs the pull request's code.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalbot.core.errors import InputError
from evalbot.core.output import captured_output
from evalbot.core.vocabulary import pluralize
from evalbot.files.git import LocalGit
from evalbot.files.tree import Unreachable
from evalbot.gate.report.trial import handover_in_words
from evalbot.gate.report.withheld import trials_name
from evalbot.gate.result.trial import Against
from evalbot.github.base import base_commit, checked_out_commit
from evalbot.github.checkout import load_project, log_printed
from evalbot.github.events import MergeGroup, Pull, PushEvent
from evalbot.github.fetching import fetch_commit
from evalbot.github.job import Job
from evalbot.github.missing_secrets import why_not_tried
from evalbot.github.trials import is_idle_schedule
from evalbot.llm.cache import Cache
from evalbot.pipeline.base import BaseSource
from evalbot.pipeline.base_quote import with_base_quote
from evalbot.pipeline.cache_merge import merge_cache
from evalbot.pipeline.handover import write_handover
from evalbot.pipeline.project import Project
from evalbot.pipeline.trial import TrialOptions, try_product
from evalbot.pipeline.trial_plan import plan_work_tree, require_definition
from evalbot.pipeline.unlabelled_handover import may_edit_a_judge


@dataclass(frozen=True)
class _Comparison:
    """What the checkout's product is set against. With neither field, it is tried alone."""

    against: Against | None = None
    ref: str = ""


def prepare_trial(job: Job) -> int:
    """Fetches the commit to compare with, and tells the later steps where the trials are kept."""
    project = load_project(job)
    comparison = _comparison_for_event(job, project)
    if comparison.against == "since":
        # After a forced push the commit before may be gone. Then the product counts as changed.
        with suppress(Unreachable):
            fetch_commit(job, comparison.ref)
    elif comparison.against:
        fetch_commit(job, comparison.ref)

    cache = _cache_folder(job, project)
    # A cache that came with the checkout is the author's word.
    _remove(cache)
    _remove(_scratch(job))
    _scratch(job).mkdir(parents=True)

    name = trials_name(job.inputs.config)
    own_prefix = f"{name}-{_cache_scope(job)}-"
    job.runner.set_outputs(
        {
            "against": comparison.against or "",
            "ref": comparison.ref,
            "artifact": name,
            "cache": cache.relative_to(job.workspace.root).as_posix(),
            "branch-cache": _scratch(job) / "branch-cache",
            "branch-prefix": f"{name}-branch-",
            "own-prefix": own_prefix,
            # An entry of the Actions cache cannot be replaced, so each attempt saves a new one.
            "key": f"{own_prefix}{job.run_id}-{job.attempt}",
        }
    )
    return 0


def run_trial(job: Job) -> int:
    """Runs and judges what the cache lacks, and writes the file for the gate. It decides nothing."""
    inputs = job.inputs
    project = _load_with_base_quote(job)
    cache = _cache_folder(job, project)
    plan = plan_work_tree(project, inputs.against, inputs.ref, committed=True)
    if plan.needs_trials or may_edit_a_judge(project, plan):
        merge_cache(cache, _scratch(job) / "branch-cache")
        # This is said first, so that the cache is saved even if the job is cancelled.
        job.runner.set_outputs({"uses-cache": "true"})

    file = _scratch(job) / "trials.json"
    # What `python` judges print is held back, and the progress must not be held with it.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as live:
        log = partial(job.runner.log, to=live)
        options = TrialOptions(
            inputs.product_environ(plan.head.config.env), inputs.jobs, partial(_progress, log), warn=log
        )
        with (
            chdir(job.workspace.root),
            captured_output(partial(log_printed, job, project, saw_product=True)),
            inputs.caller_with(Cache(cache)) as caller,
        ):
            run = try_product(project, plan, options, caller)
            run.summary.not_run = why_not_tried(run.summary, job, project)
            summary = write_handover(file, project, plan, run, caller)
    job.runner.log(handover_in_words(summary))
    job.runner.set_outputs({"hand-over": file})
    return 0


def _comparison_for_event(job: Job, project: Project) -> _Comparison:
    """The same earlier commit that the gate will take for this event."""
    baseline = require_definition(project).config.baseline
    if job.event_name == "pull_request":
        return _Comparison("base", base_commit(job, job.event(Pull, "pull_request")))
    if job.event_name == "merge_group":
        return _Comparison("base", job.event(MergeGroup, "merge_group").base_sha)
    if job.event_name == "push":
        return _Comparison("since", job.event(PushEvent).before)
    if job.event_name not in ("schedule", "workflow_dispatch"):
        fix = "Use `pull_request`, `merge_group`, `push`, `schedule` or `workflow_dispatch`."
        raise InputError(f"evalbot does not run the product on `{job.event_name}`.", fix=fix)
    if is_idle_schedule(job, project):
        return _Comparison("since", checked_out_commit(job))
    if baseline:
        return _Comparison("baseline", baseline)
    return _Comparison()


def _cache_scope(job: Job) -> str:
    """Whose trials a run saves. A branch never restores a pull request's or the queue's.

    GitHub keeps them apart too: what a pull request saves, only that pull request can read.
    """
    if job.event_name == "pull_request":
        return f"pull-{job.event(Pull, 'pull_request').number}"
    if job.event_name == "merge_group":
        return "queue"
    return "branch"


def _cache_folder(job: Job, project: Project) -> Path:
    """The config's cache. No link may lead it out of the workspace, since it is deleted and uploaded."""
    folder = project.files.cache_folder
    job.workspace.locate(folder.parent.relative_to(job.workspace.root).as_posix())
    return folder


def _scratch(job: Job) -> Path:
    """A folder outside the workspace for this config's files."""
    return Path(job.environ["RUNNER_TEMP"], trials_name(job.inputs.config))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _load_with_base_quote(job: Job) -> Project:
    """The checkout's project. The log shows no more text than the base's `quote` allows."""
    project = load_project(job)
    if job.inputs.against != "base":
        return project
    ref = job.inputs.ref
    return with_base_quote(project, BaseSource(ref, partial(LocalGit(job.workspace.root).files, ref)))


@contextmanager
def _progress(log: Callable[[str], None], title: str, total: int) -> Iterator[Callable[[], None]]:
    """One line in the log for each batch of runs."""
    log(f"{title}: {pluralize(total, 'run')}")
    yield lambda: None
