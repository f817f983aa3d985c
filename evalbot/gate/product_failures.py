"""Lists the head's traces that fail, with what labels, dismissals and acceptances say of each."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalbot.core.digest import digest
from evalbot.core.vocabulary import CELLS, Label, Severity, severity_rank
from evalbot.gate.cases import quotation
from evalbot.gate.consent import Consent, code_for, code_for_case
from evalbot.gate.evidence import is_softer
from evalbot.gate.product_evidence import JudgedProduct
from evalbot.gate.result.finding import AuthorMay
from evalbot.gate.result.parts import Matrix
from evalbot.gate.result.product import ProductFailure
from evalbot.gate.trials import ProductCase, ProductTrials
from evalbot.gate.where import where_it_failed
from evalbot.traces.trace import Fields, GoldenTrace, Trace


@dataclass(frozen=True)
class Rulings:
    """The last word on each of the head's traces: the label of an identical one, or else the verdict."""

    judge: JudgedProduct
    labelled: Mapping[int, GoldenTrace]
    """By a trace's `id()`, the golden trace that is identical to it, for a model also after redaction."""
    labels: Mapping[int, Label]
    """The same for what people said of a trace, also where that does not yet override the judge."""

    @classmethod
    def of(cls, judge: JudgedProduct, finished: Sequence[Trace]) -> "Rulings":
        """Finds the finished traces that are identical to one of the judge's golden traces."""
        labelled = {}
        labels = {}
        for trace_id, equals in _equal_golden(judge, finished).items():
            for golden in equals:
                assert golden.label
                labels[trace_id] = golden.label
                if _label_decides(judge, golden):
                    labelled[trace_id] = golden
        return cls(judge, labelled, labels)

    def against_labels(self, traces: Sequence[Trace]) -> Matrix:
        """The judge's verdicts on those of the traces that people have labelled."""
        cells: Counter[str] = Counter()
        for trace in traces:
            verdict = self.judge.outcomes.verdict(trace)
            if verdict and id(trace) in self.labels:
                cells[CELLS[self.labels[id(trace)], verdict.verdict]] += 1
        return Matrix(**cells)

    def on(self, trace: Trace) -> Label | None:
        """The label or the verdict. None if the trace has neither."""
        if id(trace) in self.labelled:
            return self.labelled[id(trace)].label
        verdict = self.judge.outcomes.verdict(trace)
        if verdict is None:
            return None
        return verdict.verdict

    def unjudged(self, traces: Sequence[Trace]) -> list[Trace]:
        """The finished traces that have neither a label nor a verdict."""
        return [trace for trace in self.judge.outcomes.unjudged(traces) if id(trace) not in self.labelled]


@dataclass(frozen=True)
class FailedTrial:
    """A failure, with how much it counts towards the limits."""

    failure: ProductFailure
    weight: float
    """Its part of an average round. A follow-up has none."""


def failed_trials(
    trials: ProductTrials, rulings: Rulings, consent: Consent, author_may: AuthorMay
) -> list[FailedTrial]:
    """Each of the head's traces that fails one judge."""
    cases = {}
    weights = {}
    for each in trials.cases:
        for trace in each.head:
            cases[id(trace)] = each
            weights[id(trace)] = 1 / len(each.head)
        for trace in each.head_follow_ups:
            cases[id(trace)] = each
    failed = []
    for source, traces in trials.sets.items():
        for trace in traces:
            if rulings.on(trace) != "fail":
                continue
            case = cases.get(id(trace))
            failure = _failure(rulings, source, trace)
            if case and (trials.pairing or trials.in_rounds):
                failure.case = case.name
                failure.on_base = _fails_on_base(rulings.judge, case)
            _look_up_consent(failure, _codes(trials, rulings.judge, trace, case), consent, author_may)
            failed.append(FailedTrial(failure, weights.get(id(trace), 0)))
    return failed


def _equal_golden(judge: JudgedProduct, traces: Sequence[Trace]) -> dict[int, list[GoldenTrace]]:
    """By a trace's `id()`, the labelled golden traces that are equal to it. The one that counts comes last.

    That is an identical one before one that is equal after redaction, and then the gravest failure.
    """
    evidence = judge.evidence
    golden = [trace for trace in evidence.traces if trace.label and evidence.content(trace)]
    if not golden or judge.config.reference:
        return {}
    golden.sort(key=lambda trace: (trace.label == "fail", -severity_rank(trace.severity)))
    keys: list[Callable[[Fields], str]] = [partial(digest, length=32)]
    if judge.redacted_digest:
        keys.insert(0, judge.redacted_digest)
    equal: dict[int, list[GoldenTrace]] = {}
    for key in keys:
        by_content: dict[str, list[GoldenTrace]] = {}
        for labelled in golden:
            by_content.setdefault(key(evidence.content(labelled)), []).append(labelled)
        for trace in traces:
            found = by_content.get(key(evidence.content(trace)))
            if found:
                equal.setdefault(id(trace), []).extend(found)
    return equal


def _label_decides(judge: JudgedProduct, trace: GoldenTrace) -> bool:
    """Whether this golden trace's label overrides the judge on an identical trace of the product."""
    if trace.label == "fail":
        return True
    # Another tool's verdict is no part of the content, so only its known false alarm is the same case.
    if judge.config.verdict_fields and judge.evidence.cells.get(trace.id) != "false_alarms":
        return False
    return trace.id in judge.may_clear


def _failure(rulings: Rulings, source: str, trace: Trace) -> ProductFailure:
    """A failing trace as the result lists it, before anyone has dismissed or accepted it."""
    judge = rulings.judge
    golden = rulings.labelled.get(id(trace))
    verdict = judge.outcomes.verdict(trace)
    if golden and verdict:
        verdict = replace(verdict, reasoning=None)
    failure = ProductFailure(
        **quotation(trace, judge.evidence.content(trace), verdict),
        judge=judge.name,
        severity=_severity(judge, golden),
        source=source,
        draft=not judge.config.gate,
    )
    failure.where = where_it_failed(failure.content, failure.locations)
    if golden:
        failure.labelled_as = golden.id
    elif id(trace) in judge.outcomes.overturned:
        failure.overturned = True
    if failure.severity == "FATAL" and judge.config.known_failures:
        failure.known = True
    return failure


def _severity(judge: JudgedProduct, golden: GoldenTrace | None) -> Severity:
    """The judge's severity, unless the identical golden trace has a stricter one."""
    own = judge.config.severity
    limits = judge.evidence.limits
    if golden and golden.severity and not is_softer(golden.severity, own, limits, limits):
        return golden.severity
    return own


def _fails_on_base(judge: JudgedProduct, case: ProductCase) -> bool | None:
    labels = judge.outcomes.labels(case.base)
    if not labels:
        return None
    return "fail" in labels


def _codes(trials: ProductTrials, judge: JudgedProduct, trace: Trace, case: ProductCase | None) -> list[str]:
    """The codes that cover this failure. A report offers the first.

    One covers the judge and this text. A product that is run again words its replies anew, so where the
    change is known, another covers the judge and the case for as long as that change stays the same.
    """
    for_text = code_for("dismissal", judge.name, judge.evidence.content(trace) or trace.id)
    if not (case and trials.own_changes):
        return [for_text]
    for_case = code_for_case(judge.name, judge.evidence.definition, case.name, trials.own_changes)
    return [for_case, for_text]


def _look_up_consent(
    failure: ProductFailure, codes: Sequence[str], consent: Consent, author_may: AuthorMay
) -> None:
    """Gives the failure its code, and says who dismissed or accepted it."""
    failure.code = codes[0]
    if not failure.counts:
        return
    is_fatal = failure.severity == "FATAL"
    if not is_fatal:
        author_may = "yes"
    for code in codes:
        failure.dismissed = consent.dismissal(code, author_may)
        if is_fatal and failure.dismissed is None:
            failure.accepted_by = consent.acceptance(code, author_may)
        if failure.dismissed is not None or failure.accepted_by:
            failure.code = code
            return
