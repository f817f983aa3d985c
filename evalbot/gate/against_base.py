"""Whether the product is worse on the head than on the base: case by case, and beyond noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

from evalbot.core.digest import digest
from evalbot.core.vocabulary import Label
from evalbot.gate.cases import quotation
from evalbot.gate.consent import code_for
from evalbot.gate.counting import (
    UNFINISHED,
    Counts,
    TrialOutcomes,
    as_evidence,
    failure_counts,
    unfinished_counts,
)
from evalbot.gate.product_evidence import JudgedProduct, ProductEvidence, can_block
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.product import AgainstBase, ChangedCase, RateChange
from evalbot.gate.trials import Pairing, ProductCase
from evalbot.gate.where import where_it_failed
from evalbot.gate.worst_case import worst_counts
from evalbot.stats.regression import (
    CaseCounts,
    Significance,
    change_interval,
    detectable_change,
    family_levels,
    permutation_p,
    trials_to_detect,
)
from evalbot.traces.trace import Trace

IsAccepted = Callable[[str], bool]
"""Whether somebody has accepted a code."""


@dataclass(frozen=True)
class Comparisons:
    """The change in each judge's failures, and in the unfinished trials."""

    judges: list[AgainstBase]
    unfinished: RateChange


@dataclass(frozen=True)
class _Test:
    """The counts for one rate."""

    observed: Counts
    """Of all the trials. The rates come from these."""
    independent: list[CaseCounts]
    """With identical trials as one. How sure a change is comes from these."""

    @classmethod
    def of(cls, cases: Sequence[ProductCase], base: TrialOutcomes, head: TrialOutcomes) -> "_Test":
        observed = failure_counts(cases, base, head)
        return cls(observed, list(as_evidence(observed, cases, base, head).values()))


def compare_with_base(product: ProductEvidence, pairing: Pairing, is_accepted: IsAccepted) -> Comparisons:
    """Tests each judge's failures, and the unfinished trials. Those that can block share one level."""
    tests = {judge.name: _Test.of(pairing.paired, judge.outcomes, judge.outcomes) for judge in product.judges}
    unfinished = unfinished_counts(pairing.paired, product.unfinished)
    tests[UNFINISHED] = _Test(unfinished, list(unfinished.values()))
    family = [*(judge.name for judge in product.judges if can_block(judge.config)), UNFINISHED]
    levels = family_levels([tests[name].independent for name in family], pairing.level)
    significances = dict(zip(family, levels, strict=True))

    judges = []
    for judge in product.judges:
        test = tests[judge.name]
        significance = significances.get(judge.name)
        if significance is None:  # It cannot block, so it takes no share of the level.
            significance = Significance(permutation_p(test.independent), pairing.level)
        result = _against_base(product, pairing, judge, test, significance)
        if result.is_regression:
            result.code = _regression_code(product, judge, result, is_accepted)
        judges.append(result)

    broke_off = _rate_change(tests[UNFINISHED], significances[UNFINISHED], pairing)
    if broke_off.worse:
        scope = product.trials.own_changes or sorted(unfinished.items())
        broke_off.code = _code_for_rate([UNFINISHED, scope], broke_off, is_accepted)
    return Comparisons(judges, broke_off)


def _against_base(
    product: ProductEvidence, pairing: Pairing, judge: JudgedProduct, test: _Test, significance: Significance
) -> AgainstBase:
    """One judge's comparison: its rates, the cases that changed, and what the suite could miss."""
    counts = test.observed
    moved = _most_changed_first(pairing.paired, counts)
    base_trials = [trace for case in pairing.paired for trace in case.base]
    head_trials = [trace for case in pairing.paired for trace in case.head]
    result = AgainstBase(
        **dict(_failure_change(pairing, judge, judge.outcomes, test, significance)),
        judge=judge.name,
        severity=judge.config.severity,
        can_block=can_block(judge.config),
        newly_failing=[case.name for case in moved if counts[case.name].change > 0],
        newly_fixed=[case.name for case in moved if counts[case.name].change < 0],
        changed=[_changed_case(judge, case, counts[case.name]) for case in moved],
        unjudged=len(judge.outcomes.unjudged([*base_trials, *head_trials])),
        base_problems=judge.errors(base_trials),
    )
    if judge.earlier:
        own = _Test.of(pairing.paired, judge.earlier, judge.outcomes)
        own_significance = Significance(permutation_p(own.independent), significance.level)
        result.under_own_judges = _failure_change(pairing, judge, judge.earlier, own, own_significance)
    # Where rounds go on until the answer is sure, the trials so far say nothing of the suite's power.
    if test.independent and not product.trials.in_rounds:
        result.detectable = detectable_change(test.independent, significance.level)
        result.smaller = _smaller_rise(test.independent, result.detectable, significance.level)
    return result


def _most_changed_first(cases: Sequence[ProductCase], counts: Counts) -> list[ProductCase]:
    """The cases that fail more often than on the base, and then those that fail less often."""
    changes = {name: each.change for name, each in counts.items()}
    moved = [case for case in cases if changes.get(case.name)]
    return sorted(moved, key=lambda case: (changes[case.name] < 0, -abs(changes[case.name])))


def _rate_change(test: _Test, significance: Significance, pairing: Pairing) -> RateChange:
    """Both rates, with an interval for their difference."""
    cases = list(test.observed.values())
    if not cases:
        return RateChange(cases=0, level=significance.level)
    level = significance.level
    if pairing.interval_level:
        level *= pairing.interval_level / pairing.level
    # The interval must agree with the test, which may have been held to another level.
    p = 0.0 if significance.is_significant else 1.0
    return RateChange(
        cases=len(cases),
        base_rate=fmean(case.base_share for case in cases),
        head_rate=fmean(case.head_share for case in cases),
        interval=change_interval(test.independent, p, level, fmean(case.change for case in cases)),
        p=significance.p,
        level=significance.level,
        worse=significance.is_significant,
    )


def _failure_change(
    pairing: Pairing, judge: JudgedProduct, base: TrialOutcomes, test: _Test, significance: Significance
) -> RateChange:
    """The change in a failure rate. It is better only if no lost or copied trial could explain that."""
    change = _rate_change(test, significance, pairing)
    if not change.interval or change.direction != "better":
        return change
    worst = worst_counts(pairing.paired, base, judge.outcomes, judge.evidence.content)
    if worst != list(test.observed.values()):
        low, high = change.interval
        _, worst_high = change_interval(worst, 1.0, significance.level)
        change.interval = (low, max(high, worst_high))
    return change


def _regression_code(
    product: ProductEvidence, judge: JudgedProduct, change: RateChange, is_accepted: IsAccepted
) -> str:
    identity = [judge.name, judge.config.severity, judge.evidence.definition]
    if product.trials.own_changes:
        return _code_for_rate([*identity, product.trials.own_changes], change, is_accepted)
    # With no change to tie it to, the code holds for the text of these trials and no others.
    cases = []
    for case in product.trials.paired:
        cases.append((case.name, judge.content_digest(case.base), judge.content_digest(case.head)))
    return code_for("regression", digest([*identity, sorted(cases)], 64))


def _code_for_rate(identity: object, change: RateChange, is_accepted: IsAccepted) -> str:
    """The code that accepts the head's rate, or an accepted one for a rate that it is not clearly above.

    A code is a digest, so the accepted rate is found by trying each percentage.
    """
    assert change.interval and change.base_rate is not None and change.head_rate is not None
    surely_reached = _percent_up(change.base_rate + change.interval[0])
    for percent in range(max(surely_reached, 0), 101):
        code = code_for("regression", identity, percent)
        if is_accepted(code):
            return code
    return code_for("regression", identity, _percent_up(change.head_rate))


def _percent_up(rate: float) -> int:
    return ceil(round(rate * 100, 6))


def _smaller_rise(
    cases: Sequence[CaseCounts], detectable: float | None, level: float
) -> tuple[float, int] | None:
    """Half the rise that the suite catches, or else half its passes, and the trials that catch it."""
    rise = (detectable or 1 - fmean(case.base_share for case in cases)) / 2
    if rise > 0.015:
        rise = _percent_up(rise) / 100
    trials = trials_to_detect(cases, rise, level)
    if trials is None:
        return None
    return rise, trials


def _changed_case(judge: JudgedProduct, case: ProductCase, counts: CaseCounts) -> ChangedCase:
    if counts.change > 0:
        base = _example(judge, case.base, "pass")
        head = _example(judge, case.head, "fail")
    else:
        base = _example(judge, case.base, "fail")
        head = _example(judge, case.head, "pass")
    return ChangedCase(case=case.name, **counts._asdict(), base=base, head=head)


def _example(judge: JudgedProduct, traces: Sequence[Trace], wanted: Label) -> Quoted:
    """The first of the traces that has this verdict."""
    trace = next(trace for trace in traces if judge.outcomes.labels([trace]) == [wanted])
    example = Quoted(**quotation(trace, judge.evidence.content(trace), judge.outcomes.verdict(trace)))
    example.where = where_it_failed(example.content, example.locations)
    return example
