"""What a change did to one judge: changed verdicts apart from changed labels and changed sets of traces."""

from collections import Counter
from collections.abc import Iterator

from evalbot.config.kinds import settings_of
from evalbot.core.vocabulary import Cell, pluralize
from evalbot.gate.budgets import matrix_of
from evalbot.gate.cases import Detail, case_of, worst_first
from evalbot.gate.evidence import MISTAKES, Evidence
from evalbot.gate.goalposts.settings import HOW_IT_DECIDES, SPELLING
from evalbot.gate.lineage import JudgePair
from evalbot.gate.result.judge import Comparison, Overrun, Shift
from evalbot.stats.binomial import mcnemar_p
from evalbot.stats.regression import CaseCounts, permutation_p

_SIGNIFICANCE = 0.05
_EDITS = {
    "rubric": "rubric edited",
    "examples": "examples changed",
    "python": "Python code edited",
    "format": "record format changed",
}
# These keys and parts of a definition are described by what they lead to, or do not matter.
_UNREPORTED_KEYS = HOW_IT_DECIDES | SPELLING | {"failure", "group", "waivers"}
_UNREPORTED_PARTS = ("show", "rule", "verdict", "cut", "scale")


def compare(pair: JudgePair, detail: Detail) -> Comparison:
    """The traces that moved to another cell, and those that were added or removed."""
    base = pair.base
    head = pair.head
    broken = []
    fixed = []
    relabelled = []
    for old, now in [*pair.kept, *pair.rewritten]:
        was = base.cells.get(old.id)
        cell = head.cells.get(now.id)
        if was is None or cell is None or was == cell:
            continue
        case = case_of(head, now.id, detail)
        reasoning = None if case.held_out else base.verdicts[old.id].reasoning
        shift = Shift(**dict(case), was=was, reasoning_before=reasoning)
        if old.label != head.counted[now.id].label:
            relabelled.append(shift)
        elif cell in MISTAKES:
            broken.append(shift)
        else:
            fixed.append(shift)
    removed = [*pair.deleted, *(traces.old for traces in pair.uncounted)]
    return Comparison(
        matrix=matrix_of(base.cells.values()),
        broken=sorted(broken, key=worst_first),
        fixed=fixed,
        relabelled=relabelled,
        added=[trace.id for trace in pair.new],
        removed=[trace.id for trace in removed],
        mcnemar_p=mcnemar_p(len(broken), len(fixed)),
        overruns=list(_overruns(pair)),
    )


def what_changed(pair: JudgePair) -> list[str]:
    """What differs from the base, in words. Empty for an untouched judge, whatever its name or order."""
    changes = [*_method_changes(pair), *_setting_changes(pair), *_trace_changes(pair)]
    return changes or _verdict_changes(pair)


def _method_changes(pair: JudgePair) -> Iterator[str]:
    """Changes to how the judge reaches a verdict."""
    base = pair.base
    head = pair.head
    if base.config.kind != head.config.kind:
        yield f"kind `{base.config.kind}` → `{head.config.kind}`"
        return
    # A cascade's `repeats` and `endpoint` are those of all its stages, and too long to show.
    shown_parts = ("model",) if head.config.cascade_stages else ("model", "repeats", "endpoint")
    for part in base.definition | head.definition:
        before = base.definition.get(part, "default")
        after = head.definition.get(part, "default")
        if base.definition.get(part) == head.definition.get(part) or part in _UNREPORTED_PARTS:
            continue
        if part in shown_parts:
            yield f"{part} `{before}` → `{after}`"
        else:
            yield _EDITS.get(part, f"`{part}` changed")
    if pair.checks_before != head.checks:
        yield "rule edited"
    if pair.revealed or (pair.hidden and head.rubrics):
        yield "shown fields changed"


def _setting_changes(pair: JudgePair) -> Iterator[str]:
    before = settings_of(pair.base.config)
    after = settings_of(pair.head.config)
    for key in before:
        if key not in _UNREPORTED_KEYS and before[key] != after[key]:
            yield f"`{key}` changed"
    if bool(pair.base.config.reference) != bool(pair.head.config.reference):
        yield "`reference` changed"


def _trace_changes(pair: JudgePair) -> list[str]:
    base = pair.base.config
    head = pair.head.config
    relabelled = "labelled anew by its reference" if head.reference else "relabelled"
    counts = Counter[str]()
    counts["added"] = len(pair.new)
    counts["removed"] = len(pair.deleted) + len(pair.uncounted)
    counts["rewritten"] = len(pair.rewritten)
    for old, now in pair.kept:
        counts[relabelled] += {old.label, now.label} == {"fail", "pass"}
        counts["given another severity"] += (old.severity or head.severity) != (now.severity or head.severity)
        counts["moved to another split"] += old.split != now.split
        counts["waived or no longer waived"] += (old.id in base.waivers) != (now.id in head.waivers)
    return [f"{pluralize(count, 'trace')} {how}" for how, count in counts.items() if count]


def _verdict_changes(pair: JudgePair) -> list[str]:
    """How many verdicts differ from the base's, in words, where nothing else does."""
    counts = Counter[str]()
    for old, now in pair.kept:
        was = pair.base.cells.get(old.id)
        cell = pair.head.cells.get(now.id)
        if was == cell:
            continue
        if was is None:
            counts["filled in"] += 1
        elif cell is None:
            counts["to renew"] += 1
        else:
            counts["changed"] += 1
    if pair.head.probes:
        lacked = set(pair.base.unprobed)
        lacks = set(pair.head.unprobed)
        for old, now in pair.kept:
            counts["changed under a probe"] += (old.id in pair.base.swayed) != (now.id in pair.head.swayed)
            counts["to renew under a probe"] += now.id in lacks and old.id not in lacked
    return [f"{pluralize(count, 'verdict')} {how}" for how, count in counts.items() if count]


def _overruns(pair: JudgePair) -> Iterator[Overrun]:
    if not pair.new or not pair.head.config.gate:
        return
    added = {trace.id for trace in pair.new}
    for cell in MISTAKES:
        overrun = _overrun(pair.head, cell, added)
        if overrun:
            yield overrun


def _overrun(judge: Evidence, cell: Cell, added: set[str]) -> Overrun | None:
    """How the added traces fare, if they alone make this cell block."""
    budget = getattr(judge.config.budget, cell)
    unwaived = set(judge.unwaived_mistakes(cell))
    fatal = {id for id in unwaived if judge.mistakes[id] == "FATAL"}
    blocks = bool(fatal) or len(unwaived) > budget
    blocks_without_them = bool(fatal - added) or len(unwaived - added) > budget
    if not blocks or blocks_without_them:
        return None
    judged = {id for id in judge.cells if judge.counted[id].label == MISTAKES[cell]}
    wrong = {id for id in judged if judge.cells[id] == cell}
    counts = CaseCounts(len(wrong - added), len(judged - added), len(wrong & added), len(judged & added))
    return Overrun(
        cell=cell,
        mistakes_before=counts.base_failed,
        traces_before=counts.base_trials,
        mistakes_added=counts.head_failed,
        traces_added=counts.head_trials,
        rate_rose=permutation_p([counts]) < _SIGNIFICANCE,
        waivers=sorted(unwaived & added),
        budget=None if fatal else len(unwaived),
    )
