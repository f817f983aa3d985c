"""Each variant's figures on the sample, and whether it qualifies."""

from collections.abc import Iterator
from dataclasses import dataclass

from evalbot.compare.result import Difference, Spend, VariantResult, VariantSetup
from evalbot.compare.variants import Changes
from evalbot.config.schema import Config
from evalbot.core.errors import listed
from evalbot.core.verdicts import Tokens, add_tokens
from evalbot.core.vocabulary import Cell, pluralize
from evalbot.gate.alignment import assess
from evalbot.gate.budgets import tally
from evalbot.gate.cases import Detail
from evalbot.gate.checks import breaches
from evalbot.gate.comparison import compare
from evalbot.gate.evidence import Evidence
from evalbot.gate.lineage import pair_up
from evalbot.gate.result.judge import Comparison, JudgeResult
from evalbot.llm.prices import cost_of
from evalbot.stats.binomial import mcnemar_p

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class VariantRun:
    """One variant's outcomes on the sample."""

    name: str
    evidence: Evidence
    spend: Spend
    changes: Changes
    setup: VariantSetup | None
    leaked: list[str]
    """Counted traces, in any split, whose answer its rubric or `train` gives away."""
    is_saved: bool = False
    """It comes from an earlier run's report."""
    record: Evidence | None = None
    """For the current judge: its recorded verdicts, on every counted trace."""
    unavailable: str | None = None
    """Why its model can no longer be asked."""


def score(run: VariantRun, current: VariantRun, unfit_reference: str | None) -> VariantResult:
    """The variant's result. `unfit_reference` says why the judge that gave the labels cannot be trusted."""
    judged = assess(run.evidence, Detail(every_trace=True))
    obstacles = list(_obstacles(run, judged))
    if unfit_reference:
        obstacles.append(unfit_reference)
    difference = None
    if run is not current and _is_complete(run.evidence) and _is_complete(current.evidence):
        difference = _difference(current.evidence, run.evidence)
    return VariantResult(
        **dict(run.spend),
        name=run.name,
        current=run is current,
        saved=run.is_saved,
        changes=run.changes,
        setup=run.setup,
        matrix=judged.matrix,
        severity=judged.severity,
        errors=judged.errors,
        stale=judged.stale,
        escalated=None if run.is_saved else judged.escalated,
        obstacles=obstacles,
        leaked=run.leaked,
        difference=difference,
        disagreements=judged.disagreements,
        problems=judged.problems,
        verdicts={id: verdict.verdict for id, verdict in run.evidence.verdicts.items()},
        agreements=list(judged.agreements or ()),
    )


def spend_of(evidence: Evidence, config: Config) -> Spend:
    """The tokens and dollars that the verdicts took."""
    total: Tokens = {}
    for verdict in evidence.verdicts.values():
        tokens = verdict.tokens or {}
        # No real call reads 0 tokens: the endpoint gave no count, and that must not look free.
        if any(count.prompt == 0 for count in tokens.values()):
            return Spend(tokens=None, cost=None)
        add_tokens(total, tokens)
    return Spend.of(total, cost_of(total, config))


def _is_complete(evidence: Evidence) -> bool:
    """Whether every trace has both a label and a verdict."""
    return len(evidence.cells) == len(evidence.outcomes)


def _difference(current: Evidence, other: Evidence) -> Difference:
    """The verdicts that differ. Each kind of mistake is tested apart too, since a trade would cancel out."""
    flips = compare(pair_up(current, other), Detail())
    missed_p = _p_for_cell(flips, "missed")
    false_alarms_p = _p_for_cell(flips, "false_alarms")
    p_values = [p for p in (flips.mcnemar_p, missed_p, false_alarms_p) if p is not None]
    return Difference(
        fixed=flips.fixed,
        broken=flips.broken,
        mcnemar_p=flips.mcnemar_p,
        missed_p=missed_p,
        false_alarms_p=false_alarms_p,
        within_noise=all(p >= SIGNIFICANCE for p in p_values),
    )


def _p_for_cell(flips: Comparison, cell: Cell) -> float | None:
    entered = sum(shift.cell == cell for shift in flips.broken)
    left = sum(shift.was == cell for shift in flips.fixed)
    return mcnemar_p(entered, left)


def _obstacles(run: VariantRun, judged: JudgeResult) -> Iterator[str]:
    """Each reason why the variant cannot be recommended."""
    matrix = judged.matrix
    is_complete = _is_complete(run.evidence)
    if not is_complete:
        yield f"only {matrix.total:,} of {pluralize(judged.counted, 'trace')} got a verdict"
    yield from _breaches(run)
    if run.leaked:
        traces = pluralize(len(run.leaked), "counted trace")
        yield f"{traces} quoted in the rubric or duplicated in `train`: {listed(run.leaked, 3)}"
    # Rounded up, a small sample's budget can be wide enough for a judge that always says the same.
    if is_complete and not matrix.caught:
        yield "it catches no failure"
    if is_complete and not matrix.cleared:
        yield "it clears no pass"
    if run.unavailable:
        yield run.unavailable
    if run.is_saved:
        yield "an earlier run cannot be applied"


def _breaches(run: VariantRun) -> list[str]:
    """How it exceeds its budget. The gate goes by the record, so the current judge is held to that."""
    record = run.record
    if record is None:
        return breaches(run.evidence)
    on_record = breaches(record)
    if on_record:
        return [f"{breach} in its record" for breach in on_record]
    if _is_complete(record) and not tally(run.evidence).severity["FATAL"]:
        return []
    return breaches(run.evidence)
