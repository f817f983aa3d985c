"""A judge's matrix with its small print, and the lists of the traces behind its counts."""

from collections.abc import Iterator
from typing import NamedTuple

from evalbot.core.vocabulary import SEVERITY_MEANINGS, Status, pluralize
from evalbot.gate.evidence import MISTAKES
from evalbot.gate.report.items import case_item, problem_item
from evalbot.gate.report.matrix import facts, fatal_count, is_over, matrix_grid
from evalbot.gate.result.judge import Case, JudgeResult
from evalbot.gate.result.probe import probes_in_words
from evalbot.report import blocks as b
from evalbot.report.destination import Destination


class _Group(NamedTuple):
    """Traces that are counted beside the matrix, such as those that a change broke."""

    words: str
    tone: str = ""
    has_list: bool = True


_GROUPS = {
    "leaked": _Group("shown to the judge", "bad"),
    "broken": _Group("newly broken", "bad"),
    "fixed": _Group("newly fixed", "good"),
    "relabelled": _Group("relabelled"),
    # The small print names these, and any mistake among them is a disagreement.
    "added": _Group("added", has_list=False),
    "removed": _Group("removed", has_list=False),
    "errors": _Group("in error", "warn"),
}

Groups = dict[str, list[str]]


def groups_of(judge: JudgeResult) -> Groups:
    """The ids of the traces in each group that has any."""
    ids = {"leaked": [leak.id for leak in judge.leaked], "errors": [problem.id for problem in judge.problems]}
    if judge.base:
        ids["broken"] = [shift.id for shift in judge.base.broken]
        ids["fixed"] = [shift.id for shift in judge.base.fixed]
        ids["relabelled"] = [shift.id for shift in judge.base.relabelled]
        ids["added"] = judge.base.added
        ids["removed"] = judge.base.removed
    return {key: ids[key] for key in _GROUPS if ids.get(key)}


def explorer(judge: JudgeResult, status: Status, destination: Destination) -> b.Explorer:
    """The matrix and the lists. `status` is what the judge means for this change."""
    groups = groups_of(judge)
    blocks: list[b.Block] = []
    if judge.matrix.total:
        blocks.append(matrix_grid(judge))
    if judge.probes:
        blocks.append(b.Paragraph(probes_in_words(judge.probes)))
    counts = []
    for key, ids in groups.items():
        counts.append(b.Count(key, f"{len(ids):,}", _GROUPS[key].words, tone=_GROUPS[key].tone))
    blocks.append(b.Counts(counts, in_lists=True))
    # The mistakes that block are in the report's own table of severities.
    if status == "pass":
        blocks.append(b.Paragraph(_mistakes_in_words(judge)))
    blocks.append(b.Paragraph(" ".join(facts(judge)), small=True))
    items = list(_items(judge, groups, destination))

    def agreements() -> Iterator[b.Item]:
        listed = {item.id for item in items if "leaked" not in item.keys}
        others = [case for case in judge.agreements or () if case.id not in listed]
        # Held-out traces have nothing to read, so they come last.
        others.sort(key=lambda case: case.held_out)
        return (case_item(case, (), destination) for case in others)

    titles = _list_titles(judge, groups)
    return b.Explorer(blocks, items, titles, _first_to_open(judge, groups), page_items=agreements)


def _mistakes_in_words(judge: JudgeResult) -> str:
    occurring = {severity: count for severity, count in judge.severity.items() if count}
    if not occurring:
        return ""
    counts = [f"{count:,} {name} ({SEVERITY_MEANINGS[name]})" for name, count in occurring.items()]
    return f"Its mistakes: {', '.join(counts)}."


def _list_titles(judge: JudgeResult, groups: Groups) -> dict[str, str]:
    titles = {}
    for key, ids in groups.items():
        if _GROUPS[key].has_list:
            titles[key] = f"{pluralize(len(ids), 'trace')} {_GROUPS[key].words}"
    if "broken" in groups:
        titles["mistakes"] = pluralize(len(judge.disagreements) - len(groups["broken"]), "other disagreement")
    else:
        titles["mistakes"] = pluralize(len(judge.disagreements), "disagreement")
    return titles


def _first_to_open(judge: JudgeResult, groups: Groups) -> str:
    """The key of the list that a page shows first: the most worrying one."""
    keys: list[str] = [cell for cell in MISTAKES if fatal_count(judge, cell)]
    keys += [cell for cell in MISTAKES if is_over(judge, cell)]
    keys += [key for key in ("leaked", "errors", "broken") if key in groups]
    keys += [case.cell for case in judge.disagreements[:1]]
    return next(iter(keys), "")


def _items(judge: JudgeResult, groups: Groups, destination: Destination) -> Iterator[b.Item]:
    group_of = {}
    for key, ids in groups.items():
        if key not in ("errors", "leaked"):
            group_of.update(dict.fromkeys(ids, key))
    for case in _listed_cases(judge):
        group = group_of.pop(case.id, None)
        keys = []
        if group:
            keys.append(group)
        if case.severity and group != "broken":
            keys.append("mistakes")
        yield case_item(case, keys, destination)
    # Of these, such as the removed traces, the result has only the id.
    yield from (b.Item(id, [key]) for id, key in group_of.items())
    yield from (problem_item(problem, "errors", destination) for problem in judge.problems)
    yield from (problem_item(leak, "leaked", destination) for leak in judge.leaked)


def _listed_cases(judge: JudgeResult) -> list[Case]:
    """The disagreements, the added traces, and those that moved to another cell, each once."""
    cases = list(judge.disagreements)
    if judge.base:
        added = set(judge.base.added)
        if added:
            cases += [case for case in judge.agreements or () if case.id in added]
        cases += [*judge.base.broken, *judge.base.fixed, *judge.base.relabelled]
    return list({case.id: case for case in cases}.values())
