"""Runs the gate on the job's checkout, with the evidence that the workflow's inputs name."""

from contextlib import chdir
from dataclasses import replace
from functools import partial

from evalbot.core.disclosure import may_quote
from evalbot.core.errors import InputError
from evalbot.core.output import captured_output
from evalbot.gate.cases import Detail
from evalbot.gate.result.gate import GateResult
from evalbot.github.job import Job
from evalbot.github.trials import with_trials_of_run
from evalbot.pipeline.base_quote import with_base_quote
from evalbot.pipeline.gating import check_gate, run_gate
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.replay import Recorder
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.sealed_verdicts import seal
from evalbot.pipeline.shards import Replay, RunShard, read_shards
from evalbot.traces.importers.paths import expand
from evalbot.traces.importers.source import Skipped


def load_project(job: Job) -> Project:
    """The project in the checkout."""
    config = job.inputs.config
    if not job.workspace.exists(config):
        fix = "Check the repository out first, and name your config in the input `config`."
        raise InputError("There is no such config file.", fix=fix, file=config)
    return Project.load(job.workspace, config, run_python=True)


def gate_checkout(job: Job, request: GateRequest) -> GateResult:
    """Completes the request from the inputs, and runs it."""
    inputs = job.inputs
    caller = inputs.caller()
    project = load_project(job)
    if request.base:
        project = with_base_quote(project, request.base)
    for path in (*inputs.traces, *inputs.base_traces):
        # A path outside the workspace is the workflow's mistake, and no missing evidence to accept.
        job.workspace.locate(path)
    request = replace(request, detail=Detail(every_trace=True), committed_only=True)
    with chdir(job.workspace.root):
        files_in = partial(_trace_files, job)
        request = request.with_traces(project, inputs.traces, inputs.base_traces, job.runner.log, files_in)
        if project.config.product and not inputs.traces:
            request = with_trials_of_run(job, project, request)
        if inputs.shards:
            caller = _answers_of_shards(job, inputs.shards)
        with captured_output(partial(log_printed, job, project, saw_product=request.product is not None)):
            if caller is None:
                return check_gate(project, request)
            if inputs.traces:
                return _run_keeping_verdicts(project, request, caller)
            return run_gate(project, request, caller)


def _run_keeping_verdicts(project: Project, request: GateRequest, caller: ModelCaller) -> GateResult:
    """Runs the gate. If any trace fails, the result lets `evalbot show` read it with no model call."""
    recorder = Recorder(caller)
    result = run_gate(project, replace(request, product_caller=recorder), caller)
    if result.traces and result.traces.failures:
        result.sealed_verdicts = seal(recorder)
    return result


def _trace_files(job: Job, path: str) -> list[str]:
    """The files that a path or glob names. None may lie outside the workspace."""

    def report(skipped: Skipped) -> None:
        job.workspace.locate(skipped.file)
        job.runner.log(str(skipped))

    files = expand([path], report)
    for file in files:
        if not job.workspace.exists(file):
            raise InputError("This is not a file.", fix="Name one that an earlier step wrote.", file=file)
    return files


def _answers_of_shards(job: Job, pattern: str) -> ModelCaller:
    files = [job.workspace.locate(path) for path in job.workspace.glob(pattern)]
    if not files:
        fix = "Check that the shards' jobs ran, and that their artifacts were downloaded."
        raise InputError("No file matches the input `shards`.", fix=fix, file=pattern)
    return Replay(read_shards(files, RunShard))


def log_printed(job: Job, project: Project, printed: str, *, saw_product: bool) -> None:
    """Logs what `python` judges printed, if `quote` allows. It may hold a trace's text."""
    quote = project.config.quote
    if may_quote(quote, golden=not saw_product):
        job.runner.log(printed)
    else:
        job.runner.log(f"What the judges printed is withheld by `quote: {quote}`.")
