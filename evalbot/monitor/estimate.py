"""From counts to rates, and from rates to an outcome. Pure."""

from collections.abc import Mapping

from evalbot.core.vocabulary import SEVERITIES, worst_status
from evalbot.gate.result.parts import Usage
from evalbot.monitor.result import Basis, Doubt, JudgeRate, MonitorPlan, MonitorResult, SliceRate, Standing
from evalbot.monitor.tally import Tally
from evalbot.stats.prevalence import (
    Accuracy,
    Interval,
    beats_chance,
    corrected_interval,
    corrected_rate,
    sampling_interval,
)

NOT_ASKED = "never asked"

_DOUBTS: dict[Doubt, str] = {
    "stale": "its record is stale, and `evalbot run` renews it",
    "errors": "it gave no verdict on some golden traces, which `evalbot check` lists",
    "leaked": "it was shown golden traces that it is measured on, which `evalbot check` lists",
    "reference": "it is measured against a judge that is not aligned itself",
}


def conclude(
    plan: MonitorPlan, tallies: Mapping[str, Tally], usage: Usage, stopped: str | None
) -> MonitorResult:
    sizes = plan.by.sizes if plan.by else {}
    rates = [estimate(judge, plan.sample.sampled, tallies[judge.name], sizes) for judge in plan.judges]
    gating = [judge for judge in rates if judge.gate]
    reasons = [f"`{judge.name}`: {reason}" for judge in gating for reason in judge.reasons]
    return MonitorResult(
        status=worst_status(judge.status for judge in gating) if gating else "undecided",
        reasons=reasons if gating else ["every judge is a draft, so nothing is cleared"],
        sample=plan.sample,
        by=plan.by and plan.by.field,
        severity={name: sum(j.flagged for j in gating if j.severity == name) for name in SEVERITIES},
        judges=rates,
        usage=usage,
        stopped=stopped,
    )


def estimate(
    judge: Standing, sampled: int, tally: Tally, sizes: Mapping[str, int] | None = None
) -> JudgeRate:
    """The judge's failure rate among the finished traces.

    One with no verdict is a pass for the rates and the low end, and a failure for the high end.
    """
    finished = sampled - tally.unfinished
    flagged, judged = tally.flagged, tally.flagged + tally.passed
    errors = finished - judged
    observed = flagged / finished if judged else None
    not_corrected = _obstacle(judge)
    basis: Basis | None = None
    corrected = interval = rate = None
    if not finished:
        not_corrected = "every sampled trace is unfinished"
    elif judge.matrix is None:
        basis, rate = "observed", observed
        interval = sampling_interval(flagged, finished)[0], sampling_interval(flagged + errors, finished)[1]
    elif not_corrected is None:
        accuracy, basis = Accuracy(**judge.matrix.model_dump()), "corrected"
        low, high = (corrected_interval(count, finished, accuracy) for count in (flagged, flagged + errors))
        interval = low[0], high[1]
        rate = corrected = corrected_rate(flagged, finished, accuracy) if judged else None
        not_corrected = None if judged else "no sampled trace got a verdict"

    blocking, doubts = [], []
    if tally.unfinished >= finished:
        doubts.append(f"the product left {tally.unfinished:,} of {sampled:,} conversations unfinished")
    if errors:
        doubts.append(f"judged {judged:,} of {finished:,}")
    if judge.max_rate is not None and rate is None:
        doubts.append(f"the ceiling of {as_set(judge.max_rate)} cannot be judged")
    elif judge.max_rate is not None and rate is not None and _exceeds(rate, judge.max_rate):
        shown = f"{rate:.1%}" if rate - judge.max_rate > 0.001 else f"{rate:.3%}"
        blocking.append(f"the {basis} rate of {shown} is above the ceiling of {as_set(judge.max_rate)}")
    elif judge.max_rate is not None and _exceeds(_explained_away(judge, observed, interval), judge.max_rate):
        why = "it flags far fewer traces than its golden false alarms alone predict"
        doubts.append(f"the ceiling of {as_set(judge.max_rate)} cannot be judged: {why}")
    if judge.doubt:
        doubts.append(_DOUBTS[judge.doubt])
    causes = {**dict(sorted(tally.failures.items())), NOT_ASKED: errors - sum(tally.failures.values())}
    return JudgeRate(
        **dict(judge),
        status="blocked" if blocking else "undecided" if doubts else "pass",
        reasons=blocking + doubts,
        sampled=sampled,
        flagged=flagged,
        errors=errors,
        unfinished=tally.unfinished,
        error_causes={cause: count for cause, count in causes.items() if count},
        observed_rate=observed,
        corrected_rate=corrected,
        interval=interval,
        basis=basis,
        not_corrected=not_corrected,
        slices=_slices(judge, sizes, tally) if sizes else None,
    )


def _slices(judge: Standing, sizes: Mapping[str, int], tally: Tally) -> list[SliceRate]:
    largest_first = sorted(sizes.items(), key=lambda item: (-item[1], item[0]))
    rates = ((value, estimate(judge, size, tally.of_slice(value))) for value, size in largest_first)
    return [SliceRate(value=value or None, **dict(rate)) for value, rate in rates]


def as_set(ceiling: float) -> str:
    return f"{ceiling * 100:g}%"


def _exceeds(rate: float, ceiling: float) -> bool:
    """A rate that is at the ceiling must not go over it by a float's last digit."""
    return rate - ceiling > 1e-12


def _explained_away(judge: Standing, observed: float | None, interval: Interval | None) -> float:
    """Where the sample refutes the golden false-alarm rate, the rate with no false alarm allowed for."""
    if judge.matrix and observed and interval == (0, 0):
        return observed * judge.matrix.failures / judge.matrix.caught
    return 0


def _obstacle(judge: Standing) -> str | None:
    matrix = judge.matrix
    if matrix is None:
        return "it has no golden traces, so its own mistakes are unknown"
    if judge.doubt:
        return _DOUBTS[judge.doubt]
    if not matrix.failures or not matrix.passes:
        where = "its `test` split has" if judge.split else "its golden traces have"
        besides = ", besides those drawn by verdict" if judge.left_out else ""
        return f"{where} no labelled {'pass' if matrix.failures else 'failure'}{besides}"
    if not beats_chance(Accuracy(**matrix.model_dump())):
        return (
            f"it is not clearly better than chance: it flags {matrix.caught:,} of {matrix.failures:,} "
            f"labelled failures and {matrix.false_alarms:,} of {matrix.passes:,} labelled passes"
        )
    return None
