"""One judge's section: its matrix, the traces behind it, and the small print."""

import json
from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import (
    CELL_NAMES,
    PYTHON_SKIPPED,
    SEVERITY_MEANINGS,
    Cell,
    Status,
    percent,
    pluralize,
)
from evalbot.gate.evidence import MISTAKES
from evalbot.gate.report.items import case_item, problem_item
from evalbot.gate.result.judge import Case, Ceiling, JudgeResult
from evalbot.report import blocks as b
from evalbot.report.destination import Destination

_GROUPS = {
    "leaked": ("shown to the judge", "bad"),
    "broken": ("newly broken", "bad"),
    "fixed": ("newly fixed", "good"),
    "relabelled": ("relabelled", ""),
    "added": ("added", ""),
    "removed": ("removed", ""),
    "errors": ("in error", "warn"),
}


def judge_section(judge: JudgeResult, status: Status, destination: Destination, crowded: bool) -> b.Section:
    """`status` is what the judge means for this change, which may be better than its own."""
    title = f"`{judge.name}`"
    if _is_skipped(judge):
        return b.Section(title, [], "unmeasured", "skipped: the bot runs no `python` judge", folded=True)
    groups = _groups(judge)
    is_touched = bool(judge.changes or groups.keys() - {"errors", "leaked"})
    folded = crowded or (status == "pass" and not is_touched and not judge.partly_shown)
    blocks = [
        b.Paragraph(judge.failure and f"Looks for: {judge.failure}"),
        b.Notice(list(_warnings(judge, status))),
        *([_explorer(judge, status, groups, destination)] if judge.counted else []),
        *_overruns(judge),
        b.Bullets(list(_waivers(judge))),
        *_parts(judge),
    ]
    return b.Section(title, blocks, _tone(judge, status), " · ".join(_note(judge, status, folded)), folded)


def _tone(judge: JudgeResult, status: Status) -> str:
    if not judge.gate or not judge.counted:
        return "unmeasured" if judge.gate else "draft"
    return judge.status if judge.status == status else "undecided"


def _note(judge: JudgeResult, status: Status, folded: bool) -> Iterator[str]:
    """All that a reader sees of a folded judge."""
    matrix = judge.matrix
    if not judge.gate or not judge.counted:
        yield "no golden traces" if judge.gate else "draft"
    elif judge.status != status == "pass":
        yield "over budget, as on the base"
    else:
        yield status
    if judge.changes:
        yield ", ".join(judge.changes)
    if folded and matrix.total:
        yield f"{matrix.missed:,} of {matrix.failures:,} missed"
        yield f"{pluralize(matrix.false_alarms, 'false alarm')} in {matrix.passes:,}"
    if folded and judge.reference:
        yield f"against the judge `{judge.reference}`"
    if folded and judge.partly_shown:
        yield f"{pluralize(len(judge.partly_shown), 'trace')} with text that it is not shown"
    if folded and judge.waivers:
        lapsed = sum(bool(waiver.lapsed) for waiver in judge.waivers)
        yield pluralize(len(judge.waivers), "waiver") + (f", {lapsed:,} to remove" if lapsed else "")


def _warnings(judge: JudgeResult, status: Status) -> Iterator[str]:
    reasons = "; ".join(judge.reasons)
    if not judge.counted:
        yield "It has no golden traces, so nothing measured it."
    if judge.reference:
        yield f"This is agreement with the judge `{judge.reference}`, not with people."
    if ids := judge.partly_shown:
        yield (
            f"The judge is not shown some of the text in {pluralize(len(ids), 'counted trace')}: "
            f"{listed(ids)}. A `text` part there has its words under another key, such as `value`. "
            "Rename that key to `text`, then run `evalbot run`."
        )
    if not judge.gate:
        would = f" As a gate it would be {judge.status}: {reasons}." if reasons else ""
        yield f"A draft neither blocks nor clears anything.{would}"
    elif judge.status != status == "pass":
        yield f"This change leaves it as it is on the base, so its budgets do not block: {reasons}."


def _groups(judge: JudgeResult) -> dict[str, list[str]]:
    """The ids in each of `_GROUPS` that has any."""
    ids = {"leaked": [leak.id for leak in judge.leaked], "errors": [problem.id for problem in judge.problems]}
    if base := judge.base:
        ids |= {key: [shift.id for shift in getattr(base, key)] for key in ("broken", "fixed", "relabelled")}
        ids |= {"added": base.added, "removed": base.removed}
    return {key: ids[key] for key in _GROUPS if ids.get(key)}


def _explorer(
    judge: JudgeResult, status: Status, groups: dict[str, list[str]], destination: Destination
) -> b.Explorer:
    counts = [b.Count(k, f"{len(ids):,}", _GROUPS[k][0], tone=_GROUPS[k][1]) for k, ids in groups.items()]
    others = len(judge.disagreements) - len(groups.get("broken", ()))
    # The small print names what was added and removed, and any mistake among them is a disagreement.
    titled = (key for key in groups if key not in ("added", "removed"))
    lists = {key: f"{pluralize(len(groups[key]), 'trace')} {_GROUPS[key][0]}" for key in titled}
    lists["mistakes"] = pluralize(others, "other disagreement" if "broken" in groups else "disagreement")
    severities = (f"{n:,} {name} ({SEVERITY_MEANINGS[name]})" for name, n in judge.severity.items() if n)
    # What blocks is in the report's own table of severities.
    mistakes = ", ".join(severities) if status == "pass" else ""
    blocks: list[b.Block] = [
        *([_matrix(judge)] if judge.matrix.total else []),
        b.Counts(counts, in_lists=True),
        b.Paragraph(mistakes and f"Its mistakes: {mistakes}."),
        b.Paragraph(" ".join(_facts(judge)), small=True),
    ]
    worst = [cell for cell in MISTAKES if _is_over(judge, cell)]
    worst.sort(key=lambda cell: not _fatal_ids(judge, cell))
    worst += [key for key in ("leaked", "errors", "broken") if key in groups]  # type: ignore[misc]
    worst += [case.cell for case in judge.disagreements[:1]]
    items = list(_items(judge, groups, destination))

    def agreements() -> Iterator[b.Item]:
        known = {item.id for item in items if "leaked" not in item.keys}
        # Held-out traces have nothing to read, so they come last.
        right = sorted((c for c in judge.agreements or () if c.id not in known), key=lambda c: c.held_out)
        return (case_item(case, (), destination) for case in right)

    return b.Explorer(blocks, items, lists, next(iter(worst), ""), page_items=agreements)


def _items(judge: JudgeResult, groups: dict[str, list[str]], destination: Destination) -> Iterator[b.Item]:
    shifts = [*judge.base.broken, *judge.base.fixed, *judge.base.relabelled] if judge.base else []
    added = set(groups.get("added", ()))
    right = [case for case in judge.agreements or () if case.id in added] if added else []
    cases: dict[str, Case] = {case.id: case for case in [*judge.disagreements, *right, *shifts]}
    group_of = {id: key for key, ids in groups.items() if key not in ("errors", "leaked") for id in ids}
    for case in cases.values():
        keys = [group_of.pop(case.id)] if case.id in group_of else []
        keys += ["mistakes"] if case.severity and keys != ["broken"] else []
        yield case_item(case, keys, destination)
    yield from (b.Item(id, [key]) for id, key in group_of.items())
    yield from (problem_item(problem, "errors", destination) for problem in judge.problems)
    yield from (problem_item(leak, "leaked", destination) for leak in judge.leaked)


def _matrix(judge: JudgeResult) -> b.CountGrid:
    then = dict(judge.base.matrix if judge.base and judge.base.matrix.total else judge.matrix)
    figures = {cell: f"{n:,}" if n == then[cell] else f"{then[cell]:,} → {n:,}" for cell, n in judge.matrix}
    notes: dict[str, list[str]] = {cell: [_budget(judge, cell), _rate(judge, cell)] for cell in MISTAKES}
    tones: dict[str, str] = {cell: "bad" for cell in MISTAKES if _is_over(judge, cell)}
    return b.confusion_matrix(figures, notes, tones, "reference" if judge.reference else "label")


def _is_over(judge: JudgeResult, cell: Cell) -> bool:
    return bool(_fatal_ids(judge, cell) or getattr(judge, cell).exceeded)


def _budget(judge: JudgeResult, cell: Cell) -> str:
    allowance, fatal = getattr(judge, cell), len(_fatal_ids(judge, cell))
    waived = f", {allowance.waived:,} waived" if allowance.waived else ""
    return f"{f'{fatal:,} FATAL, ' if fatal else ''}budget {allowance.budget:,}{waived}"


def _rate(judge: JudgeResult, cell: Cell) -> str:
    allowance = getattr(judge, cell)
    mistakes, size = allowance.sample_mistakes, allowance.sample_size
    verb, whole = ("missed", judge.matrix.failures) if cell == "missed" else ("flagged", judge.matrix.passes)
    if allowance.rate_at_most is None or not size:
        return "no fair sample, so no rate" if whole else "no such traces, so no rate"
    sample = "" if size == whole else "in `test`, " if "test" in judge.splits else "in the fair sample, "
    rate = f"{percent(mistakes / size)}, and may be up to {percent(allowance.rate_at_most)}"
    return f"{sample}{mistakes:,} of {size:,} {verb}: {rate if mistakes < size else '100%'}"


def _facts(judge: JudgeResult) -> Iterator[str]:
    if judge.agreement is not None and judge.always_pass_agreement is not None:
        agreement, always = _short_of_all(judge.agreement), _short_of_all(judge.always_pass_agreement)
        yield f"Agreement {agreement}; a judge that always passes scores {always}."
        yield "Upper bounds hold with 95% confidence."
    if judge.ceiling:
        yield _ceiling(judge.ceiling)
    if (base := judge.base) and (base.broken or base.fixed):
        chance = "" if base.mcnemar_p is None else f" (exact McNemar p = {base.mcnemar_p:.2g})"
        yield f"{len(base.broken):,} newly broken, {len(base.fixed):,} newly fixed{chance}."
    for verb, ids in (("Added", base.added), ("Removed", base.removed)) if base else ():
        if ids:
            yield f"{verb} {listed(ids)}."
    if judge.unlabelled:
        yield f"{judge.unlabelled:,} unlabelled."
    if judge.flip_rate is not None:
        yield f"Flip rate {judge.flip_rate:.0%} across repeats."
    if judge.wavering:
        yield f"Its answers differ on {listed(judge.wavering)}: the rubric or the label is unclear there."
    if judge.escalated is not None:
        yield f"{judge.escalated:,} of {judge.matrix.total:,} escalated."
    if judge.verification and judge.verification.confirmed:
        yield f"{pluralize(judge.verification.confirmed, 'verdict')} verified."
    if judge.models:
        yield f"Answered by {listed(judge.models, 3)}."


def _short_of_all(share: float) -> str:
    """Only a judge with no mistake reads as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def _ceiling(ceiling: Ceiling) -> str:
    def alpha(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.2f}"

    words = (
        f"On the same {pluralize(ceiling.items, 'trace')}, the raters' alpha with each other is "
        f"{alpha(ceiling.people)}, and the judge's with them is {alpha(ceiling.judge)}."
    )
    if ceiling.ties:
        ties = pluralize(ceiling.ties, "unjudged tie")
        words += f" With the {ties}, the raters' is {alpha(ceiling.people_with_ties)}."
    if ceiling.people_with_ties is not None and ceiling.people_with_ties <= 0:
        words += " The raters agree no better than chance."
    return words


def _overruns(judge: JudgeResult) -> Iterator[b.Block]:
    """Labelling a judge's mistakes is good work, so the way through is ready to paste."""
    for overrun in judge.base.overruns if judge.base else ():
        verb = "misses" if overrun.cell == "missed" else "wrongly flags"
        rate = "That is worse than chance explains" if overrun.rate_rose else "Its rate may not have changed"
        yield b.Paragraph(
            f"It {verb} {overrun.mistakes_added:,} of the {pluralize(overrun.traces_added, 'added trace')}, "
            f"and {overrun.mistakes_before:,} of {overrun.traces_before:,} before. {rate}. "
            "To merge them as they are, add to the judge:"
        )
        waivers = (f"  {json.dumps(id, ensure_ascii=False)}: Known mistake" for id in overrun.waivers)
        yield b.Code("\n".join(["waivers:", *waivers]), "yaml")
        if overrun.budget is not None:
            yield b.Paragraph("Or raise its budget, which needs acceptance:")
            yield b.Code(f"budget:\n  {overrun.cell}: {overrun.budget}", "yaml")


def _waivers(judge: JudgeResult) -> Iterator[str]:
    for waiver in judge.waivers:
        lapsed = f" It no longer applies ({waiver.lapsed}), so remove it." if waiver.lapsed else ""
        yield f"Waiver for `{waiver.id}`: {waiver.reason.rstrip('.')}.{lapsed}"


def _parts(judge: JudgeResult) -> Iterator[b.Block]:
    """The counts for each split and each golden file, where there is more than the whole."""
    splits = [] if set(judge.splits) <= {"none"} else list(judge.splits.items())
    files = list(judge.files.items()) if len(judge.files) > 1 else []
    if rows := [
        ["no split" if name == "none" else f"`{name}`", *(f"{count:,}" for _, count in matrix)]
        for name, matrix in splits + files
    ]:
        header = ["part", *(cell.replace("_", " ") for cell in CELL_NAMES)]
        yield b.Fold("Counts by split and file", [b.Table(header, rows)])


def _fatal_ids(judge: JudgeResult, cell: Cell) -> list[str]:
    unwaived = (case for case in judge.disagreements if case.waiver is None)
    return [case.id for case in unwaived if case.severity == "FATAL" and case.cell == cell]


def _is_skipped(judge: JudgeResult) -> bool:
    return judge.kind == "python" and any(problem.cause == PYTHON_SKIPPED for problem in judge.problems)
