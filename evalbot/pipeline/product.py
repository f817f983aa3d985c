"""Has the judges rule on the product's trials, whether they came from files or from `trial`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from evalbot.core.verdicts import Outcome, Verdict, is_flagged
from evalbot.gate.counting import TrialOutcomes
from evalbot.gate.early_endings import early_endings
from evalbot.gate.product_evidence import GoldenJudge, JudgedProduct, ProductEvidence
from evalbot.gate.trials import EarlierOutcomes, ProductTrials
from evalbot.pipeline.admission import Admission, admission_to
from evalbot.pipeline.base import Base
from evalbot.pipeline.confirmation import overturned
from evalbot.pipeline.judging import Step, complete
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.project import Project
from evalbot.pipeline.redaction import Redaction
from evalbot.traces.trace import Trace

Judges = Mapping[str, Admission]
"""By the name that the judge has on the head."""


@dataclass(frozen=True)
class TrialSource:
    """Trials that are ready for the gate."""

    project: Project
    trials: ProductTrials

    def validate(self, judges: Collection[Measurement]) -> None:
        require_fit(judges, self.trials.head)

    def evidence(
        self, judges: Sequence[GoldenJudge], base: Base | None, caller: ModelCaller | None, fresh: bool
    ) -> ProductEvidence:
        return product_evidence(self.project, self.trials, judges, base, caller, fresh=fresh)


def require_fit(judges: Collection[Measurement], traces: Sequence[Trace]) -> None:
    """Raises InputError if a gating judge could judge none of these traces."""
    for measurement in judges:
        if measurement.config.gate:
            Admission.of(measurement.judge, measurement.golden).require_fit(traces)


def product_evidence(
    project: Project,
    trials: ProductTrials,
    judges: Sequence[GoldenJudge],
    base: Base | None,
    caller: ModelCaller | None,
    *,
    fresh: bool,
) -> ProductEvidence:
    """The trials, with these judges' outcomes on them."""
    head = _judges(project, [judge.evidence.name for judge in judges])
    outcomes = _confirmed(head, trials, _judge_both_sides(head, trials, caller, fresh), caller, fresh)
    earlier = _judge_base(_changed_judges(base), trials, caller, fresh)
    redaction = Redaction.of(project)
    judged = []
    for judge in judges:
        name = judge.evidence.name
        product = JudgedProduct(judge.evidence, judge.may_clear, outcomes[name], earlier.get(name))
        if judge.evidence.config.asks_model:
            product = replace(product, redacted_digest=redaction.text_digest)
        judged.append(product)
    return ProductEvidence(trials, judged, project.config.limits)


def judge_product(
    project: Project, trials: ProductTrials, caller: ModelCaller, base: Project | None = None
) -> None:
    """Asks all that the gate will ask about these trials, so that it can be answered without a model."""
    head = _judges(project, project.select())
    _confirmed(head, trials, _judge_both_sides(head, trials, caller), caller)
    if base:
        judge_base_as_it_was(project, base, trials, caller)


def judge_base_as_it_was(
    project: Project, base: Project, trials: ProductTrials, caller: ModelCaller
) -> dict[str, TrialOutcomes]:
    """The base's trials under those of its judges that the head has changed, by their name on the base."""
    definitions = [project.judge(name).definition() for name in project.select()]
    changed = [name for name in base.select() if base.judge(name).definition() not in definitions]
    return _judge_base(_judges(base, changed), trials, caller)


def judge_trials(
    project: Project, names: Sequence[str], trials: ProductTrials, caller: ModelCaller
) -> dict[str, TrialOutcomes]:
    """These judges' outcomes on both sides, as the gate will get them before it confirms a FATAL."""
    return _judge_both_sides(_judges(project, names), trials, caller)


def _judges(project: Project, names: Sequence[str]) -> Judges:
    """The judges of these names, each with what it needs of a trace."""
    return {name: admission_to(project, project.judge(name)) for name in names}


def _changed_judges(base: Base | None) -> Judges:
    """The base's version of each judge that decides in another way on the head."""
    if base is None:
        return {}
    changed = {}
    for measurement in base.measurements:
        pair = base.evidence.pairs.get(measurement.name)
        if pair and pair.base.definition != pair.head.definition:
            changed[pair.head.name] = Admission.of(measurement.judge, measurement.golden)
    return changed


def _judge_both_sides(
    judges: Judges, trials: ProductTrials, caller: ModelCaller | None, fresh: bool = False
) -> dict[str, TrialOutcomes]:
    """Both sides go in one batch, so that a trace that did not change gets one verdict and one call."""
    compared = [trace for case in trials.paired for trace in case.trials]
    return _judge(judges, [*trials.head, *compared], trials, caller, fresh)


def _judge_base(
    judges: Judges, trials: ProductTrials, caller: ModelCaller | None, fresh: bool = False
) -> dict[str, TrialOutcomes]:
    """The base's trials under the base's own judges. An unchanged product needs no second opinion."""
    if not judges or not trials.differs_from_base:
        return {}
    return _judge(judges, [trace for case in trials.paired for trace in case.base], trials, caller, fresh)


def _judge(
    judges: Judges, traces: Sequence[Trace], trials: ProductTrials, caller: ModelCaller | None, fresh: bool
) -> dict[str, TrialOutcomes]:
    """Each judge's outcomes on these traces, from one batch of calls."""
    ended_early = early_endings(trials.paired)
    distinct = {id(trace): trace for trace in traces}
    steps: list[Step] = []
    for admission in judges.values():
        for key, trace in distinct.items():
            if key in ended_early:
                steps.append(admission.why_unfinished(trace) or ended_early[key])
            else:
                steps.append(_first_step(admission, trace, trials.earlier_outcomes, fresh))
    answered = zip(steps, complete(steps, caller), strict=True)

    by_judge = {}
    for name in judges:
        outcomes: dict[int, Outcome] = {}
        answer_keys = {}
        for key, (step, outcome) in zip(distinct, answered, strict=False):
            if isinstance(step, ModelJob) and isinstance(outcome, Verdict):
                answer_keys[key] = step.key
                # Two versions of a judge that differ only in their `cut` share their answers.
                outcome = step.judge.recall(outcome)
            outcomes[key] = outcome
        by_judge[name] = TrialOutcomes(outcomes, answer_keys)
    return by_judge


def _first_step(admission: Admission, trace: Trace, earlier: EarlierOutcomes | None, fresh: bool) -> Step:
    if earlier is None:
        return admission.first_step(trace, fresh=fresh)
    key = (admission.judge, id(trace))
    if key not in earlier.by_trace:
        earlier.by_trace[key] = (trace, admission.first_step(trace, fresh=fresh))
    step: Step = earlier.by_trace[key][1]
    return step


def _confirmed(
    judges: Judges,
    trials: ProductTrials,
    outcomes: Mapping[str, TrialOutcomes],
    caller: ModelCaller | None,
    fresh: bool = False,
) -> dict[str, TrialOutcomes]:
    """The outcomes, with the FATAL failures marked that fresh answers overturn."""
    confirmed = dict(outcomes)
    for name, admission in judges.items():
        config = admission.judge.config
        if caller is None or not config.gate or config.severity != "FATAL" or config.known_failures:
            continue
        failed = [trace for trace in trials.head if is_flagged(outcomes[name].of(trace))]
        if config.asks_model and failed:
            steps = [admission.first_step(trace, fresh=fresh) for trace in failed]
            jobs = [step for step in steps if isinstance(step, ModelJob)]
            wrong = {id(job.trace) for job in overturned(jobs, caller)}
            confirmed[name] = replace(outcomes[name], overturned=wrong)
    return confirmed
