"""The gate on a checkout: for a pull request, a merge queue, or a branch on its own."""

import re
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalbot.core.disclosure import disclosed, may_quote
from evalbot.core.errors import InputError
from evalbot.core.output import captured_output
from evalbot.core.vocabulary import EXIT_CODES
from evalbot.gate.cases import Detail
from evalbot.gate.consent import Consent
from evalbot.gate.report import render_gate
from evalbot.gate.result import GateResult
from evalbot.github.api import ApiError
from evalbot.github.base import base_at, base_of_pull
from evalbot.github.comments import post_report
from evalbot.github.consent import CommentConsent, QueueConsent
from evalbot.github.events import MergeGroupEvent, Pull, PullRequestEvent, PushEvent
from evalbot.github.failure import report_failure
from evalbot.github.job import Job
from evalbot.github.results import annotations_for, outputs_for, save_result
from evalbot.github.runner import SUMMARY_CHARACTERS
from evalbot.pipeline.gating import GateRequest, run_gate
from evalbot.pipeline.project import Project
from evalbot.pipeline.shards import RunShard, merge_run, read_shards
from evalbot.traces.envelopes.paths import expand
from evalbot.traces.envelopes.source import Skipped

_QUEUED_PULL = re.compile(r"/pr-(\d+)-[0-9a-f]+$")


def gate_pull_request(job: Job) -> int:
    pull = job.event(PullRequestEvent).pull_request
    commenting = True
    try:
        commenting = job.inputs.comment
        request = GateRequest(
            base=base_of_pull(job, pull), consent=CommentConsent(job, pull), verify=job.inputs.verify
        )
        result = _gate(job, request, pull)
        exit_code = EXIT_CODES[result.status]
        comment = render_gate(result, job.destination(pull), "markdown")
    except Exception as error:  # Whatever it is, an earlier green comment must not stay.
        exit_code, comment = report_failure(job, error)
    if commenting:
        _comment(job, pull, comment)
    return exit_code


def gate_merge_group(job: Job) -> int:
    group = job.event(MergeGroupEvent).merge_group
    consent = Consent()
    if queued := _QUEUED_PULL.search(group.head_ref):
        try:
            consent = QueueConsent(job, job.api.pull(int(queued[1])))
        except ApiError as error:
            job.runner.warn(f"{error} No acceptance or dismissal counts in this run.")
    # The pull request's own check has verified its record, and noise must not eject it from the queue.
    request = GateRequest(base=base_at(job, group.base_sha), consent=consent, verify="none")
    return EXIT_CODES[_gate(job, request).status]


def gate_push(job: Job) -> int:
    """With no base nothing is inherited, so a stale or over-budget main fails here."""
    before, verify = job.event(PushEvent).before, job.inputs.verify
    is_first = not before.strip("0")
    request = GateRequest(
        previous=base_at(job, before), verify="all" if is_first and verify != "none" else verify
    )
    return EXIT_CODES[_gate(job, request).status]


def gate_branch(job: Job) -> int:
    return EXIT_CODES[_gate(job, GateRequest(verify=job.inputs.verify)).status]


def _gate(job: Job, request: GateRequest, pull: Pull | None = None) -> GateResult:
    result = _measure(job, request)
    # Secrets go before rendering, which wraps, clips and escapes a key past recognition.
    result, destination = disclosed(result, result.quote, job.runner.redact), job.destination(pull)
    paths = save_result(job, result, destination, pull)
    job.runner.log(render_gate(result, destination, "text"))
    for annotation in annotations_for(result):
        job.runner.annotate(annotation)
    job.runner.summarize(render_gate(result, destination, "markdown", limit=SUMMARY_CHARACTERS))
    job.runner.set_outputs(outputs_for(result) | paths)
    return result


def _measure(job: Job, request: GateRequest) -> GateResult:
    asker, config = job.inputs.asker(), job.inputs.config
    if not job.workspace.exists(config):
        fix = "Check the repository out first, and name your config in the input `config`."
        raise InputError("There is no such config file.", fix=fix, file=config)
    project = Project(job.workspace, config, run_python=True)

    def show(printed: str) -> None:
        quote = project.config.quote
        allowed = may_quote(quote, golden=not job.inputs.traces)
        job.runner.log(printed if allowed else f"What the judges printed is withheld by `quote: {quote}`.")

    with chdir(job.workspace.root):
        request = replace(request, detail=Detail(every_trace=True), committed_only=True)
        request = _with_product_traces(job, project, request)
        shards = read_shards(_shard_files(job), RunShard) if job.inputs.shards else None
        with captured_output(show):
            if shards:
                return merge_run(project, request, shards)
            return run_gate(project, request, asker)


def _shard_files(job: Job) -> list[Path]:
    files = [job.workspace.locate(path) for path in job.workspace.glob(job.inputs.shards)]
    if not files:
        fix = "Check that the shards' jobs ran, and that their artifacts were downloaded."
        raise InputError("No file matches the input `shards`.", fix=fix, file=job.inputs.shards)
    return files


def _comment(job: Job, pull: Pull, markdown: str) -> None:
    try:
        post_report(job, pull.number, pull.head.sha, markdown)
    except ApiError as error:
        hint = "A fork's token is read-only." if pull.from_fork else "It takes `pull-requests: write`."
        job.runner.warn(f"{error} {'' if error.may_pass else f'{hint} '}The report is in the job summary.")
    except Exception as error:
        # Such as a proxy's page in place of GitHub's answer. The exit code is the gate's.
        job.runner.warn(f"Could not comment ({type(error).__name__}). The report is in the job summary.")


def _with_product_traces(job: Job, project: Project, request: GateRequest) -> GateRequest:
    """From inside the workspace only, which must be the working directory."""
    head, base = job.inputs.traces, job.inputs.base_traces
    for path in base:
        job.workspace.locate(path)  # This is the workflow's mistake, and no missing evidence to accept.
    return request.with_traces(project, head, base, job.runner.log, partial(_trace_files, job))


def _trace_files(job: Job, path: str) -> list[str]:
    def skip(skipped: Skipped) -> None:
        job.workspace.locate(skipped.file)
        job.runner.log(str(skipped))

    job.workspace.locate(path)
    files = expand([path], skip)
    for file in files:
        if not job.workspace.exists(file):
            raise InputError("This is no file.", fix="Name one that an earlier step wrote.", file=file)
    return files
