"""What a change did to one judge: changed verdicts apart from changed labels and changed sets of traces."""

from collections import Counter
from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.budgets import matrix_of
from evalbot.gate.cases import Detail, case_of, worst_first
from evalbot.gate.evidence import MISTAKES
from evalbot.gate.goalposts import HOW_IT_DECIDES, SPELLING
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.judge import Comparison, Overrun, Shift
from evalbot.stats.binomial import mcnemar_p
from evalbot.stats.regression import CaseCounts, permutation_p

_CHANCE = 0.05
_EDITS = {"rubric": "rubric edited", "examples": "examples changed", "python": "Python code edited"}
_NAMED_PARTS = ("model", "repeats", "endpoint")


def compare(pair: JudgePair, detail: Detail) -> Comparison:
    base, head = pair.base, pair.head
    broken: list[Shift] = []
    fixed: list[Shift] = []
    relabelled: list[Shift] = []
    for old, now in [*pair.kept, *pair.rewritten]:
        was, cell = base.cells.get(old.id), head.cells.get(now.id)
        if was and cell and was != cell:
            case = case_of(head, now.id, detail)
            before = None if case.held_out else base.verdicts[old.id].reasoning
            same_label = old.label == head.counted[now.id].label
            group = relabelled if not same_label else broken if cell in MISTAKES else fixed
            group.append(Shift(**dict(case), was=was, reasoning_before=before))
    return Comparison(
        matrix=matrix_of(base.cells.values()),
        broken=sorted(broken, key=worst_first),
        fixed=fixed,
        relabelled=relabelled,
        added=[trace.id for trace in pair.new],
        removed=[trace.id for trace in [*pair.deleted, *(old for old, _ in pair.uncounted)]],
        mcnemar_p=mcnemar_p(len(broken), len(fixed)),
        overruns=list(_overruns(pair)) if pair.new and head.config.gate else [],
    )


def what_changed(pair: JudgePair) -> list[str]:
    """Empty for a judge that the change did not touch. A new name or order touches nothing."""
    base, head = pair.base, pair.head
    found = list(_method_changes(pair))
    before, after = (
        e.config.model_dump(exclude=HOW_IT_DECIDES | SPELLING | {"failure", "group", "waivers"})
        for e in (base, head)
    )
    found += [f"`{key}` changed" for key in before if before[key] != after[key]]
    if bool(base.config.reference) != bool(head.config.reference):
        found.append("`reference` changed")
    kept, severity, waivers = pair.kept, head.config.severity, (base.config.waivers, head.config.waivers)
    relabelled = "labelled anew by its reference" if head.config.reference else "relabelled"
    traces = {
        "added": len(pair.new),
        "removed": len(pair.deleted) + len(pair.uncounted),
        "rewritten": len(pair.rewritten),
        relabelled: sum({old.label, now.label} == {"fail", "pass"} for old, now in kept),
        "given another severity": sum((a.severity or severity) != (b.severity or severity) for a, b in kept),
        "moved to another split": sum(old.split != now.split for old, now in kept),
        "waived or no longer waived": sum((a.id in waivers[0]) != (b.id in waivers[1]) for a, b in kept),
    }
    found += [f"{pluralize(number, 'trace')} {how}" for how, number in traces.items() if number]
    return found or _verdict_changes(pair)


def _verdict_changes(pair: JudgePair) -> list[str]:
    cells = ((pair.base.cells.get(old.id), pair.head.cells.get(now.id)) for old, now in pair.kept)
    shifts = Counter("changed" if a and b else "to renew" if a else "filled in" for a, b in cells if a != b)
    return [f"{pluralize(number, 'verdict')} {how}" for how, number in shifts.items()]


def _method_changes(pair: JudgePair) -> Iterator[str]:
    before, after = pair.base.definition, pair.head.definition
    if pair.base.config.kind != pair.head.config.kind:
        yield f"kind `{pair.base.config.kind}` → `{pair.head.config.kind}`"
        return
    for part in before | after:
        if before.get(part) == after.get(part) or part in ("show", "rule", "verdict", "cut", "scale"):
            continue
        if (part in _NAMED_PARTS and not pair.head.config.stages) or part == "model":
            yield f"{part} `{before.get(part, 'default')}` → `{after.get(part, 'default')}`"
        else:
            yield _EDITS.get(part, f"`{part}` changed")
    if pair.checks_before != pair.head.checks:
        yield "rule edited"
    if pair.revealed or (pair.hidden and pair.head.rubrics):
        yield "shown fields changed"


def _overruns(pair: JudgePair) -> Iterator[Overrun]:
    head, added = pair.head, {trace.id for trace in pair.new}
    for cell, label in MISTAKES.items():
        judged = {id for id in head.cells if head.counted[id].label == label}
        wrong = {id for id in judged if head.cells[id] == cell}
        unwaived, budget = wrong - head.config.waivers.keys(), getattr(head.config.budget, cell)
        fatal = {id for id in unwaived if head.mistakes.get(id) == "FATAL"}
        if (fatal or len(unwaived) > budget) and fatal <= added and len(unwaived - added) <= budget:
            before, now = (len(wrong - added), len(judged - added)), (len(wrong & added), len(judged & added))
            yield Overrun(
                cell=cell,
                mistakes_before=before[0],
                traces_before=before[1],
                mistakes_added=now[0],
                traces_added=now[1],
                rate_rose=permutation_p([CaseCounts(*before, *now)]) < _CHANCE,
                waivers=sorted(unwaived & added),
                budget=None if fatal else len(unwaived),
            )
