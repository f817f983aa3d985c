"""Traces as a result lists them: by id and place, with their text unless they are held out."""

from dataclasses import dataclass, field
from typing import Any

from evalbot.core.disclosure import is_held_out
from evalbot.core.verdicts import Failure, Verdict
from evalbot.core.vocabulary import severity_rank
from evalbot.gate.evidence import Evidence
from evalbot.gate.readable import text_of as text_of
from evalbot.gate.result.judge import Agreements, Case
from evalbot.gate.result.parts import Problem
from evalbot.traces.trace import Fields, GoldenTrace, Trace


@dataclass(frozen=True)
class Detail:
    """How much of the traces a result holds."""

    show_test: bool = False
    every_trace: bool = False
    """Also list the traces that the judge gets right."""
    shared: dict[object, list[tuple[Fields, Case]]] = field(default_factory=dict, compare=False, repr=False)
    """The cases made so far for right verdicts, each with its content, for other judges to reuse."""


def quotation(trace: Trace, content: Fields, verdict: Verdict | None) -> dict[str, Any]:
    """The fields of a `Quoted`."""
    fields: dict[str, Any] = {"id": trace.id, "file": trace.file, "line": trace.line}
    fields["text"] = text_of(content)
    fields["content"] = content
    if verdict:
        fields["reasoning"] = verdict.reasoning
        fields["failed_checks"] = verdict.failed_checks
        fields["locations"] = verdict.locations or []
    return fields


def case_of(evidence: Evidence, id: str, detail: Detail) -> Case:
    """A golden trace with its cell."""
    trace = evidence.counted[id]
    severity = evidence.mistakes.get(id)
    held_out = is_held_out(trace.split, severity, show_test=detail.show_test)
    if held_out:
        quoted = quotation(trace, content={}, verdict=None)
    else:
        quoted = quotation(trace, evidence.content(trace), evidence.verdicts[id])
    return Case(
        **quoted,
        cell=evidence.cells[id],
        severity=severity,
        split=trace.split,
        waiver=evidence.config.waivers.get(id) if severity else None,
        raters_split=len(set(trace.ratings)) > 1,
        held_out=held_out,
    )


def problem_at(trace: Trace, cause: str, detail: str | None = None) -> Problem:
    return Problem(id=trace.id, file=trace.file, line=trace.line, cause=cause, detail=detail)


def problem_of(trace: GoldenTrace, failure: Failure, detail: Detail) -> Problem:
    """A golden trace on which the judge gave an error. Its detail is held out with the trace's text."""
    if is_held_out(trace.split, show_test=detail.show_test):
        return problem_at(trace, failure.cause)
    return problem_at(trace, failure.cause, failure.detail)


def agreements_of(evidence: Evidence, detail: Detail) -> Agreements:
    """The traces that the judge gets right."""
    agreements = Agreements([], [])
    for id in evidence.cells:
        if id not in evidence.mistakes:
            case = _shared_case(evidence, id, detail)
            agreements.cases.append(case)
            agreements.reasonings.append(None if case.held_out else evidence.verdicts[id].reasoning)
    return agreements


def worst_first(case: Case) -> tuple[bool, int, bool]:
    """Sorts mistakes by severity, a miss before a false alarm, and the waived ones last."""
    return case.waiver is not None, severity_rank(case.severity), case.cell != "missed"


def _shared_case(evidence: Evidence, id: str, detail: Detail) -> Case:
    """A case without its reasoning. Making one takes far longer than finding the one another judge made."""
    trace = evidence.counted[id]
    content = evidence.content(trace)
    key = (id, trace.file, trace.line, evidence.cells[id], trace.ratings)
    candidates = detail.shared.setdefault(key, [])
    for their_content, case in candidates:
        if their_content == content:
            return case
    case = case_of(evidence, id, detail)
    case.reasoning = None
    case.failed_checks = None
    case.locations = []
    candidates.append((content, case))
    return case
