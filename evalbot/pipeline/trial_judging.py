"""Has the judges rule on trials between the rounds, and counts their verdicts."""

from collections.abc import Sequence
from contextlib import suppress

from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome
from evalbot.gate.counting import (
    UNFINISHED,
    Counts,
    TrialOutcomes,
    as_evidence,
    failure_counts,
    unfinished_counts,
    unfinished_trials,
)
from evalbot.gate.product_evidence import can_block
from evalbot.gate.trials import EarlierOutcomes, Pairing, ProductCase, ProductTrials
from evalbot.llm.cache import Cache
from evalbot.pipeline.model_caller import ModelCaller, ModelJob, Until
from evalbot.pipeline.product import judge_base_as_it_was, judge_trials
from evalbot.pipeline.project import Project
from evalbot.product.tally import Tally

SOURCE = "evalbot trial"
"""Stands where a report names the file that traces came from."""


class AskOnce(ModelCaller):
    """Passes a job on only the first time, though its outcome was an error.

    The gate must see what the rounds saw. A verdict that came only later could have called for another round.
    """

    def __init__(self, caller: ModelCaller, earlier: EarlierOutcomes) -> None:
        super().__init__({}, Cache(None))
        self._caller = caller
        self._outcomes = earlier.by_job

    def ask(self, jobs: Sequence[ModelJob], until: Until | None = None) -> list[Outcome]:
        keys = [job.key for job in jobs]
        new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._outcomes}
        answers = self._caller.ask(list(new.values()), until)
        self._outcomes.update(zip(new, answers, strict=True))
        return [self._outcomes[key] for key in keys]


def count_verdicts(
    project: Project,
    judges: Sequence[str],
    caller: ModelCaller,
    earlier: EarlierOutcomes,
    cases: Sequence[ProductCase],
    base: Project | None = None,
) -> Tally:
    """Judges both sides of the cases as the gate will, with those of these judges that can block.

    `base` has the earlier version of the judges, where the gate will consult those too.
    """
    configs = project.config.judges
    names = [name for name in judges if can_block(configs[name])]
    head = [trace for case in cases for trace in case.head]
    trials = ProductTrials({SOURCE: head}, Pairing([], cases), in_rounds=True, earlier_outcomes=earlier)
    paired = trials.paired
    outcomes = judge_trials(project, names, trials, caller)

    rates = {}
    single_cases = {}
    for name, judge in outcomes.items():
        observed = failure_counts(paired, judge, judge)
        rates[name] = as_evidence(observed, paired, judge, judge)
        one_failure_blocks = configs[name].severity == "FATAL" and not configs[name].known_failures
        if not one_failure_blocks:
            single_cases[name] = _with_distinct_failures(observed, paired, judge)
    rates[UNFINISHED] = unfinished_counts(paired, unfinished_trials(outcomes.values()))

    under_own_judges = {}
    for name, before in _earlier_versions(project, base, trials, caller).items():
        if name in outcomes:
            observed = failure_counts(paired, before, outcomes[name])
            under_own_judges[name] = as_evidence(observed, paired, before, outcomes[name])
    return Tally(rates, single_cases, under_own_judges)


def _earlier_versions(
    project: Project, base: Project | None, trials: ProductTrials, caller: ModelCaller
) -> dict[str, TrialOutcomes]:
    """What the base's version of each changed judge says of the base's trials."""
    if base:
        # It is for the gate to report that the base cannot be read.
        with suppress(InputError):
            return judge_base_as_it_was(project, base, trials, caller)
    return {}


def _with_distinct_failures(observed: Counts, cases: Sequence[ProductCase], judge: TrialOutcomes) -> Counts:
    """The counts, with the head's failures that share one answer of a model as one, since it may be wrong."""
    counts = dict(observed)
    for case in cases:
        own = observed.get(case.name)
        if own and own.head_failed > 1:
            failed = [trace for trace in case.head if judge.labels([trace]) == ["fail"]]
            distinct = len(judge.answers(failed))
            passed = own.head_trials - own.head_failed
            counts[case.name] = own._replace(head_failed=distinct, head_trials=distinct + passed)
    return counts
