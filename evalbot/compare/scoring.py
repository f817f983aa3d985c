"""Each variant's figures on the sample, their order, and the one to recommend. Agreement plays no part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalbot.compare.result import Basis, Difference, Spend, VariantResult
from evalbot.config.schema import Config
from evalbot.core.errors import listed
from evalbot.core.verdicts import Tokens, add_tokens
from evalbot.core.vocabulary import SEVERITIES, pluralize
from evalbot.gate.alignment import assess
from evalbot.gate.budgets import tally
from evalbot.gate.cases import Detail
from evalbot.gate.checks import breaches
from evalbot.gate.comparison import compare
from evalbot.gate.evidence import Evidence
from evalbot.gate.lineage import pair_up
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import SeverityCounts
from evalbot.llm.prices import cost_of
from evalbot.stats.binomial import mcnemar_p

SIGNIFICANCE = 0.05


@dataclass
class Trial:
    """One variant's outcomes on the sample."""

    name: str
    evidence: Evidence
    spend: Spend
    changes: dict[str, str | float]
    leaked: list[str]
    """Counted traces, in any split, whose answer its rubric or `train` gives away."""
    saved: bool = False
    record: Evidence | None = None
    """The current judge's recorded verdicts, on every counted trace."""
    gone: str | None = None
    """Why its model can no longer be asked."""


def _is_whole(evidence: Evidence) -> bool:
    return len(evidence.cells) == len(evidence.outcomes)


def score(trial: Trial, current: Trial, distrust: str | None) -> VariantResult:
    """`distrust` says why the labels mean nothing, where they are a model's that fails its own gate."""
    judged = assess(trial.evidence, Detail(every_trace=True))
    comparable = trial is not current and _is_whole(trial.evidence) and _is_whole(current.evidence)
    return VariantResult(
        **dict(trial.spend),
        name=trial.name,
        current=trial is current,
        saved=trial.saved,
        changes=trial.changes,
        matrix=judged.matrix,
        severity=judged.severity,
        errors=judged.errors,
        stale=judged.stale,
        escalated=None if trial.saved else judged.escalated,
        obstacles=[*_obstacles(trial, judged), *filter(None, [distrust])],
        leaked=trial.leaked,
        difference=difference(current.evidence, trial.evidence) if comparable else None,
        disagreements=judged.disagreements,
        problems=judged.problems,
        verdicts={id: verdict.verdict for id, verdict in trial.evidence.verdicts.items()},
        agreements=list(judged.agreements or ()),
    )


def spend(evidence: Evidence, config: Config) -> Spend:
    total: Tokens = {}
    for verdict in evidence.verdicts.values():
        # No real call reads 0 tokens: the endpoint gave no count, and that must not look free.
        if any(count.prompt == 0 for count in (verdict.tokens or {}).values()):
            return Spend(tokens=None, cost=None)
        add_tokens(total, verdict.tokens or {})
    return Spend.of(total, cost_of(total, config))


def difference(current: Evidence, other: Evidence) -> Difference:
    """Each kind of mistake is tested apart too: trading misses for false alarms would cancel out overall."""
    flips = compare(pair_up(current, other), Detail())
    missed, false_alarms = (
        mcnemar_p(sum(s.cell == cell for s in flips.broken), sum(s.was == cell for s in flips.fixed))
        for cell in ("missed", "false_alarms")
    )
    return Difference(
        fixed=flips.fixed,
        broken=flips.broken,
        mcnemar_p=flips.mcnemar_p,
        missed_p=missed,
        false_alarms_p=false_alarms,
        within_noise=all(p is None or p >= SIGNIFICANCE for p in (flips.mcnemar_p, missed, false_alarms)),
    )


def _breaches(trial: Trial) -> list[str]:
    """The gate goes by the record, so the current judge is held to that as far as it reaches."""
    on_sample = breaches(trial.evidence)
    if (record := trial.record) is None:
        return on_sample
    if on_record := breaches(record):
        return [f"{breach} in its record" for breach in on_record]
    return [] if _is_whole(record) and not tally(trial.evidence).severity["FATAL"] else on_sample


def _obstacles(trial: Trial, judged: JudgeResult) -> Iterator[str]:
    matrix, is_whole = judged.matrix, _is_whole(trial.evidence)
    if not is_whole:
        yield f"judged {matrix.total:,} of {judged.counted:,}"
    yield from _breaches(trial)
    if trial.leaked:
        how = "quoted in the rubric or duplicated in `train`"
        yield f"{pluralize(len(trial.leaked), 'counted trace')} {how}: {listed(trial.leaked, 3)}"
    # Rounded up, a small sample's budget can be wide enough for a constant judge.
    if is_whole and not matrix.caught:
        yield "it catches no failure"
    if is_whole and not matrix.cleared:
        yield "it clears no pass"
    if trial.gone:
        yield trial.gone
    if trial.saved:
        yield "an earlier run cannot be applied"


def rank(variants: Sequence[VariantResult]) -> list[VariantResult]:
    """Equal counts share a rank. A variant with gaps has none: its mistakes may lie in them."""
    whole = sorted((v for v in variants if v.is_whole), key=lambda v: worst_first_counts(v.severity))
    counts = [variant.severity for variant in whole]
    ranked = [variant.model_copy(update={"rank": counts.index(variant.severity) + 1}) for variant in whole]
    return ranked + [variant for variant in variants if not variant.is_whole]


def recommend(ranked: Sequence[VariantResult]) -> tuple[VariantResult, Basis] | tuple[None, None]:
    """Fewer mistakes decide between rubrics on one model, and cost between models that both qualify.

    A tie goes to the current rubric, or else to the first that was named. Cost would always choose the
    shorter one, and what that leaves out may matter where no golden trace looks.
    """
    fit = [variant for variant in ranked if not variant.obstacles]
    if not fit:
        return None, None
    if len(fit) == 1:
        return fit[0], "only"
    best = {variant.models: variant for variant in reversed(fit)}
    fit = [variant for variant in fit if variant is best[variant.models]]
    if len(fit) == 1:
        return fit[0], "rank"
    if all(variant.cost is not None for variant in fit):
        return min(fit, key=lambda variant: variant.cost or 0), "cost"
    # Without prices, tokens can stand for cost only within one model.
    if all(v.tokens for v in fit) and len({model for v in fit for model in v.tokens or ()}) == 1:
        return min(fit, key=lambda variant: variant.total_tokens or 0), "tokens"
    return fit[0], "rank"


def worst_first_counts(counts: SeverityCounts) -> tuple[int, ...]:
    """The lower ranks better: one FATAL outweighs any number of lesser mistakes."""
    return tuple(counts[severity] for severity in SEVERITIES)
