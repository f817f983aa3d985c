"""The whole of `compare`, from a project to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalbot.compare.apply import Applier, built_on
from evalbot.compare.result import Applied, Experiment, Spend
from evalbot.compare.sample import JudgedSample
from evalbot.compare.saved import read_saved, require_same_sample, saved_trials
from evalbot.compare.scoring import Trial, rank, recommend, score, spend
from evalbot.compare.sweep import sweep
from evalbot.compare.variants import ExperimentRequest, Variant, variants_of
from evalbot.config.editor import with_edits
from evalbot.config.schema import Config
from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import pluralize, worst_status
from evalbot.gate.cases import Detail
from evalbot.gate.leakage import leaks
from evalbot.gate.result import judge_named
from evalbot.judges.cascade import CascadeJudge
from evalbot.pipeline.gating import GateRequest, distrust, run_gate
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project


def run_experiment(project: Project, request: ExperimentRequest, caller: ModelCaller) -> Experiment:
    # Every variant and saved run is checked before the first call is paid for.
    variants, config = list(variants_of(project, request)), project.config
    rubrics = [project.files.resolve(str(v.changes["prompt"])) for v in variants if "prompt" in v.changes]
    applier = Applier(project, request.judge, rubrics, caller) if request.apply else None
    saved = {path.as_posix(): read_saved(path) for path in request.against}
    judge, reference = project.judge(request.judge), config.judges[request.judge].reference
    sample = JudgedSample(project, request, variants[0].measured, caller)
    saved = {} if sample.unlabelled else saved
    for file, run in saved.items():
        require_same_sample(file, run.sample, sample.described)

    current, *others = _trials(variants, sample, config, caller)
    others += [t for file, run in saved.items() for t in saved_trials(file, run, current.evidence, config)]
    doubt = distrust(project, reference) if reference else None
    ranked = rank([score(trial, current, doubt) for trial in (current, *others)])
    winner, basis = recommend(ranked)
    incomplete = [variant for variant in ranked if not (variant.is_whole or variant.saved)]
    result = Experiment(
        status="undecided" if incomplete else "pass" if winner else "blocked",
        judge=request.judge,
        reference=reference,
        sample=sample.described,
        budget=judge.config.budget.model_dump(),
        sample_budget=current.evidence.config.budget.model_dump(),
        recommended=winner.name if winner else None,
        basis=basis,
        variants=ranked,
        sweep=sweep(judge, sample, request.min_confidences) if isinstance(judge, CascadeJudge) else None,
        notes=[*sample.caveats(), *_drift(current)],
        quote=config.quote,
    )
    # The current judge's own errors may be the very reason for the change, so they do not hold it up.
    unfinished = any(variant.stale or not variant.current for variant in incomplete)
    if applier and winner and not unfinished:
        chosen = next(variant for variant in variants if variant.name == winner.name)
        result.applied = _apply(applier, chosen, sample, caller, request.show_test)
        result.status = worst_status([result.status, result.applied.status])
    elif applier:
        why = "a variant that lacks verdicts could still win" if unfinished else "no variant qualifies"
        result.notes.insert(0, f"Nothing was applied: {why}.")
    result.usage, result.stopped = caller.usage(config), caller.stopped
    return result


def _trials(
    variants: Sequence[Variant], sample: JudgedSample, config: Config, caller: ModelCaller
) -> list[Trial]:
    trials: list[Trial] = []
    # The current judge comes last, since its model may have been shut down.
    for variant in reversed(variants):
        stopped_before = caller.stopped
        evidence, record = sample.evidence(variant.measured.judge), variant.measured.evidence()
        leaked = [leak.id for leak in leaks(record)]
        trials.insert(0, Trial(variant.name, evidence, spend(evidence, config), variant.changes, leaked))
    current, budget = trials[0], caller.budget
    current.record = record
    failure = next((o for o in evidence.outcomes.values() if isinstance(o, Failure)), None)
    stopped_the_run = budget.stopped and not stopped_before and budget.calls != budget.max_calls
    # A model that gives no verdict and stops the run is ruled out, and its record speaks for it.
    if stopped_the_run and failure and not evidence.verdicts and any("model" in v.changes for v in variants):
        budget.stopped, current.gone, current.spend = None, failure.cause, Spend(tokens=None, cost=None)
        outcomes = {id: record.verdicts.get(id, failure) for id in evidence.outcomes}
        current.evidence = replace(evidence, outcomes=outcomes)
    return trials


def _drift(current: Trial) -> Iterator[str]:
    """The record holds no token counts, so the current judge was asked again, and may have wavered."""
    then, now = current.record.verdicts if current.record else {}, current.evidence.verdicts
    if changed := sum(then[id].verdict != now[id].verdict for id in then.keys() & now.keys()):
        yield (
            f"Asked again, the current judge differs from its own record on {pluralize(changed, 'trace')}. "
            "Expect as many flips between variants by chance."
        )


def _apply(
    applier: Applier, winner: Variant, sample: JudgedSample, caller: ModelCaller, show_test: bool
) -> Applied:
    """Only once the winner is written is `test` judged."""
    project, judge = applier.project, winner.measured.judge
    path, edits = project.path, winner.edits
    files = {path: with_edits(project.tree.read(path) or b"", path, edits)} if edits else {}
    written = applier.write(files, sample.outcomes(judge), sample.labels)
    request = GateRequest(judges=[judge.name], detail=Detail(show_test, every_trace=True))
    result = run_gate(applier.project, request, caller)
    gated, changed = judge_named(result, judge.name), {str(keys[1]) for keys in edits}
    return Applied(
        files_written=list(dict.fromkeys([*written, *result.records_written])),
        reused=applier.reused,
        status=gated.status,
        reasons=gated.reasons,
        test=gated.splits.get("test"),
        test_mistakes=[case for case in gated.disagreements if case.split == "test"],
        test_agreements=[case for case in gated.agreements or () if case.split == "test"],
        also_stale=[other for other in built_on(changed, project.config) if other != judge.name],
    )
