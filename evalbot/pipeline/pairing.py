"""Works out from two sets of traces which are trials of one case, and what each side lost or reworded."""

from collections.abc import Sequence
from statistics import median_high

from evalbot.gate.trials import ProductCase
from evalbot.pipeline.project import Project
from evalbot.pipeline.rewording import reworded_cases
from evalbot.redaction.masking import safe_id
from evalbot.traces.fields import lookup, overlaps, trace_id
from evalbot.traces.trace import CONTENT_FIELDS, Trace
from evalbot.traces.values import as_string

# A case whose field is longer goes by its first trace's id.
_LONGEST_NAME = 80


def group_into_cases(project: Project, base: Sequence[Trace], head: Sequence[Trace]) -> list[ProductCase]:
    """The cases by the config's `case`, the head's first. A trace without that field is a case of its own."""
    fields = project.config.case
    is_text = _case_is_text(project, head)
    cases: dict[object, ProductCase] = {}
    names: set[str] = set()

    def case_of(trace: Trace) -> ProductCase:
        value = trace.id if fields == ("id",) else trace_id(trace.fields, fields)
        key = value or id(trace)
        if key not in cases:
            name = safe_id(value)
            if is_text or not 0 < len(value) <= _LONGEST_NAME:
                name = trace.id
            if name in names:
                name = f"{name} ({trace.file}:{trace.line})"
            names.add(name)
            cases[key] = ProductCase(name)
        return cases[key]

    for trace in head:
        case_of(trace).head.append(trace)
    for trace in base:
        case_of(trace).base.append(trace)
    paired = [case for case in cases.values() if case.base and case.head]
    for case in reworded_cases(paired):
        case.is_reworded = True
        case.base = []
    _count_dropped([case for case in paired if not case.is_reworded])
    return list(cases.values())


def _count_dropped(paired: Sequence[ProductCase]) -> None:
    """Notes the trials that one side has and the other lacks.

    The head may run more trials on purpose, so the base is held only to its own usual number.
    """
    if not paired:
        return
    usual = median_high(len(case.base) for case in paired)
    for case in paired:
        case.head_dropped = max(len(case.base) - len(case.head), 0)
        case.base_dropped = max(min(len(case.head), usual) - len(case.base), 0)


def _case_is_text(project: Project, head: Sequence[Trace]) -> bool:
    """Whether a case is named by the user's own words, as with `case: input`. No report may quote those."""
    if project.config.case == ("id",):
        return False
    content = set(CONTENT_FIELDS)
    for judge in project.config.judges.values():
        content.update(judge.show, judge.checked_fields)
    for rubric in project.rubrics.values():
        content.update(rubric.placed)

    def is_copied(trace: Trace, field: str) -> bool:
        value = as_string(lookup(trace.fields, field))
        is_words = " " in value or not value.isascii()
        return is_words and any(value in as_string(lookup(trace.fields, path)) for path in content)

    for field in project.config.case:
        if any(overlaps(field, path) for path in content):
            return True
        if 2 * sum(is_copied(trace, field) for trace in head) > len(head):
            return True
    return False
