"""The dashboard: what the history says of each judge now, and its rate over time."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

from evalbot.config.schema import Config
from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, Status, pluralize, worst_status
from evalbot.monitor.days import date_text, day_text, is_future
from evalbot.monitor.history_line import HistoryLine
from evalbot.monitor.report import slices, wording
from evalbot.monitor.report.charts import CountSeries, Point, RateSeries, Timeline
from evalbot.monitor.report.runs import runs_by_judge
from evalbot.monitor.result import JudgeRate
from evalbot.report.blocks import Block, Drawing, Fold, Notice, Outline, Paragraph, Section, Table, Toned

# After this long without a run, a judge's last pass is no evidence. Time alone never lifts a block.
LAPSE = datetime.timedelta(days=30)
_LAPSED = f"it has not run for over {LAPSE.days} days: run it, or delete its lines from the history"
_FOOTER = (
    "The observed rate is what a judge flags. The corrected rate allows for its misses and false alarms. "
    "This page holds no trace text."
)


@dataclass(frozen=True)
class _Latest:
    """What a judge's latest run still says, and of which day."""

    date: datetime.date
    judge: JudgeRate
    by: str | None = None


def outline(lines: Sequence[HistoryLine], config: Config) -> Outline:
    """`lines` are oldest first. Only the judges that gate in `config` decide the status."""
    past = [line for line in lines if not is_future(line.date)]
    judges = runs_by_judge(past, config.judges)
    drawn = [line for judge in judges for line in judge.lines]
    timeline = Timeline(sorted(drawn, key=lambda line: line.date))
    every_series = [RateSeries(judge, timeline) for judge in judges]
    every_series.sort(key=lambda series: wording.worst_first(series.latest.judge))
    retired = [series for series in every_series if _is_retired(series, config)]
    current = [series for series in every_series if series not in retired]

    gating = [_latest(series, timeline.last) for series in current if series.latest.judge.gate]
    gating += _awaiting_a_run(retired, every_series, config)
    status: Status = "undecided"
    if gating:
        status = worst_status(latest.judge.status for latest in gating)
    dates = [latest.date for latest in gating if latest.judge.status == status]
    title = wording.headline(status, [latest.judge for latest in gating], _when(dates or [timeline.last]))

    summary: list[Block] = [
        Notice([_reasons_text(latest) for latest in gating if latest.judge.reasons], status),
        _future_dates(lines),
        Paragraph(_span_text(timeline, retired), small=True),
    ]
    body: list[Block] = [_current_section(series, timeline) for series in current]
    body += [_retired_section(series, timeline) for series in retired]
    body += _flag_counts(every_series, timeline)
    return Outline(title, summary, body, footer=_FOOTER, status=status)


def _is_retired(series: RateSeries, config: Config) -> bool:
    """Whether the judge has left the config, or has become a draft since it last ran."""
    if series.latest.judge.gate:
        return series.name not in config.guarded
    return series.name not in config.judges


def _latest(series: RateSeries, last_day: datetime.date) -> _Latest:
    point = series.latest
    if last_day - point.date > LAPSE and point.judge.status == "pass":
        return _Latest(last_day, point.judge.model_copy(update={"status": "undecided", "reasons": [_LAPSED]}))
    return _Latest(point.date, point.judge, point.line.by)


def _awaiting_a_run(
    retired: Sequence[RateSeries], every_series: Sequence[RateSeries], config: Config
) -> list[_Latest]:
    """The judges with a ceiling that have never run, if a judge left the config while it blocked.

    One of them may be that judge under a new name, and a new name alone must not lift a block.
    """
    blocked = [series.latest for series in retired if series.latest.tone == "blocked"]
    if not blocked:
        return []
    last_block = max(blocked, key=lambda point: point.date)
    have_run = {series.name for series in every_series}
    reason = f"it has never run, and may replace `{last_block.judge.name}`, which was blocked: run it"
    awaiting = []
    for name in sorted(config.guarded - have_run):
        if config.judges[name].max_rate is not None:
            unknown = {"name": name, "status": "undecided", "reasons": [reason]}
            awaiting.append(_Latest(last_block.date, last_block.judge.model_copy(update=unknown)))
    return awaiting


def _when(dates: Sequence[datetime.date]) -> str:
    if min(dates) == max(dates):
        return f" on {date_text(dates[0])}"
    return f" from {day_text(min(dates))} to {date_text(max(dates))}"


def _reasons_text(latest: _Latest) -> str:
    reasons = wording.reasons_text(latest.judge, latest.by)
    return f"`{latest.judge.name}`, on {day_text(latest.date)}: {reasons}"


def _future_dates(lines: Sequence[HistoryLine]) -> Notice:
    dates = sorted({line.date for line in lines if is_future(line.date)})
    if not dates:
        return Notice([])
    return Notice(
        [f"The history has runs dated in the future, which this page leaves out: {listed(map(str, dates))}."],
        steps=["Run `evalbot monitor` on those traces again with the right `--date`, or delete their lines."],
    )


def _span_text(timeline: Timeline, retired: Sequence[RateSeries]) -> str:
    words = f"The history runs from {date_text(timeline.first)} to {date_text(timeline.last)}."
    if retired:
        names = listed(series.name for series in retired)
        words += f" The config no longer gates on these judges, so they are left out here: {names}."
    return words


def _current_section(series: RateSeries, timeline: Timeline) -> Section:
    latest = series.latest
    badge = wording.status_badge(latest.judge)
    if latest.date == timeline.last:
        note = f"{badge.text} on {date_text(latest.date)}"
    else:
        note = f"{badge.text}, last run {date_text(latest.date)}"
    note += f" · severity {latest.judge.severity}"
    return Section(series.name, _judge_blocks(series, timeline), tone=badge.tone, note=note)


def _retired_section(series: RateSeries, timeline: Timeline) -> Section:
    note = f"no longer gates · last run {date_text(series.latest.date)}"
    return Section(series.name, _judge_blocks(series, timeline), note=note, folded=True)


def _judge_blocks(series: RateSeries, timeline: Timeline) -> list[Block]:
    latest = series.latest
    notes = [wording.sample_text(latest.line.sample), *wording.notes(latest.judge)]
    if series.former_names:
        notes.append(f"Its earlier runs were under the name {listed(series.former_names)}.")
    context = {"series": series, "timeline": timeline, "readings": _readings}
    blocks: list[Block] = [
        Drawing(__package__, "rates.html.j2", context, assets=["dashboard.css"]),
        Paragraph(" ".join(notes), small=True),
    ]
    field = latest.line.by
    if field and latest.judge.slices:
        caveat = Paragraph(slices.caveat([latest.judge]), small=True)
        chart = slices.chart(latest.judge, field)
        blocks.append(Section(slices.title(field), [chart, caveat], note=f"on {day_text(latest.date)}"))
    blocks.append(Fold(f"{pluralize(len(series.points), 'run')} as a table", [_runs_table(series)]))
    return blocks


def _readings(point: Point) -> dict[str, str]:
    """The figures that a run has, by name."""
    judge = point.judge
    readings = {name: text for name, text in wording.figures(judge).items() if text != wording.NO_FIGURE}
    if judge.unfinished:
        readings["unfinished"] = wording.rate_text(judge.unfinished / judge.sampled)
    return readings


def _runs_table(series: RateSeries) -> Table:
    rows: list[list[str | Toned]] = []
    for point in reversed(series.points):
        judge = point.judge
        figures = wording.figures(judge).values()
        gaps = [f"{judge.unfinished:,}", f"{judge.errors:,}"]
        rows.append([str(point.date), wording.status_badge(judge), *figures, *gaps, _measured_against(judge)])
    names = wording.figures(series.latest.judge)
    header = ["date", "status", *names, "unfinished", "no verdict", "measured against"]
    return Table(header, rows, text_columns=2)


def _measured_against(judge: JudgeRate) -> str:
    if judge.reference:
        return f"`{judge.reference}`"
    if judge.matrix:
        return pluralize(judge.matrix.total, "label")
    return wording.NO_FIGURE


def _flag_counts(every_series: Sequence[RateSeries], timeline: Timeline) -> list[Block]:
    """The section that counts each run's flags by severity. A single run has none."""
    points = [point for series in every_series for point in series.points]
    counts = [CountSeries(severity, points) for severity in SEVERITIES]
    counts = [series for series in counts if series.counts]
    if not counts or len(timeline.slots) < 2:
        return []
    chart = Drawing(__package__, "counts.html.j2", {"counts": counts, "timeline": timeline})
    remark = "Summed over the judges that ran, uncorrected and without drafts. Each row has its own scale."
    return [Section("Flagged in each sample, by severity", [chart, Paragraph(remark, small=True)])]
