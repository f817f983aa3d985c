"""The dashboard: one self-contained page, drawn without JavaScript."""

from collections.abc import Sequence

from evalbot.monitoring.estimate import as_set
from evalbot.monitoring.history import Entry
from evalbot.monitoring.result import MonitorResult
from evalbot.reports.html import asset, render_page
from evalbot.reports.monitor import wording
from evalbot.reports.monitor.axes import Timeline, day
from evalbot.reports.monitor.series import CountSeries, RateSeries
from evalbot.vocabulary import SEVERITIES

_PACKAGE = "evalbot.reports.monitor"


def render_dashboard(result: MonitorResult, entries: Sequence[Entry]) -> str:
    """`entries` are the history, oldest first, and include `result`."""
    timeline = Timeline(entries)
    current = {judge.name: judge for judge in wording.worst_first(result)}
    names = dict.fromkeys([*current, *(entry.judge.name for entry in entries)])
    counts = (CountSeries.of(severity, entries) for severity in SEVERITIES)
    return render_page(
        _PACKAGE,
        "dashboard.html.j2",
        title=wording.headline(result),
        styles=[asset(_PACKAGE, "dashboard.css")],
        result=result,
        current=current,
        timeline=timeline,
        rates={name: RateSeries([e for e in entries if e.judge.name == name], timeline) for name in names},
        counts=[series for series in counts if series.counts],
        wording=wording,
        as_set=as_set,
        day=day,
    )
