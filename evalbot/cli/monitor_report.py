"""What `monitor` and `merge` share: where a monitor's result goes, and how they end."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from evalbot.cli.output import deliver, is_coloured
from evalbot.cli.overwriting import WrittenFile
from evalbot.config.schema import Config
from evalbot.files.atomic import write_atomically
from evalbot.monitor.report import outline_of
from evalbot.monitor.result import MonitorResult
from evalbot.report import FORMATS, draw, render


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    history = click.option(
        "--history", type=WrittenFile(), help="Add the monitor's counts to this JSONL file."
    )
    dashboard = click.option(
        "--dashboard", type=WrittenFile(), help="Also write the monitor's HTML dashboard here."
    )
    return history(dashboard(command))


@dataclass(frozen=True)
class MonitorReport:
    report_format: str
    output: Path | None
    history: Path | None
    dashboard: Path | None
    date: datetime.date | None

    def __post_init__(self) -> None:
        """Refuses what would fail, before anything is paid for."""
        if self.report_format not in FORMATS:
            raise click.UsageError(f"A monitor's report has no {self.report_format} format.")
        if self.history:
            from evalbot.monitor.history import History

            History(self.history)

    def finish(self, result: MonitorResult, config: Config, *, keep: bool = True) -> NoReturn:
        file, is_html = self.dashboard if keep else None, self.report_format == "html"
        if self.history or file or is_html:
            from evalbot.monitor.history import History

            history = History(self.history)
            history.add(result, self.date, save=keep)
        if file or is_html:
            from evalbot.monitor.report import dashboard

            page = draw(dashboard.outline(history.lines, config.guarded), "html")
            if file:
                write_atomically(file, page.encode())
            if is_html:
                deliver(page, self.output, result.status)
        colour = is_coloured(self.output)
        report = render(outline_of, result, self.report_format, quote="none", colour=colour)
        deliver(report, self.output, result.status)
