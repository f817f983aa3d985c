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
from evalbot.pipeline.trial_judging import AskOnce
from evalbot.pipeline.trial_plan import EarlierCommit, TrialPlan, plan_for, require_definition
from evalbot.pipeline.trial_run import TrialRun, broken_cases, with_trial_run
from evalbot.pipeline.unlabelled_handover import SavedUnlabelled, judge_unlabelled, may_edit_a_judge
from evalbot.product.version import listing_of


class _Unusable(Exception):
    """The gate cannot take the file. The message says why."""


class _Identity(Part):
    """Digests of what the trials were made for."""

    product: str
    base: str
    cases: str
    judges: str


class Handover(Part):
    """The file's content."""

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
    recorder = Recorder(AskOnce(caller, run.outcomes))
    if run.cases:
        judge_product(project, run.trials(), recorder, plan.base_project)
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
    try:
        plan = _plan(request, project, commit, files_at)
    except Unreachable as error:
        return _without_trials(request, project, f"Whether the product changed is unknown. {error}", commit)
    if not plan.needs_trials and not may_edit_a_judge(project, plan):
        return replace(request, trial=plan.summary())

    identity = _identity(project, plan)
    try:
        handover = _read(file, identity, why_absent)
    except _Unusable as why:
        if not plan.needs_trials:
            return replace(request, trial=plan.summary())
        return _without_trials(request, project, str(why), digest([identity.product, identity.cases], 32))

    request = replace(request, handed_over=handover.unlabelled.restored())
    if plan.needs_trials:
        return with_trial_run(request, project, handover.run.restored(), Playback(handover.outcomes))
    return replace(request, trial=plan.summary().model_copy(update={"usage": handover.run.summary.usage}))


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


def _without_trials(request: GateRequest, project: Project, why: str, product: str) -> GateRequest:
    """The request for an undecided gate. An acceptance of that holds for this `product` and no other."""
    summary = TrialSummary(not_run=why, stopped_by="not_handed_over", own_changes=product)
    return with_trial_run(request, project, TrialRun(summary, []), Playback({}))


def _earlier(
    request: GateRequest, baseline: str | None, files_at: Callable[[str], Snapshot]
) -> EarlierCommit | None:
    sources: dict[Against, BaseSource | None] = {"base": request.base, "since": request.previous}
    if baseline:
        sources["baseline"] = BaseSource(baseline, lambda: files_at(baseline))
    for against, source in sources.items():
        if source:
            return EarlierCommit(against, source)
    return None


def _plan(
    request: GateRequest, project: Project, commit: str, files_at: Callable[[str], Snapshot]
) -> TrialPlan:
    """What the earlier job had to try. Raises Unreachable."""
    definition = require_definition(project)
    listing = listing_of(files_at(commit))
    earlier = _earlier(request, definition.config.baseline, files_at)
    try:
        return plan_for(project, definition, listing, earlier)
    except Unreachable:
        if earlier and earlier.against == "since":
            return plan_for(project, definition, listing, earlier=None)  # As on a branch's first push.
        raise


def _identity(project: Project, plan: TrialPlan) -> _Identity:
    judges = {}
    for name in project.select():
        judge = project.judge(name)
        # The code of a `python` judge runs again in the gate, and the bot cannot load it.
        definition = None if judge.config.runs_code else judge.definition()
        judges[name] = [definition, judge.config.severity, judge.config.gate, judge.config.known_failures]
    compared = sorted(case.key for case in plan.compared)
    alone = sorted(case.key for case in plan.alone)
    return _Identity(
        product=plan.head.content_key,
        base=plan.change.before.content_key if plan.change and plan.compared else "",
        cases=digest([compared, alone, plan.head.config.trials], 32),
        judges=digest(judges, 32),
    )


def _read(file: Path | None, identity: _Identity, why_absent: str) -> Handover:
    """The file's content. Raises _Unusable unless it was made for this identity."""
    if file is None or not file.is_file():
        raise _Unusable(f"No trials of the changed product or cases were handed over. {why_absent}")
    handover = read_handover(file)
    if handover is None:
        raise _Unusable("The trials cannot be read. Give both jobs the same version of evalbot.")
    differences = {
        "product": "another version of the product",
        "base": "another base",
        "cases": "other cases",
        "judges": "other judges",
    }
    for part, other in differences.items():
        if getattr(handover.identity, part) != getattr(identity, part):
            raise _Unusable(f"The trials were made for {other}. Run all the workflow's jobs again.")
    return handover
