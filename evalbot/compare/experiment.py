"""The steps of `compare`, from a project to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalbot.compare.apply import Applier, affected_judges
from evalbot.compare.ranking import rank, recommend
from evalbot.compare.result import Applied, Experiment, Spend, VariantResult, VariantSetup
from evalbot.compare.sample import JudgedSample, draw_sample
from evalbot.compare.saved import read_saved, require_same_sample, saved_runs
from evalbot.compare.scoring import VariantRun, score, spend_of
from evalbot.compare.sweep import sweep
from evalbot.compare.variants import ExperimentRequest, Variant, variants_of
from evalbot.config.editor import with_edits
from evalbot.config.judge import JudgeConfig
from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import Status, pluralize, worst_status
from evalbot.gate.cases import Detail
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import leaks, quoted
from evalbot.gate.result.gate import judge_named
from evalbot.pipeline.gating import GateRequest, distrust, run_gate
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.pipeline.record_file import reference_record


def run_experiment(project: Project, request: ExperimentRequest, caller: ModelCaller) -> Experiment:
    """Compares the variants, and applies the winner if asked to. Bad input is refused before any call."""
    variants = variants_of(project, request)
    applier = None
    if request.apply:
        applier = Applier(project, request.judge, _new_rubrics(project, variants), caller)
    saved = {path.as_posix(): read_saved(path) for path in request.against}
    sample = draw_sample(variants[0].measured, request, caller)
    if sample.missing_labels:
        # Nothing can be ranked, and the sample would not match a saved one.
        saved = {}
    for file, experiment in saved.items():
        require_same_sample(file, experiment.sample, sample.summary)

    runs = _run_variants(variants, sample, caller)
    for file, experiment in saved.items():
        runs += saved_runs(file, experiment, runs[0].evidence, project.config)
    result = _result(project, request, sample, runs)

    if applier:
        obstacle = _why_not_apply(result)
        if obstacle:
            result.notes.insert(0, f"Nothing was applied: {obstacle}.")
        else:
            winner = next(variant for variant in variants if variant.name == result.recommended)
            result.applied = _apply(project, applier, winner, sample, caller, Detail(request.show_test))
            result.status = worst_status([result.status, result.applied.status])
    result.usage = caller.usage(project.config)
    result.stopped = caller.stopped
    return result


def _new_rubrics(project: Project, variants: Sequence[Variant]) -> list[str]:
    prompts = [variant.changes["prompt"] for variant in variants if "prompt" in variant.changes]
    return [project.files.resolve(str(prompt)) for prompt in prompts]


def _run_variants(variants: Sequence[Variant], sample: JudgedSample, caller: ModelCaller) -> list[VariantRun]:
    """A run for each variant, in order. The current judge is asked last, as its model may be retired."""
    others = [_run(variant, sample) for variant in variants[1:]]
    was_stopped = caller.stopped is not None
    current = replace(_run(variants[0], sample), record=variants[0].measured.evidence())

    budget = caller.budget
    has_stopped_the_run = not was_stopped and budget.stopped and budget.calls != budget.max_calls
    has_replacement = any("model" in variant.changes for variant in variants)
    failures = [outcome for outcome in current.evidence.outcomes.values() if isinstance(outcome, Failure)]
    if has_stopped_the_run and has_replacement and failures and not current.evidence.verdicts:
        budget.stopped = None
        current = _from_record(current, failures[0])
    return [current, *others]


def _run(variant: Variant, sample: JudgedSample) -> VariantRun:
    measured = variant.measured
    on_sample = sample.evidence(measured.judge)
    on_all = measured.evidence()
    spend = spend_of(on_sample, measured.project.config)
    leaked = [leak.id for leak in leaks(on_all)]
    return VariantRun(variant.name, on_sample, spend, variant.changes, _setup(on_all), leaked)


def _setup(judge: Evidence) -> VariantSetup:
    quotes_test = judge.rubrics and any(judge.counted[id].split == "test" for id in quoted(judge))
    return VariantSetup(
        definition=judge.definition,
        min_confidences=[stage.min_confidence for stage in judge.config.cascade_stages[:-1]],
        rubrics=[] if quotes_test else list(judge.rubrics),
    )


def _from_record(current: VariantRun, failure: Failure) -> VariantRun:
    """The current judge with its recorded verdicts, where its model no longer answers. It cannot win."""
    assert current.record
    outcomes = {id: current.record.verdicts.get(id, failure) for id in current.evidence.outcomes}
    evidence = replace(current.evidence, outcomes=outcomes)
    return replace(current, evidence=evidence, spend=Spend(tokens=None, cost=None), unavailable=failure.cause)


def _result(
    project: Project, request: ExperimentRequest, sample: JudgedSample, runs: Sequence[VariantRun]
) -> Experiment:
    judge = project.judge(request.judge)
    current = runs[0]
    reference = judge.config.reference
    unfit_reference = distrust(project, reference) if reference else None
    ranked = rank([score(run, current, unfit_reference) for run in runs])
    recommendation = recommend(ranked)
    result = Experiment(
        status=_status(ranked, has_winner=recommendation is not None),
        judge=request.judge,
        reference=reference,
        sample=sample.summary,
        budget=_budget_of(judge.config),
        sample_budget=_budget_of(current.evidence.config),
        recommended=None,
        basis=None,
        variants=ranked,
        sweep=sweep(judge, sample, request.min_confidences),
        notes=[*sample.notes(), *_note_on_noise(current)],
        quote=project.config.quote,
    )
    if recommendation:
        result.recommended = recommendation.variant.name
        result.basis = recommendation.basis
    return result


def _budget_of(config: JudgeConfig) -> dict[str, int]:
    return {"missed": config.budget.missed, "false_alarms": config.budget.false_alarms}


def _lacking_verdicts(variants: Sequence[VariantResult]) -> list[VariantResult]:
    return [variant for variant in variants if not variant.is_complete and not variant.saved]


def _status(variants: Sequence[VariantResult], *, has_winner: bool) -> Status:
    if _lacking_verdicts(variants):
        return "undecided"
    if has_winner:
        return "pass"
    return "blocked"


def _note_on_noise(current: VariantRun) -> Iterator[str]:
    """Says how far the current judge differs from its record. It is asked again, for its token counts."""
    assert current.record
    then = current.record.verdicts
    now = current.evidence.verdicts
    changed = sum(then[id].verdict != now[id].verdict for id in then.keys() & now.keys())
    if changed:
        yield (
            f"Asked again, the current judge differs from its own record on {pluralize(changed, 'trace')}. "
            "Expect the variants to differ on about as many by chance."
        )


def _why_not_apply(result: Experiment) -> str | None:
    for variant in _lacking_verdicts(result.variants):
        # The current judge's own errors may be the very reason for the change, so they do not hold it up.
        if variant.stale or not variant.current:
            return f"`{variant.name}` lacks verdicts, and could still win"
    if result.winner is None:
        return "no variant qualifies"
    return None


def _apply(
    project: Project,
    applier: Applier,
    winner: Variant,
    sample: JudgedSample,
    caller: ModelCaller,
    detail: Detail,
) -> Applied:
    """Writes the winner, and only then runs the gate on it, which is the first use of `test`."""
    name = winner.measured.name
    files = {}
    if winner.edits:
        files[project.path] = with_edits(project.tree.read(project.path) or b"", project.path, winner.edits)
    outcomes = {
        name: sample.outcomes(winner.measured.judge),
        reference_record(name): sample.reference_outcomes,
    }
    written = applier.write(files, outcomes)

    request = GateRequest(judges=[name], detail=replace(detail, every_trace=True))
    result = run_gate(written.project, request, caller)
    gated = judge_named(result, name)
    # Each edit's place starts with `judges` and a judge's name.
    edited_judges = {str(place[1]) for place in winner.edits}
    return Applied(
        files_written=list(dict.fromkeys([*written.files, *result.records_written])),
        reused=written.reused,
        status=gated.status,
        reasons=gated.reasons,
        test=gated.splits.get("test"),
        test_mistakes=[case for case in gated.disagreements if case.split == "test"],
        test_agreements=[case for case in gated.agreements or () if case.split == "test"],
        also_stale=[other for other in affected_judges(edited_judges, project.config) if other != name],
    )
