"""Which trials and cases the evidence lacks: the unfinished, the removed and the uncompared."""

from collections.abc import Sequence

from evalbot.core.digest import digest
from evalbot.gate.cases import problem_at
from evalbot.gate.counting import failure_counts
from evalbot.gate.product_evidence import ProductEvidence
from evalbot.gate.result.product import AgainstBase, BaseTraces, RateChange, ShortCase, UnfinishedTrials
from evalbot.gate.trials import Pairing, ProductCase


def unfinished_summary(product: ProductEvidence, against_base: RateChange | None) -> UnfinishedTrials | None:
    """None if every trial of both sides is finished."""
    trials = product.trials
    problems = []
    for trace in trials.head:
        why = product.unfinished.get(id(trace))
        if why:
            problems.append(problem_at(trace, why.cause, why.detail))
    dropped = sum(case.head_dropped for case in trials.paired)
    on_base = 0
    for case in trials.paired:
        on_base += case.base_dropped + sum(id(trace) in product.unfinished for trace in case.base)
    if not (problems or dropped or on_base):
        return None
    return UnfinishedTrials(
        head=len(problems) + dropped,
        head_trials=len(trials.head) + dropped,
        base=on_base,
        trials=problems,
        lost_cases=[case.name for case in trials.cases if _is_lost(product, case)],
        against_base=against_base,
    )


def missing_trials(product: ProductEvidence, unfinished: UnfinishedTrials | None) -> str | None:
    """Identifies the head's trials that are lacking, for an acceptance. None if none are."""
    trials = product.trials
    if trials.not_run:
        return digest(["not run", trials.own_changes], 32)
    if unfinished and (unfinished.lost_cases or unfinished.mostly_broke):
        return digest([sorted(unfinished.lost_cases), unfinished.mostly_broke, trials.own_changes], 32)
    return None


def base_traces(product: ProductEvidence, pairing: Pairing, compared: Sequence[AgainstBase]) -> BaseTraces:
    """What the comparison covers and leaves out."""
    short = []
    for case in pairing.cases:
        if case.base and (case.head_dropped or not case.head):
            short.append(ShortCase(case=case.name, base_trials=len(case.base), head_trials=len(case.head)))
    base = BaseTraces(
        paths=list(pairing.paths),
        unreadable=pairing.unreadable,
        paired_cases=len(pairing.paired),
        new_cases=[],
        short_cases=short,
    )
    if not pairing.unreadable:
        expected = [case for case in pairing.cases if case.head and not case.is_new]
        base.new_cases = [case.name for case in pairing.cases if case.head and not case.base]
        base.removed_cases = [case.name for case in pairing.cases if case.base and not case.head]
        base.reworded_cases = [case.name for case in pairing.cases if case.is_reworded]
        base.expected_cases = len(expected)
        base.left_out = [case.name for case in expected if not _is_compared(product, case)]
    gaps = _gaps(product, pairing, base, compared)
    if gaps:
        base.missing = digest([bool(pairing.unreadable), gaps], 32)
    return base


def _gaps(
    product: ProductEvidence, pairing: Pairing, base: BaseTraces, compared: Sequence[AgainstBase]
) -> list[object]:
    """All that an acceptance of the comparison's missing evidence is tied to."""
    gaps: list[object] = []
    if base.removed_cases or base.reworded_cases:
        gaps.append([sorted(base.removed_cases), sorted(base.reworded_cases)])
    disputed = {judge.judge for judge in compared if judge.can_block and judge.is_disputed}
    paired_trials = [trace for case in pairing.paired for trace in case.trials]
    reworded = [trace for case in pairing.cases if case.is_reworded for trace in case.head]
    for judge in product.gating:
        identity = [judge.name, judge.evidence.definition]
        unjudged = judge.outcomes.unjudged(paired_trials)
        if base.unreadable or base.leaves_out_too_many or unjudged:
            # An acceptance must hold for these trials of the uncompared cases, and for no later ones.
            counts = failure_counts(pairing.paired, judge.outcomes, judge.outcomes)
            uncompared = [case for case in pairing.cases if case.head and case.name not in counts]
            heads = sorted((case.name, product.identify(judge, case.head)) for case in uncompared)
            empty = sorted(trace.id for trace in unjudged if not judge.evidence.content(trace))
            gaps.append([*identity, heads, judge.content_digest(unjudged), empty])
        if reworded:
            # Accepting one wording must not cover the next.
            gaps.append([*identity, "reworded", product.identify(judge, reworded)])
        if judge.name in disputed:
            gaps.append([*identity, "disputed", product.identify(judge, paired_trials)])
    return gaps


def _is_compared(product: ProductEvidence, case: ProductCase) -> bool:
    """Whether both sides finished a trial of the case."""
    return product.has_finished(case.base) and product.has_finished(case.head)


def _is_lost(product: ProductEvidence, case: ProductCase) -> bool:
    """Whether the head finished no trial of the case, and the base does not fail in the same way."""
    if not case.head or product.has_finished(case.head):
        return False
    return not case.base or product.has_finished(case.base)
