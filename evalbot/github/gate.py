"""The gate on a checkout: for a pull request, a merge queue, or a branch on its own."""

import re
from contextlib import chdir
from dataclasses import replace

from evalbot.core.disclosure import may_quote
from evalbot.core.errors import InputError
from evalbot.core.output import captured_output
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent
from evalbot.gate.report import render_gate
from evalbot.gate.result import GateResult
from evalbot.github.api import ApiError
from evalbot.github.base import base_at, base_of_checkout
from evalbot.github.consent import CommentConsent, QueueConsent
from evalbot.github.events import MergeGroup, Pull, PushEvent
from evalbot.github.job import Job
from evalbot.github.results import publish
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import Replay, RunShard, read_shards
from evalbot.traces.importers.paths import expand
from evalbot.traces.importers.source import Skipped


def gate_pull_request(job: Job) -> int:
    pull, commenting = job.event(Pull, "pull_request"), True
    try:
        commenting, verify, consent = job.inputs.comment, job.inputs.verify, CommentConsent(job, pull)
        request = GateRequest(base=base_of_checkout(job, pull), consent=consent, verify=verify)
        result = _gate(job, request, pull)
        exit_code, comment = EXIT_CODES[result.status], render_gate(result, job.destination(pull), "markdown")
    except Exception as error:  # Whatever it is, an earlier green comment must not stay.
        exit_code, comment = job.fail(error)
    try:
        if commenting:
            job.post_report(pull.number, pull.head.sha, comment)
    except ApiError as error:
        hint = "A fork's token is read-only." if pull.from_fork else "It takes `pull-requests: write`."
        job.runner.warn(f"{error} {'' if error.may_pass else f'{hint} '}The report is in the job summary.")
    except Exception as error:
        # Such as a proxy's page in place of GitHub's answer. The exit code is the gate's.
        job.runner.warn(f"Could not comment ({type(error).__name__}). The report is in the job summary.")
    return exit_code


def gate_merge_group(job: Job) -> int:
    group, consent = job.event(MergeGroup, "merge_group"), Consent()
    if queued := re.search(r"/pr-(\d+)-[0-9a-f]+$", group.head_ref):
        try:
            consent = QueueConsent(job, job.api.pull(int(queued[1])))
        except ApiError as error:
            job.runner.warn(f"{error} No acceptance or dismissal counts in this run.")
    # The pull request's own check has verified its record, and noise must not eject it from the queue.
    request = GateRequest(base=base_at(job, group.base_sha), consent=consent, verify="none")
    return EXIT_CODES[_gate(job, request).status]


def gate_branch(job: Job) -> int:
    """With no base nothing is inherited, so a stale or over-budget main fails here."""
    verify, previous = job.inputs.verify, None
    if job.event_name == "push":
        previous = base_at(job, job.event(PushEvent).before)
        is_first = not previous.ref.strip("0")
        verify = "all" if is_first and verify == "changed" else verify
    return EXIT_CODES[_gate(job, GateRequest(previous=previous, verify=verify)).status]


def _gate(job: Job, request: GateRequest, pull: Pull | None = None) -> GateResult:
    inputs, workspace, caller = job.inputs, job.workspace, job.inputs.caller()
    if not workspace.exists(inputs.config):
        fix = "Check the repository out first, and name your config in the input `config`."
        raise InputError("There is no such config file.", fix=fix, file=inputs.config)
    project = Project.load(workspace, inputs.config, run_python=True)

    def show(printed: str) -> None:
        quote = project.config.quote
        allowed = may_quote(quote, golden=not inputs.traces)
        job.runner.log(printed if allowed else f"What the judges printed is withheld by `quote: {quote}`.")

    def skip(skipped: Skipped) -> None:
        workspace.locate(skipped.file)
        job.runner.log(str(skipped))

    def trace_files(path: str) -> list[str]:
        for file in (files := expand([path], skip)):
            if not workspace.exists(file):
                raise InputError("This is no file.", fix="Name one that an earlier step wrote.", file=file)
        return files

    for path in (*inputs.traces, *inputs.base_traces):
        workspace.locate(path)  # One outside it is the workflow's mistake, and no missing evidence to accept.
    with chdir(workspace.root):
        request = replace(request, detail=Detail(every_trace=True), committed_only=True)
        request = request.with_traces(project, inputs.traces, inputs.base_traces, job.runner.log, trace_files)
        files = [workspace.locate(path) for path in workspace.glob(inputs.shards)] if inputs.shards else []
        if inputs.shards and not files:
            fix = "Check that the shards' jobs ran, and that their artifacts were downloaded."
            raise InputError("No file matches the input `shards`.", fix=fix, file=inputs.shards)
        with captured_output(show):
            result = run_gate(project, request, Replay(read_shards(files, RunShard)) if files else caller)
    return publish(job, result, pull)
