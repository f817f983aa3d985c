"""What `monitor` and `merge` share: where a monitor's result goes, and how they end."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from evalbot.cli.output import deliver, is_coloured, say
from evalbot.cli.overwriting import WrittenFile
from evalbot.config.schema import Config
from evalbot.files.atomic import write_atomically
from evalbot.monitor.report import outline_of
from evalbot.monitor.result import MonitorPlan, MonitorResult
from evalbot.report import draw, render


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    history = click.option(
        "--history", type=WrittenFile(), help="Add the sample's counts to this JSONL file, for the dashboard."
    )
    dashboard = click.option(
        "--dashboard", type=WrittenFile(), help="Write an HTML page of the rates over time to this file."
    )
    return history(dashboard(command))


@dataclass(frozen=True)
class MonitorReport:
    """The options that say what to write, as they were given."""

    report_format: str
    output: Path | None
    history: Path | None
    dashboard: Path | None

    def earlier_landmarks(self) -> set[int]:
        """The landmarks of the inputs in the history. A damaged one is refused."""
        if self.history is None:
            return set()
        from evalbot.monitor.history import History

        return History.read(self.history).landmarks

    def keep(self, plan: MonitorPlan, result: MonitorResult, config: Config) -> None:
        """Adds the run to the history and draws the dashboard, where those were asked for."""
        if not (self.history or self.dashboard):
            return
        from evalbot.monitor.history import History, save_run

        if self.history:
            history = save_run(self.history, plan, result)
        else:
            history = History()
            history.add(plan, result)
        for remark in history.remarks:
            say(remark)
        if self.dashboard:
            from evalbot.monitor.report import dashboard

            page = draw(dashboard.outline(history.lines, config), "html")
            write_atomically(self.dashboard, page.encode())

    def finish(self, result: MonitorResult) -> NoReturn:
        """Prints or writes the run's report, and exits with the status's code."""
        colour = is_coloured(self.output)
        report = render(outline_of, result, self.report_format, quote="none", colour=colour)
        deliver(report, self.output, result.status)
