"""Turns counts into failure rates, and rates into a status. Nothing here reads or writes a file."""

from collections.abc import Mapping
from dataclasses import dataclass

from evalbot.core.vocabulary import SEVERITIES, Status, worst_status
from evalbot.gate.result.parts import Usage
from evalbot.monitor.result import (
    Basis,
    Doubt,
    Draw,
    JudgeRate,
    MonitorPlan,
    MonitorResult,
    SliceRate,
    Standing,
)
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
    "stale": "its record lacks a current verdict on some golden traces, so run `evalbot run`",
    "errors": "it gave no verdict on some golden traces, which `evalbot check` lists",
    "leaked": "it was shown golden traces that it is measured on, which `evalbot check` lists",
    "reference": "its reference judge does not pass `evalbot check`",
}


@dataclass(frozen=True)
class _Rates:
    """The failure rate among the finished traces, as far as it can be known."""

    observed: float | None = None
    corrected: float | None = None
    interval: Interval | None = None
    basis: Basis | None = None
    not_corrected: str | None = None


def conclude(
    plan: MonitorPlan, tallies: Mapping[str, Tally], usage: Usage, stopped: str | None
) -> MonitorResult:
    """The result of a run, from each judge's tally."""
    field = None
    sizes = {}
    if plan.by:
        field = plan.by.field
        sizes = plan.by.sizes
    rates = [estimate(judge, plan.sample, tallies[judge.name], sizes) for judge in plan.judges]

    gating = [judge for judge in rates if judge.gate]
    status = worst_status(judge.status for judge in gating)
    reasons = []
    flagged = dict.fromkeys(SEVERITIES, 0)
    for judge in gating:
        reasons += [f"`{judge.name}`: {reason}" for reason in judge.reasons]
        flagged[judge.severity] += judge.flagged
    if not gating:
        status = "undecided"
        reasons = ["every judge is a draft, and a draft cannot pass a sample"]
    return MonitorResult(
        status=status,
        reasons=reasons,
        sample=plan.sample,
        by=field,
        severity=flagged,
        judges=rates,
        usage=usage,
        stopped=stopped,
    )


def estimate(judge: Standing, draw: Draw, tally: Tally, slice_sizes: Mapping[str, int]) -> JudgeRate:
    """One judge's rates and status. `slice_sizes` has the number of sampled traces in each slice."""
    rates = _rates(judge, draw.sampled, tally)
    errors = tally.without_verdict(draw.sampled)
    causes = dict(sorted(tally.failures.items()))
    never_asked = errors - sum(causes.values())
    if never_asked:
        causes[NOT_ASKED] = never_asked
    measured = JudgeRate(
        **dict(judge),
        status="pass",
        reasons=[],
        sampled=draw.sampled,
        flagged=tally.flagged,
        errors=errors,
        unfinished=tally.unfinished,
        error_causes=causes,
        observed_rate=rates.observed,
        corrected_rate=rates.corrected,
        interval=rates.interval,
        basis=rates.basis,
        not_corrected=rates.not_corrected,
        slices=_slices(judge, slice_sizes, tally) or None,
    )
    return _decided(measured, draw)


def ceiling_text(ceiling: float) -> str:
    """A ceiling in percent, with the digits that the config gives it."""
    return f"{ceiling * 100:g}%"


def _rates(judge: Standing, sampled: int, tally: Tally) -> _Rates:
    """A trace with no verdict is a pass for the rates and the low end, and a failure for the high end."""
    finished = sampled - tally.unfinished
    if not finished:
        return _Rates(not_corrected="every sampled trace is unfinished")
    flagged = tally.flagged
    flagged_at_most = finished - tally.passed
    observed = None
    if tally.flagged or tally.passed:
        observed = flagged / finished

    not_corrected = _why_not_corrected(judge)
    if judge.matrix is None:
        low, _ = sampling_interval(flagged, finished)
        _, high = sampling_interval(flagged_at_most, finished)
        return _Rates(observed, interval=(low, high), basis="observed", not_corrected=not_corrected)
    if not_corrected:
        return _Rates(observed, not_corrected=not_corrected)

    accuracy = Accuracy(**judge.matrix.model_dump())
    low, _ = corrected_interval(flagged, finished, accuracy)
    _, high = corrected_interval(flagged_at_most, finished, accuracy)
    if observed is None:
        return _Rates(interval=(low, high), basis="corrected", not_corrected="no sampled trace got a verdict")
    return _Rates(observed, corrected_rate(flagged, finished, accuracy), (low, high), "corrected")


def _why_not_corrected(judge: Standing) -> str | None:
    """Why the judge's golden traces cannot correct its rate, or None if they can."""
    matrix = judge.matrix
    if matrix is None:
        return "it has no golden traces, so its own mistakes are unknown"
    if judge.doubt:
        return _DOUBTS[judge.doubt]
    if not matrix.failures or not matrix.passes:
        where = "its `test` split has" if judge.split else "its golden traces have"
        lacking = "pass" if matrix.failures else "failure"
        if judge.left_out:
            lacking += ", besides those drawn by verdict"
        return f"{where} no labelled {lacking}"
    if not beats_chance(Accuracy(**matrix.model_dump())):
        return (
            f"it is not clearly better than chance: it flags {matrix.caught:,} of {matrix.failures:,} "
            f"labelled failures and {matrix.false_alarms:,} of {matrix.passes:,} labelled passes"
        )
    return None


def _slices(judge: Standing, sizes: Mapping[str, int], tally: Tally) -> list[SliceRate]:
    slices = []
    for value, size in sizes.items():
        counts = tally.of_slice(value)
        rates = _rates(judge, size, counts)
        slices.append(
            SliceRate(
                value=value or None,
                sampled=size,
                flagged=counts.flagged,
                errors=counts.without_verdict(size),
                unfinished=counts.unfinished,
                observed_rate=rates.observed,
                corrected_rate=rates.corrected,
                interval=rates.interval,
            )
        )
    return sorted(slices, key=lambda part: (-part.sampled, part.value or ""))


def _decided(judge: JudgeRate, draw: Draw) -> JudgeRate:
    """The judge with its status, and the reasons for it."""
    reasons = _missing_evidence(judge, draw)
    status: Status = "undecided" if reasons else "pass"
    rate = judge.rate
    ceiling = judge.max_rate
    if rate is not None and ceiling is not None and _exceeds(rate, ceiling):
        # One decimal could show the rate as equal to its ceiling.
        decimals = 1 if rate - ceiling > 0.001 else 3
        above = (
            f"the {judge.basis} rate of {rate:.{decimals}%} is above the ceiling of {ceiling_text(ceiling)}"
        )
        status = "blocked"
        reasons = [above, *reasons]
    return judge.model_copy(update={"status": status, "reasons": reasons})


def _missing_evidence(judge: JudgeRate, draw: Draw) -> list[str]:
    reasons = []
    if draw.unreadable and draw.unreadable >= draw.traces:
        total = draw.unreadable + draw.traces
        reasons.append(f"{draw.unreadable:,} of the input's {total:,} conversations held nothing to judge")
    if judge.mostly_broke:
        reasons.append(f"the product left {judge.unfinished:,} of {judge.sampled:,} conversations unfinished")
    if judge.errors:
        reasons.append(f"it gave no verdict on {judge.errors:,} of {judge.finished:,} traces")
    if judge.doubt:
        reasons.append(_DOUBTS[judge.doubt])
    if judge.max_rate is None:
        return reasons

    cannot_be_judged = f"the ceiling of {ceiling_text(judge.max_rate)} cannot be judged"
    if judge.rate is None:
        reasons.append(f"{cannot_be_judged} without a rate")
    elif _overcorrected(judge, judge.max_rate):
        reasons.append(
            f"{cannot_be_judged}: the judge raises more false alarms on its golden traces than it flags "
            "here, so the correction wipes out flags that may be real. Label more production traces, "
            "which `--to-label` draws"
        )
    return reasons


def _overcorrected(judge: JudgeRate, ceiling: float) -> bool:
    """Whether only a false-alarm rate that cannot hold for this sample keeps the rate under the ceiling."""
    if not (judge.matrix and judge.observed_rate and judge.interval == (0, 0)):
        return False
    if_every_flag_is_real = judge.observed_rate * judge.matrix.failures / judge.matrix.caught
    return _exceeds(if_every_flag_is_real, ceiling)


def _exceeds(rate: float, ceiling: float) -> bool:
    """Whether a rate is above a ceiling by more than a float's last digit."""
    return rate - ceiling > 1e-12
