"""Measures the product: its failures by severity, its unfinished trials, and the comparison with the base."""

from collections.abc import Mapping, Sequence

from evalbot.core.digest import digest
from evalbot.core.vocabulary import SEVERITIES, Severity, count_severities, severity_rank, worst_status
from evalbot.gate.against_base import compare_with_base
from evalbot.gate.checks.budget import how_to_fix
from evalbot.gate.consent import Consent
from evalbot.gate.coverage import base_traces, missing_trials, unfinished_summary
from evalbot.gate.product_evidence import ProductEvidence
from evalbot.gate.product_failures import FailedTrial, Rulings, failed_trials
from evalbot.gate.result.finding import AuthorMay, DecidedFinding, reasons_of
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.product import (
    AgainstBase,
    ProductFailure,
    ProductFigures,
    ProductJudge,
    ProductResult,
    Source,
)
from evalbot.gate.trials import ProductCase, ProductTrials
from evalbot.traces.trace import Trace


def measure_product(
    product: ProductEvidence, on_golden: Mapping[str, JudgeResult], consent: Consent, author_may: AuthorMay
) -> ProductFigures:
    """The figures that the product's checks read. `consent` gives the dismissals, and the codes in force."""
    trials = product.trials
    finished = [trace for trace in trials.head if id(trace) not in product.unfinished]
    rulings = [Rulings.of(judge, finished) for judge in product.judges]
    failed = [trial for each in rulings for trial in failed_trials(trials, each, consent, author_may)]
    failures = sorted((trial.failure for trial in failed), key=_worst_first)
    figures = ProductFigures(
        total=len(trials.head),
        severity=count_severities(failure.severity for failure in failures if failure.counts),
        limits={**product.limits, "FATAL": 0},
        files=[_source(path, traces, failures, rulings) for path, traces in trials.sets.items()],
        judges=[_judge_summary(each, on_golden[each.judge.name], trials) for each in rulings],
        failures=failures,
        not_run=trials.not_run,
    )
    if trials.in_rounds:
        figures.severity_per_round = _per_round(failed)

    def is_accepted(code: str) -> bool:
        return consent.acceptance(code, author_may) is not None

    unfinished_change = None
    if trials.pairing:
        comparisons = compare_with_base(product, trials.pairing, is_accepted)
        figures.against_base = comparisons.judges
        for comparison, of_judge in zip(comparisons.judges, rulings, strict=True):
            _count_confirmed(comparison, of_judge, trials.paired)
        figures.base = base_traces(product, trials.pairing, comparisons.judges)
        if trials.paired:
            unfinished_change = comparisons.unfinished
    figures.unfinished = unfinished_summary(product, unfinished_change)
    figures.missing = missing_trials(product, figures.unfinished)
    return figures


def product_result(figures: ProductFigures, decided: Sequence[DecidedFinding]) -> ProductResult:
    """The figures, with what the gate decided about them."""
    findings = [finding for finding in decided if finding.about == "product"]
    accepted_by = {finding.acceptance.code: finding.accepted_by for finding in findings if finding.acceptance}
    for change in figures.against_base or ():
        change.accepted_by = accepted_by.get(change.code)
    if figures.unfinished and figures.unfinished.against_base:
        broke_off = figures.unfinished.against_base
        broke_off.accepted_by = accepted_by.get(broke_off.code)
    # Accepting that evidence is missing lets the run pass, but says nothing of the product.
    standing = [finding for finding in findings if finding.is_open or finding.is_missing_evidence]
    return ProductResult(
        status=worst_status(finding.status for finding in standing),
        reasons=reasons_of(standing),
        **dict(figures),
    )


def _count_confirmed(comparison: AgainstBase, rulings: Rulings, cases: Sequence[ProductCase]) -> None:
    """Adds what people say of the compared trials that the judge flags. It changes no test."""
    traces = [trace for case in cases for trace in case.head]
    labelled = rulings.against_labels(traces)
    comparison.flagged = rulings.judge.outcomes.labels(traces).count("fail")
    comparison.confirmed = labelled.caught
    comparison.rejected = labelled.false_alarms


def _worst_first(failure: ProductFailure) -> tuple[bool, int, bool, bool]:
    return (
        not failure.counts,
        severity_rank(failure.severity),
        bool(failure.accepted_by),
        bool(failure.on_base),
    )


def _per_round(failed: Sequence[FailedTrial]) -> dict[Severity, float]:
    totals = dict.fromkeys(SEVERITIES, 0.0)
    for trial in failed:
        if trial.failure.counts:
            totals[trial.failure.severity] += trial.weight
    # Thirds must not add up to a hair over a limit.
    return {severity: round(total, 6) for severity, total in totals.items()}


def _source(
    path: str, traces: Sequence[Trace], failures: Sequence[ProductFailure], rulings: Sequence[Rulings]
) -> Source:
    own = [failure for failure in failures if failure.counts and failure.source == path]
    return Source(
        path=path,
        traces=len(traces),
        severity=count_severities(failure.severity for failure in own),
        unjudged=sum(len(each.unjudged(traces)) for each in rulings if each.judge.config.gate),
    )


def _judge_summary(rulings: Rulings, on_golden: JudgeResult, trials: ProductTrials) -> ProductJudge:
    """How many of the head's traces a judge flagged or could not judge, and whether it is trusted."""
    evidence = rulings.judge.evidence
    labels = [rulings.on(trace) for trace in trials.head]
    unjudged = rulings.unjudged(trials.head)
    labelled = [trace for trace in trials.head if id(trace) in rulings.labelled]
    summary = ProductJudge(
        name=on_golden.name,
        gate=on_golden.gate,
        aligned=on_golden.status == "pass",
        why_not_aligned="; ".join(on_golden.reasons),
        judged=len(labels) - labels.count(None),
        flagged=labels.count("fail"),
        unjudged=len(unjudged),
        expected_false_alarms=None,
        cleared_by_label=[trace.id for trace in labelled if rulings.on(trace) == "pass"],
        problems=rulings.judge.errors(unjudged),
        how_to_fix=how_to_fix(evidence),
    )
    against_labels = rulings.against_labels(trials.head)
    if against_labels.total:
        summary.labelled = against_labels
    matrix = on_golden.matrix
    if matrix.passes:
        summary.expected_false_alarms = (summary.judged - len(labelled)) * matrix.false_alarms / matrix.passes
    has_base = trials.pairing is not None or trials.in_rounds
    # One that is undecided and lacks nothing is measured against a reference that is over its budget.
    fails_as_on_base = on_golden.status == "blocked" or not (summary.aligned or on_golden.missing)
    if has_base and evidence.inherited and fails_as_on_base:
        summary.only_compares = True
    # Where the judge lacks golden evidence, that gap already has its place in the code.
    is_untrusted = not (summary.aligned or summary.only_compares) and on_golden.missing is None
    if on_golden.gate and (unjudged or is_untrusted):
        gaps = sorted(digest(evidence.content(trace) or trace.id, 32) for trace in unjudged)
        summary.missing = digest([evidence.definition, gaps], 32)
    return summary
