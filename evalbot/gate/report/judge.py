"""One judge's section: its matrix, the traces behind it, and the small print."""

import json
from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import CELL_NAMES, PYTHON_SKIPPED, Status, pluralize
from evalbot.gate.report.explorer import explorer, groups_of
from evalbot.gate.result.judge import JudgeResult, Overrun
from evalbot.report import blocks as b
from evalbot.report.destination import Destination


def judge_section(judge: JudgeResult, status: Status, destination: Destination, fold: bool) -> b.Section:
    """The judge's section. `status` is what it means for this change, which may be better than its own.

    It is folded with `fold`, and also where the change gives the reader no reason to look at it.
    """
    title = f"`{judge.name}`"
    if any(problem.cause == PYTHON_SKIPPED for problem in judge.problems):
        return b.Section(title, [], "unmeasured", "skipped: the bot runs no `python` judge", folded=True)
    blocks: list[b.Block] = []
    if judge.failure:
        blocks.append(b.Paragraph(f"Looks for: {judge.failure}"))
    blocks.append(b.Notice(list(_warnings(judge, status))))
    if judge.counted:
        blocks.append(explorer(judge, status, destination))
    if judge.base:
        for overrun in judge.base.overruns:
            blocks += _way_through(overrun)
    blocks.append(b.Bullets(list(_waivers(judge))))
    blocks += _counts_by_part(judge)

    folded = fold or not _deserves_a_look(judge, status)
    notes = [_state_in_words(judge, status)]
    if judge.changes:
        notes.append(", ".join(judge.changes))
    if folded:
        notes += _summary(judge)
    return b.Section(title, blocks, _tone(judge, status), " · ".join(notes), folded)


def _deserves_a_look(judge: JudgeResult, status: Status) -> bool:
    is_touched = bool(judge.changes or groups_of(judge).keys() - {"errors", "leaked"})
    return status != "pass" or is_touched or bool(judge.partly_shown)


def _is_excused(judge: JudgeResult, status: Status) -> bool:
    """Whether it would not pass by itself, and yet does not hold this change up."""
    return status == "pass" and judge.status != "pass"


def _tone(judge: JudgeResult, status: Status) -> str:
    if not judge.gate:
        return "draft"
    if not judge.counted:
        return "unmeasured"
    if status != judge.status:
        return "undecided"
    return status


def _state_in_words(judge: JudgeResult, status: Status) -> str:
    if not judge.gate:
        return "draft"
    if not judge.counted:
        return "no golden traces"
    if _is_excused(judge, status) and judge.status == "blocked":
        return "over budget, as on the base"
    if _is_excused(judge, status):
        return "its reference is over budget, as on the base"
    return status


def _summary(judge: JudgeResult) -> Iterator[str]:
    """All that a reader sees of a folded judge's figures."""
    matrix = judge.matrix
    if matrix.total:
        yield f"{matrix.missed:,} of {matrix.failures:,} missed"
        yield f"{pluralize(matrix.false_alarms, 'false alarm')} in {matrix.passes:,}"
    if judge.base and judge.base.broken:
        yield f"{len(judge.base.broken):,} newly broken"
    if judge.reference:
        yield f"against the judge `{judge.reference}`"
    if judge.partly_shown:
        yield f"{pluralize(len(judge.partly_shown), 'trace')} with text that it is not shown"
    lapsed = sum(bool(waiver.lapsed) for waiver in judge.waivers)
    if lapsed:
        yield f"{pluralize(len(judge.waivers), 'waiver')}, {lapsed:,} to remove"
    elif judge.waivers:
        yield pluralize(len(judge.waivers), "waiver")


def _warnings(judge: JudgeResult, status: Status) -> Iterator[str]:
    """What the reader must know before trusting the judge's matrix."""
    if not judge.counted:
        yield "It has no golden traces, so nothing measured it."
    if judge.reference:
        yield f"This is agreement with the judge `{judge.reference}`, not with people."
    if judge.partly_shown:
        traces = pluralize(len(judge.partly_shown), "counted trace")
        yield (
            f"The judge is not shown some of the text in {traces}: {listed(judge.partly_shown)}. "
            "A `text` part there has its words under another key, such as `value`. "
            "Rename that key to `text`, then run `evalbot run`."
        )
    reasons = "; ".join(judge.reasons)
    if not judge.gate:
        draft = "It is a draft (`gate: false`), so it decides nothing."
        yield f"{draft} As a gate it would be {judge.status}: {reasons}." if reasons else draft
    elif _is_excused(judge, status):
        yield f"It fails just as on the base ({reasons}). That does not block a change that leaves it alone."


def _way_through(overrun: Overrun) -> Iterator[b.Block]:
    """The config that lets added traces merge. Labelling a judge's mistakes is good work, so it is ready."""
    verb = "misses" if overrun.cell == "missed" else "wrongly flags"
    added = f"{overrun.mistakes_added:,} of the {pluralize(overrun.traces_added, 'added trace')}"
    before = f"{overrun.mistakes_before:,} of {overrun.traces_before:,} before"
    rate = "That is worse than chance explains" if overrun.rate_rose else "Its rate may not have changed"
    yield b.Paragraph(
        f"It {verb} {added}, and {before}. {rate}. To merge them as they are, add to the judge:"
    )
    waivers = [f"  {json.dumps(id, ensure_ascii=False)}: Known mistake" for id in overrun.waivers]
    yield b.Code("\n".join(["waivers:", *waivers]), "yaml")
    if overrun.budget is not None:
        yield b.Paragraph("Or raise its budget, which needs acceptance:")
        yield b.Code(f"budget:\n  {overrun.cell}: {overrun.budget}", "yaml")


def _waivers(judge: JudgeResult) -> Iterator[str]:
    for waiver in judge.waivers:
        line = f"Waiver for `{waiver.id}`: {waiver.reason.rstrip('.')}."
        if waiver.lapsed:
            line += f" It no longer applies ({waiver.lapsed}), so remove it."
        yield line


def _counts_by_part(judge: JudgeResult) -> Iterator[b.Block]:
    """The counts for each split and each golden file, where there is more than the whole."""
    parts = []
    if set(judge.splits) - {"none"}:
        parts += list(judge.splits.items())
    if len(judge.files) > 1:
        parts += list(judge.files.items())
    rows = []
    for name, matrix in parts:
        title = "no split" if name == "none" else f"`{name}`"
        rows.append([title, *(f"{count:,}" for _, count in matrix)])
    if rows:
        header = ["part", *(cell.replace("_", " ") for cell in CELL_NAMES)]
        yield b.Fold("Counts by split and file", [b.Table(header, rows)])
