"""The report of one run."""

from collections.abc import Sequence

from evalbot.gate.result.parts import Usage
from evalbot.monitor.report import slices, wording
from evalbot.monitor.result import JudgeRate, MonitorResult
from evalbot.report.blocks import Block, Bullets, Notice, Outline, Paragraph, Section, Table, Toned


def outline(result: MonitorResult) -> Outline:
    judges = sorted(result.judges, key=wording.worst_first)
    reasons = []
    for judge in judges:
        if judge.gate and judge.reasons:
            reasons.append(f"`{judge.name}`: {wording.reasons_text(judge, result.by)}")
    if result.stopped:
        reasons.append(result.stopped)

    notes = [f"`{judge.name}`: {' '.join(wording.notes(judge))}" for judge in judges]
    body: list[Block] = [Section("Failure rates", [_rates_table(judges), Bullets(notes)])]
    if result.by:
        body.append(_slices(result.by, judges))
    footer = wording.sample_text(result.sample)
    if result.usage != Usage():
        footer += f" {result.usage.in_words}"
    return Outline(
        wording.headline(result.status, judges),
        [Notice(reasons, result.status), Notice(result.usage.notes or [])],
        body,
        footer=footer,
        status=result.status,
    )


def _rates_table(judges: Sequence[JudgeRate]) -> Table:
    rows: list[list[str | Toned]] = []
    for judge in judges:
        figures = wording.figures(judge).values()
        rows.append([f"`{judge.name}`", wording.status_badge(judge), judge.severity, *figures])
    return Table(["judge", "status", "severity", *wording.figures(judges[0])], rows, text_columns=3)


def _slices(field: str, judges: Sequence[JudgeRate]) -> Section:
    of_each_judge = [Section(f"`{judge.name}`", [slices.chart(judge, field)]) for judge in judges]
    return Section(slices.title(field), [*of_each_judge, Paragraph(slices.caveat(judges), small=True)])
