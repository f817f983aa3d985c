"""Runs the pull request's own check again. A job that a comment started satisfies no required check."""

import posixpath
from dataclasses import dataclass, field
from datetime import timedelta

from github.Repository import Repository
from github.WorkflowRun import WorkflowRun

from evalbot.core.errors import listed
from evalbot.github.api import ApiError
from evalbot.github.bot.context import Context
from evalbot.report.escaping import prose

# GitHub repeats no run that is older.
_OLDEST = timedelta(days=30)


@dataclass(frozen=True)
class Rerun:
    markdown: str
    """What happened, for the reply."""
    started: list[int] = field(default_factory=list)
    """The ids of the runs that are running again."""


def rerun_check(context: Context, *, every_job: bool = False) -> Rerun:
    """Repeats the head's latest run of each of the gate's workflows.

    By default only the failed jobs run. Those that passed keep their artifacts, so the gate sees the same
    traces again.
    """
    workflows = {posixpath.basename(workflow) for workflow in context.job.inputs.workflows}
    sentences = []
    started = []
    try:
        with context.job.api.trying("run the check again") as repo:
            latest = _latest_runs(repo, context, workflows)
            for run in latest.values():
                obstacle = _obstacle(run, context)
                if obstacle is None:
                    _start(repo, run, every_job=every_job or run.conclusion == "success")
                    started.append(run.id)
                sentences.append(
                    f"[The check]({context.job.run_url(run.id)}) {obstacle or 'is running again.'}"
                )
    except ApiError as error:
        return Rerun(prose(f"{error} Re-run it from the Checks tab, or give the bot `actions: write`."))
    without_run = sorted(workflows - latest.keys())
    if without_run:
        cause = f"This head has no run of {listed(without_run)}, which the input `workflow` names."
        sentences.append(prose(f"{cause} Re-run the check from the Checks tab."))
    return Rerun(" ".join(sentences), started)


def _latest_runs(repo: Repository, context: Context, workflows: set[str]) -> dict[str, WorkflowRun]:
    """The newest run on the head, by its workflow's file name. GitHub lists the newest first."""
    head = context.pull.head
    latest: dict[str, WorkflowRun] = {}
    for run in repo.get_workflow_runs(head_sha=head.sha, event="pull_request"):
        name = posixpath.basename(run.path.partition("@")[0])
        if name in workflows and run.head_branch == head.ref:
            latest.setdefault(name, run)
    return latest


def _obstacle(run: WorkflowRun, context: Context) -> str | None:
    """Why the run cannot be repeated, as the end of a sentence that starts "The check"."""
    if "action_required" in (run.status, run.conclusion):
        return "is waiting for a maintainer to approve it."
    if run.status != "completed":
        return "is still running. If it misses this, comment `/evalbot run`."
    if context.comment.created_at - run.created_at > _OLDEST:
        return "is too old to repeat, so push again. An empty commit will do."
    return None


def _start(repo: Repository, run: WorkflowRun, *, every_job: bool) -> None:
    url = run.rerun_url if every_job else f"{run.rerun_url}-failed-jobs"
    # WorkflowRun's own methods would hide the reason for a refusal.
    repo.requester.requestJsonAndCheck("POST", url)
