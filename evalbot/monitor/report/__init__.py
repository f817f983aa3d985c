"""The reports of `evalbot monitor`."""

from typing import TYPE_CHECKING

from evalbot.monitor.result import MonitorResult

if TYPE_CHECKING:
    from evalbot.report.blocks import Outline


def outline_of(result: MonitorResult) -> "Outline":
    """Loaded on use, since JSON needs none of it."""
    from evalbot.monitor.report.outline import outline

    return outline(result)
