"""The reports of `evalbot monitor`: that of one run, and the dashboard."""

from typing import TYPE_CHECKING

from evalbot.monitor.result import MonitorResult

if TYPE_CHECKING:
    from evalbot.report.blocks import Outline


def outline_of(result: MonitorResult) -> "Outline":
    """The report of one run. Its code loads on use, since JSON needs none of it."""
    from evalbot.monitor.report.outline import outline

    return outline(result)
