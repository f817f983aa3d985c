"""Explains the search's outcome on `dev`: which edit fixed which mistakes, and which labels look wrong.

Every count compares the current judge with the final one. A trace whose verdict changed is put down to the
last kept edit that changed it, so the counts of the edits add up to the whole.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from evalbot.align.held_out import before_and_after
from evalbot.align.result import Attempt, Cause, DevResult, DoubtfulLabel
from evalbot.align.search import Search, TriedEdit, unwaived_mistakes
from evalbot.align.splits import Splits
from evalbot.gate.cases import Detail, case_of, quotation, worst_first
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.judge import Shift

_UNDIAGNOSED = ""


def dev_result(before: Evidence, after: Evidence) -> DevResult:
    """The traces of `dev`, by what the final edit does to them."""
    wrong_before = set(unwaived_mistakes(before))
    wrong_after = set(unwaived_mistakes(after))
    result = DevResult(**dict(before_and_after(before, after)))
    for id in before.cells:
        case = case_of(after, id, Detail())
        if id in wrong_before and id in wrong_after:
            result.still_wrong.append(case)
        elif id in wrong_before or id in wrong_after:
            shift = Shift(**dict(case), was=before.cells[id], reasoning_before=before.verdicts[id].reasoning)
            changed = result.fixed if id in wrong_before else result.broken
            changed.append(shift)
        else:
            result.others.append(case)
    result.still_wrong.sort(key=worst_first)
    result.broken.sort(key=worst_first)
    return result


def net_effects(search: Search, dev: DevResult) -> list[TriedEdit]:
    """The tried edits, each kept one with only those of its changes that last to the end."""
    fixed = frozenset(shift.id for shift in dev.fixed)
    broken = frozenset(shift.id for shift in dev.broken)
    latest_first = []
    for tried in reversed(search.tried):
        if not tried.dropped:
            tried = replace(tried, fixed=tried.fixed & fixed, broken=tried.broken & broken)
            fixed -= tried.fixed
            broken -= tried.broken
        latest_first.append(tried)
    return latest_first[::-1]


def attempt_of(tried: TriedEdit) -> Attempt:
    """The edit as the result lists it."""
    return Attempt(
        rule=next(iter(tried.edit.rules), None),
        examples=list(tried.edit.examples),
        dropped=tried.dropped,
        judged=tried.judged,
        fixed=len(tried.fixed),
        broken=len(tried.broken),
    )


def causes_of(search: Search, edits: list[TriedEdit], dev: DevResult) -> list[Cause]:
    """A cause for each kept edit, then those that no edit helped. Each of the old mistakes is in one."""
    unfixed: defaultdict[str, list[str]] = defaultdict(list)
    for case in dev.still_wrong:
        unfixed[search.causes.get(case.id, _UNDIAGNOSED)].append(case.id)
    causes = []
    for tried in edits:
        if tried.dropped:
            continue
        name = tried.cause or _commonest_cause(tried.fixed, search.causes)
        cause = Cause(
            name=name,
            traces=[*sorted(tried.fixed), *unfixed.pop(name, [])],
            fixed=len(tried.fixed),
            broken=len(tried.broken),
            examples=list(tried.edit.examples),
        )
        if tried.edit.rules:
            cause.sentence = search.proposal.rules.index(tried.edit.rules[0]) + 1
        causes.append(cause)
    for name in sorted(unfixed, key=lambda name: (name == _UNDIAGNOSED, -len(unfixed[name]))):
        causes.append(Cause(name=name, traces=unfixed[name], fixed=0))
    return causes


def doubtful_labels(judge: Evidence, splits: Splits, doubts: Mapping[str, str]) -> Iterator[DoubtfulLabel]:
    """The labels outside `test` that the writer doubts, or that a copy of their trace contradicts."""
    for trace in judge.traces:
        if not trace.label or trace.split == "test":
            continue
        copies = [copy for copy in splits.copies[trace.id] if copy.split != "test"]
        contradicts = [copy.id for copy in copies if copy.label not in (None, trace.label)]
        if trace.id not in doubts and not contradicts:
            continue
        content = {} if splits.is_held_out(trace) else judge.content(trace)
        quoted = quotation(trace, content, verdict=None)
        yield DoubtfulLabel(**quoted, label=trace.label, contradicts=contradicts, why=doubts.get(trace.id))


def _commonest_cause(ids: frozenset[str], causes: Mapping[str, str]) -> str:
    names = Counter(causes[id] for id in sorted(ids) if id in causes)
    return max(names, key=names.__getitem__, default=_UNDIAGNOSED)
