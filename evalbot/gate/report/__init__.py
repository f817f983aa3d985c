"""The gate's result, for a reader."""

from typing import TYPE_CHECKING

from evalbot.gate.result import GateResult
from evalbot.report import COMMENT_CHARACTERS, as_shown, render
from evalbot.report.destination import Destination

if TYPE_CHECKING:
    from evalbot.report.blocks import Outline


def render_gate(
    result: GateResult,
    destination: Destination,
    report_format: str,
    *,
    colour: bool = False,
    limit: int = COMMENT_CHARACTERS,
) -> str:
    """The report in this format, without the text that `quote` keeps from where it may be read."""
    if report_format == "junit":
        from evalbot.gate.report.junit import render_junit

        return render_junit(as_shown(result, report_format, result.quote))

    def outlined(shown: GateResult) -> "Outline":
        from evalbot.gate.report.outline import outline  # JSON needs none of the wording.

        return outline(shown, destination, is_comment=report_format == "markdown")

    return render(outlined, result, report_format, quote=result.quote, colour=colour, limit=limit)
