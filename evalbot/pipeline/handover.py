"""The file in which one job hands its trials and their verdicts to the gate in another.

The gate runs no command and has no git. It works out from the commits' content what had to be tried, and
takes the file only if that is what it holds.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from evalbot.core.digest import digest
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Failure, Verdict, is_flagged
from evalbot.files.atomic import write_atomically
from evalbot.files.limits import read_whole
from evalbot.files.tree import Snapshot, Unreachable
from evalbot.gate.evaluate import evaluate
from evalbot.gate.result.parts import Part
from evalbot.gate.result.trial import Against, TrialSummary
from evalbot.pipeline.base import BaseSource
from evalbot.pipeline.collect import collect
from evalbot.pipeline.locating import locate_failures
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.product import judge_product
from evalbot.pipeline.project import Project
from evalbot.pipeline.replay import Playback, Recorder
from evalbot.pipeline.request import GateRequest
from evalbot.pipeline.saved_run import SavedRun
from evalbot.pipeline.trial_plan import Earlier, TrialPlan, plan_for, require_definition
from evalbot.pipeline.trial_run import TrialRun, broken_cases, with_trial_run
from evalbot.pipeline.unlabelled_handover import SavedUnlabelled, judge_unlabelled, may_edit_a_judge
from evalbot.product.version import listing_of


class _Identity(Part):
    """Digests of what the trials were made for."""

    product: str
    base: str
    cases: str
    judges: str


class Handover(Part):
    version: Literal[1] = Field(default=1, alias="schema")
    identity: _Identity
    run: SavedRun
    outcomes: dict[str, Verdict | Failure]
    """By the key of the model's job."""
    unlabelled: SavedUnlabelled = Field(default_factory=SavedUnlabelled)


def write_handover(
    file: Path, project: Project, plan: TrialPlan, run: TrialRun, caller: ModelCaller
) -> TrialSummary:
    """Asks all that the gate will ask about these trials, and writes it down with them."""
    recorder = Recorder(caller)
    if run.cases:
        judge_product(
            project, run.trials(), recorder, plan.earlier_project if run.summary.against == "base" else None
        )
        broken_cases(project, run, recorder)
    with caller.optional_calls():
        _locate_blocking_failures(project, run, recorder)
    unlabelled = judge_unlabelled(project, plan, run, caller)
    summary = run.summary.model_copy(update={"usage": caller.usage(project.config)})
    handover = Handover(
        identity=_identity(project, plan),
        run=SavedRun.of(TrialRun(summary, run.cases)),
        outcomes=recorder.outcomes,
        unlabelled=unlabelled,
    )
    write_atomically(file, handover.model_dump_json().encode())
    return summary


def with_trials(
    request: GateRequest,
    project: Project,
    file: Path | None,
    commit: str,
    files_at: Callable[[str], Snapshot],
    why_absent: str = "Check the job that runs them.",
) -> GateRequest:
    """The request, with the trials in `file`. Without the right ones, a changed product is undecided.

    `commit` is the checked-out one. `files_at` gives the files of a commit or tag, and may raise Unreachable.
    `why_absent` is what the report says if the file is needed, and is not there.
    """
    definition = require_definition(project)
    earlier = _earlier(request, definition.config.baseline, files_at)
    try:
        listing = listing_of(files_at(commit))
        plan = _plan(lambda earlier: plan_for(project, definition, listing, earlier), earlier)
    except Unreachable as error:
        summary = TrialSummary(not_run=f"Whether the product changed is unknown. {error}", own_changes=commit)
        return with_trial_run(request, project, TrialRun(summary, []), Playback({}))

    summary = plan.summary()
    needs_trials = bool(plan.compared or plan.alone)
    if not needs_trials and not may_edit_a_judge(project, plan):
        return with_trial_run(request, project, TrialRun(summary, []), Playback({}))

    identity = _identity(project, plan)
    handover = _read(file, identity, why_absent)
    if isinstance(handover, Handover):
        request = replace(request, handed_over=handover.unlabelled.restored())
        if needs_trials:
            return with_trial_run(request, project, handover.run.restored(), Playback(handover.outcomes))
        summary.usage = handover.run.summary.usage
    elif needs_trials:
        # An acceptance of the missing trials must hold for this product and no other.
        summary = TrialSummary(not_run=handover, own_changes=digest([identity.product, identity.cases], 32))
    return with_trial_run(request, project, TrialRun(summary, []), Playback({}))


def read_handover(file: Path) -> Handover | None:
    """The file's content. None if it is not such a file, or is of another version."""
    try:
        return Handover.model_validate_json(read_whole(file, str(file)))
    except ValidationError:
        return None


def _locate_blocking_failures(project: Project, run: TrialRun, recorder: Recorder) -> None:
    """Decides as the gate will before any acceptance, only to learn which failures to ask about."""
    outcomes = recorder.outcomes
    if not any(map(is_flagged, outcomes.values())):
        return
    request = with_trial_run(GateRequest(), project, run, Playback(outcomes))
    # It is for the gate to report a fault in the golden files or the record.
    with suppress(InputError):
        evidence = collect(project, request, caller=None)
        assert evidence.product
        result = evaluate(evidence, request.consent, request.detail)
        locate_failures(project, result, evidence.product, recorder)


def _earlier(
    request: GateRequest, baseline: str | None, files_at: Callable[[str], Snapshot]
) -> Earlier | None:
    sources: dict[Against, BaseSource | None] = {"base": request.base, "since": request.previous}
    if baseline:
        sources["baseline"] = BaseSource(baseline, lambda: files_at(baseline))
    for against, source in sources.items():
        if source:
            return Earlier(against, source)
    return None


def _plan(plan_against: Callable[[Earlier | None], TrialPlan], earlier: Earlier | None) -> TrialPlan:
    try:
        return plan_against(earlier)
    except Unreachable:
        if earlier and earlier.against == "since":
            return plan_against(None)  # As on a branch's first push.
        raise


def _identity(project: Project, plan: TrialPlan) -> _Identity:
    judges = {}
    for name in project.select():
        judge = project.judge(name)
        # The code of a `python` judge runs again in the gate, and the bot cannot load it.
        definition = None if judge.config.runs_code else judge.definition()
        judges[name] = [definition, judge.config.severity, judge.config.gate]
    cases = [sorted(case.key for case in cases) for cases in (plan.compared, plan.alone)]
    return _Identity(
        product=plan.head.content_key,
        base=plan.change.before.content_key if plan.change and plan.compared else "",
        cases=digest([cases, plan.head.config.trials], 32),
        judges=digest(judges, 32),
    )


def _read(file: Path | None, identity: _Identity, why_absent: str) -> Handover | str:
    """The file's content, or else the sentence that says why it is of no use."""
    if file is None or not file.is_file():
        return f"No trials of the changed product or cases were handed over. {why_absent}"
    handover = read_handover(file)
    if handover is None:
        return "The trials that were handed over cannot be read. Give both jobs the same version of evalbot."
    differences = {
        "product": "another version of the product",
        "base": "another base",
        "cases": "other cases",
        "judges": "other judges",
    }
    for part, other in differences.items():
        if getattr(handover.identity, part) != getattr(identity, part):
            return (
                f"The trials that were handed over were made for {other}. Run all the workflow's jobs again."
            )
    return handover
